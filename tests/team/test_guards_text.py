"""Guards against text that is meant to be run, followed or choked on."""

import csv
import io
import re
from functools import cache
from urllib.parse import quote

import pytest
from litestar.routes import HTTPRoute

from fogward.web.app import create_app
from fogward.web.pages.rendering import STATIC
from tests.harness import eventually
from tests.team.guarding import at_hub, refused, someone, unchanged

SCRIPT = "\"'></title></script><img src=x onerror=alert(1)>{{7*7}}"
FORMULA = "=1+1;@SUM(1)"


@pytest.fixture(params=["gateway", "hub"])
def end(request, riverside, their_hub):
    return their_hub if request.param == "hub" else riverside


@cache
def routes(end):
    return create_app(end.core, end.hub).routes


def paths(end, method):
    return [
        route.path_format
        for route in routes(end)
        if isinstance(route, HTTPRoute) and method in route.methods
    ]


@pytest.fixture(scope="module")
def named(guarded):
    """A patient of whom all that can be typed is script."""
    clinic = guarded.clinics[0]
    patient = clinic.admit(SCRIPT, ward=SCRIPT, bed=SCRIPT, record_number=SCRIPT)
    clinic.send(clinic.device(patient, SCRIPT), {"glucose": 2})
    clinic.post(f"/api/patients/{patient}/notes", text=SCRIPT)
    clinic.post("/api/contacts", name=SCRIPT)
    at_hub(guarded.hub, someone(clinic)[2])
    return patient


def test_script_in_a_name_is_text_on_every_page(riverside, end, named):
    shown, site = [], riverside.site_id
    for path in paths(end, "GET"):
        if not path.startswith(("/api", "/fhir", "/static")):
            address = re.sub(r"{.*?}", named, path.replace("{site_id}", site))
            asked = {"site": site, "ward": SCRIPT, "next": SCRIPT}
            reply = end.api.get(address, params=asked, headers={"Accept": "text/html"})
            assert (reply.status_code != 500, "<img src=x" in reply.text) == (True, False), path
            assert "unsafe" not in reply.headers["content-security-policy"]
            shown += [path] * ("&lt;img src=x onerror=alert(1)&gt;{{7*7}}" in reply.text)
    assert {"/handover", "/patients/{patient_id}/chart"} <= set(shown)


def test_script_in_an_address_is_text_on_the_error_page(end):
    reply = end.api.get(f"/patients/{quote('<img src=x>')}", headers={"Accept": "text/html"})
    refused(reply, 404, "<img src=x")
    assert "&lt;img" in reply.text


def test_a_formula_is_text_in_every_csv_export(riverside, end):
    patient = riverside.admit(FORMULA, ward=FORMULA, birth_date="1960-01-01")
    riverside.send(riverside.device(patient, FORMULA), {"spo2": 97, "room_temperature": 22})
    site = riverside.post("/api/district/sites", name=FORMULA, kind="breeding", lat=13.7, lon=100.5)
    counts = dict.fromkeys(("houses", "houses_positive", "containers", "containers_positive"), 1)
    riverside.post(f"/api/district/sites/{site['id']}/surveys", day=riverside.iso()[:10], **counts)
    eventually(lambda: end.api.get(f"/api/patients/{patient}/readings.csv").text.count("\n") > 1)
    at_hub(end, someone(riverside)[2])
    holding = set()
    for path in (each for each in paths(end, "GET") if each.endswith(".csv")):
        reply = end.api.get(path.format(patient_id=patient), headers={"X-Site": riverside.site_id})
        text = reply.raise_for_status().text
        for separator in ",;\t":
            cells = (c for row in csv.reader(io.StringIO(text), delimiter=separator) for c in row)
            assert [each for each in cells if each.lstrip().startswith(("=", "@"))] == [], path
        holding |= {path.rpartition("/")[2]} if "'=1+1" in text else set()
    assert holding == {"readings.csv", "other-signals.csv", "heart-risk.csv", "surveys.csv"}


def test_sql_in_a_search_is_only_looked_for(riverside, their_hub):
    _, name, path = someone(riverside)
    at_hub(their_hub, path)
    for words in ("' OR 1=1 --", "Z*", "%", "[A-Z]*", "'; DELETE FROM entries; --"):
        assert their_hub.get("/api/patients", search=words)["items"] == []
        assert name not in riverside.api.get("/fhir/Patient", params={"name": words}).text
    assert len(their_hub.get("/api/patients", search=name)["items"]) == 1


