"""An officer sees the district, and nothing that points at a person."""

import csv
from collections import Counter
from datetime import date

import h3
import numpy as np
import pytest
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from fogward.domain.district import Area
from fogward.gateway.district.cells import km_between
from fogward.gateway.district.masking import blurred, masked
from fogward.outbreak import cell_at
from fogward.security.roles import ALLOWED
from tests.district.conftest import API, FAR_BANK, MARKET


@pytest.mark.parametrize("seed", range(10))
def test_masking_shows_no_small_count_and_no_case_twice(seed):
    rng = np.random.default_rng(seed)
    homes = rng.normal(MARKET, 0.02, (rng.integers(20, 300), 2))
    counts = Counter(cell_at(*home) for home in homes)
    shown = masked(counts)
    assert min(shown.values()) >= 5
    assert max(map(h3.get_resolution, shown)) <= 8
    finest = Counter()
    for cell, count in counts.items():
        parents = (h3.cell_to_parent(cell, resolution) for resolution in (8, 7, 6))
        finest[next((each for each in parents if each in shown), None)] += count
    assert {cell: finest[cell] for cell in shown} == shown

    day, home = date(2027, 1, 4), tuple(homes[0])
    (area,) = blurred(Area(*home, 0.2, day, day, cases, 0.1, 0.001) for cases in (4, 5))
    assert 0 < km_between((area.lat, area.lon), home) <= area.radius_km - 0.2


def test_an_officer_gets_no_name_home_or_small_cell(gateway, town):
    gateway.admit("Ada Obi")
    gateway.post("/api/contacts", name="Ada's mother")
    town.cases([(7, *MARKET)] * 6 + [(7, *FAR_BANK)], source="Ada's doctor")
    token = gateway.token_for("officer")
    officer = gateway.client(token)
    assert sorted(cell["cases"] for cell in gateway.get(API)["cells"]) == [1, 6]
    shown = officer.get(API).json()
    assert [(each["cell"], each["cases"]) for each in shown["cells"]] == [(cell_at(*MARKET, 8), 6)]
    assert shown["unmapped"] == 1
    for path in (API, f"{API}/cells.csv", f"{API}/weeks.csv", "/district", "/district/report"):
        text = officer.get(path).raise_for_status().text
        secrets = "Ada", "10.0503", "10.0123", cell_at(*MARKET), cell_at(*FAR_BANK, 8)
        assert [each for each in secrets if each in text] == [], path
    exported = csv.DictReader(gateway.api.get(f"{API}/cells.csv").text.splitlines())
    assert [row["cases"] for row in exported] == ["6"]

    own = {"enter", "hold_session", "change_password", "secure_account"}
    own |= {"view_district", "manage_sites"}
    assert {action for action, roles in ALLOWED.items() if "officer" in roles} == own
    assert officer.get("/", headers={"Accept": "text/html"}).headers["location"] == "/district"
    url, headers = gateway.url.replace("http", "ws"), {"Authorization": f"Bearer {token}"}
    with (
        connect(f"{url}/api/live", additional_headers=headers) as live,
        pytest.raises(ConnectionClosed),
    ):
        live.recv(20)


def test_an_officer_cannot_take_over_a_wall_display(gateway):
    account = {"name": "Olu", "password": "correct horse"}
    gateway.post("/api/users", role="officer", **account)
    link, wall = (
        gateway.post("/api/users", name="Station", role="display")["link"],
        gateway.client(),
    )
    wall.post("/api/session/link", json={"secret": link.partition("#")[2]})
    assert wall.post("/api/session", json=account).status_code == 403
    assert wall.get("/api/ward").is_success
