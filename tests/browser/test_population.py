"""The hub's page of population statistics and re-scorings."""

import pytest
from playwright.sync_api import expect

from fogward.domain.time import HOUR, moment
from fogward.hub.spark.changes import Change, Stretch
from fogward.hub.spark.reports import Report, Reports, SiteReport, no_outcomes
from fogward.hub.spark.tallies import LOOKED, Tallies


@pytest.fixture
def gateway(district):
    """`visit` opens the hub."""
    return district.hub


def test_figures_show_their_age_and_a_rescoring_its_changes(district, visit):
    hub, now = district.hub, district.hub.now()
    fresh, old = (district.clinic(name).site_id for name in ("Riverside", "Ash <b>Vale"))
    page = visit("/population")
    expect(page.locator("#never")).to_be_visible()

    tallies, hour = Tallies(hub.data), int(now // HOUR * HOUR)
    tallies.folder.mkdir(parents=True)
    rates = (hour, "heart_rate", "ada", 2, 200.0, 21_800.0, 70.0, 130.0, 1, now)
    looks = [(site, 0, LOOKED, *[None] * 7, at) for site, at in ((fresh, now), (old, now - HOUR))]
    tallies.add(0, [(fresh, *rates), (old, *rates), *looks], 60)
    findings = {"af": no_outcomes() | {"same": 12, "gone": 1}}
    site = SiteReport(site_id=fresh, patients=1, ecg_s=HOUR, analysers={"old@1"}, findings=findings)
    report = Report(id="1", started=moment(now), took_s=3, analyser="new@2", sites=[site])
    where = {"site_id": fresh, "patient_id": "ada", "device_id": "patch", "finding_id": "f"}
    stretch = Stretch(moment(now - 900), moment(now - 600), None)
    gone = Change(kind="af", outcome="gone", before=stretch, after=None, **where)
    Reports(hub.data).save(report, [gone])
    page.reload()

    stale, current = (page.locator("#statistics tbody tr").nth(at) for at in (0, 1))
    expect(current).to_contain_text("100.0 ± 30.0 /min")
    expect(current).to_contain_text("50.0 %")
    expect(current.locator(".chip")).to_be_hidden()
    expect(stale).to_contain_text("Ash <b>Vale")
    expect(stale).to_contain_text("60 min ago Counting has stopped")
    expect(page.locator("#run")).to_contain_text("new@2")
    expect(page.locator("#rescoring tbody td")).to_have_text(["12", "0", "0", "1"])
    expect(page.locator("#changes tbody tr")).to_contain_text("Gone")