def test_a_path_in_an_id_reaches_no_file(end, tmp_path):
    secret, file = "Not for the web.", str(tmp_path / "private.txt")
    (tmp_path / "private.txt").write_text(secret)
    for start in (STATIC, f"{STATIC}/js", "/api/patients", "/api/sites", "/api/rescorings"):
        for climb in (
            "../" * 20 + file,
            file,
            "../app.py",
            "../../app.py",
            "..\\app.py",
            "a\0b",
            "a" * 300,
        ):
            reply = end.api.get(f"{start}/{quote(climb, safe='').replace('.', '%2e')}")
            refused(reply, 404, secret, "import ")
    assert end.api.get(f"{STATIC}/js/core/api.js").is_success


def test_an_id_means_at_the_gateway_what_it_meant_at_the_hub(riverside, their_hub):
    patient, _, path = someone(riverside)
    at_hub(their_hub, path)
    with unchanged(riverside):
        for odd in ("a\0b", f"{patient}#", f"{patient}?", f"%{ord(patient[0]):x}{patient[1:]}"):
            address = f"/api/patients/{quote(odd)}/discharge"
            refused(their_hub.api.post(address, params={"site": riverside.site_id}), 404)
    assert their_hub.post(f"{path}/discharge")["discharged"]


def test_a_path_in_an_uploads_name_writes_and_reads_no_file(riverside, tmp_path):
    patient, _, path = someone(riverside)
    target = tmp_path / "planted.dat"
    with unchanged(riverside):
        for name in (str(target), f"../..{target}"):
            header = f"a 1 250 2\n{name} 16 200 16 0 0 0 0 II\n"
            files = [("file", ("a.hea", header)), ("file", (name, b"\0\0\0\0"))]
            refused(riverside.api.post(f"{path}/import", files=files), 422)
    table = f"time,spo2\n{riverside.iso(-60)},97\n"
    riverside.api.post(f"{path}/import", files={"file": (f"../..{target}.csv", table)})
    assert (list(tmp_path.iterdir()), riverside.values(patient, "spo2")) == ([], [97])


def test_a_name_adds_no_header_to_a_download(riverside):
    patient = riverside.admit('x"\r\nSet-Cookie: a=b')
    for part in ("readings.csv", "other-signals.csv"):
        headers = riverside.api.get(f"/api/patients/{patient}/{part}").raise_for_status().headers
        assert "set-cookie" not in headers
        assert re.fullmatch(r'attachment; filename="[\w.-]+"', headers["content-disposition"])


def test_an_oversized_body_is_refused_even_if_it_hides_its_length(riverside, end):
    _, _, path = someone(riverside)
    at_hub(end, path)
    large = b'{"text": "Well."%s}' % (b" " * (1 << 20))
    with unchanged(riverside):
        for each in (f"{path}/notes", "/api/session"):
            for body in (large, iter([large])):
                refused(end.api.post(each, content=body, headers={"Connection": "close"}), 413)
    assert end.post(f"{path}/notes", text="Well.")


@pytest.mark.parametrize(
    "value",
    [b"[" * 100_000 + b"]" * 100_000, b'{"a":' * 900 + b"1" + b"}" * 900, b'"\xff"', b"1e999"],
    ids=["deep lists", "deep objects", "no UTF-8", "infinite"],
)
def test_a_body_made_to_break_a_parser_is_refused(riverside, end, value):
    patient, _, path = someone(riverside)
    at_hub(end, path)
    device = riverside.client(riverside.device(patient)["token"])
    for client, each, field in (
        (end.api, f"{path}/notes", b"text"),
        (end.api, f"{path}/observations", b"spo2"),
        (end.client(), "/api/session/passkey", b"credential"),
        (end.client(), "/api/phone", b"secret"),
        (device, "/api/ingest/vitals", b"spo2"),
        (device, "/api/ingest/senml", b"v"),
    ):
        reply = client.post(each, content=b'{"%s": %s}' % (field, value))
        assert reply.status_code in (400, 413, 422) or reply.json().get("rejected"), (
            each,
            reply.text,
        )
    assert riverside.readings(patient) == riverside.get(f"{path}/notes")["items"] == []
    assert end.post(f"{path}/observations", spo2=97)["stored"] == 1


def test_a_body_cannot_set_what_the_gateway_decides(riverside):
    with unchanged(riverside):
        for extra in ({"id": "a" * 28}, {"limits": {}}, {"merged_into": "a" * 28}):
            refused(riverside.api.post("/api/patients", json={"name": "Ada"} | extra), 422)
    assert riverside.admit()


def test_a_copy_of_the_store_gives_no_secret_away(riverside):
    token = riverside.device()["token"]
    secrets = [token, riverside.token, riverside.core.uplink.enrolment.token]
    _, name, _ = someone(riverside)
    stored = b"".join(each.read_bytes() for each in riverside.data.glob("fogward.db*"))
    assert [each for each in (*secrets, name) if each.encode() in stored] == [name]
