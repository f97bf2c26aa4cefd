"""Is the hub being sent everything? At a hub: are its sites being heard?"""

import time
from collections.abc import Iterator
from datetime import datetime

from fogward.cli.checks.visit import Finding, Visit, fault, ok, shell, warning
from fogward.domain.records import Alarm
from fogward.domain.sync import Enrolment, Member
from fogward.domain.time import HOUR, span
from fogward.gateway.uplink.progress import Progress

_MOST_NAMED = 5
_TROUBLES = {
    "quiet": (fault, "Out of touch", "Check its power and its link, and run the doctor there."),
    "failing": (warning, "Failing checks", "Its page at the hub says which."),
    "behind": (warning, "Behind", "See that its backlog falls, or raise its cap."),
    "new": (warning, "Not heard yet", "Start its gateway."),
}


def sync(visit: Visit) -> Iterator[Finding]:
    if visit.is_hub:
        yield from _sites(visit)
    elif enrolments := visit.records(Enrolment):
        yield _uplink(visit, enrolments[0])


def _uplink(visit: Visit, enrolment: Enrolment) -> Finding:
    """An outage is a warning, since monitoring goes on and the backlog is kept."""
    visit.own("Hub")
    last = Progress.load(visit.data).confirmed
    state = visit.get("/api/hub") if visit.client else None
    if state and state["confirmed"]:
        last = datetime.fromisoformat(state["confirmed"])
    ago = last and span(max(0, time.time() - last.timestamp()))
    confirmed = f"The last batch was confirmed {ago} ago." if ago else "Nothing is confirmed yet."
    if state is None:
        return ok(f"Enrolled with {enrolment.url} as {enrolment.name}. {confirmed}")
    if any(alarm.kind == "hub_refused" for alarm in visit.records(Alarm)):
        return fault(
            f"{enrolment.url} refuses this gateway: {state['fault']}.",
            f"Have it invited again as {enrolment.name}, and join with the new code. "
            f"Or stop syncing: fogward hub leave --data {shell(visit.data)}",
        )
    rows, behind_s = state["backlog_rows"], state["behind_s"]
    backlog = f"{rows:,} rows wait, the oldest for {span(behind_s)}." if rows else "Nothing waits."
    if not state["linked"]:
        return warning(
            f"No link to {enrolment.url}: {state['fault']}. {confirmed} {backlog}",
            "Check this site's connection, and that the hub runs. What waits is sent by itself.",
        )
    if behind_s > HOUR:
        cap = enrolment.cap_kbit_s
        advice = f"raise the cap of {cap:g} kbit/s" if cap else "the link is too slow for this ward"
        return warning(f"Linked, but {backlog}", f"If that does not fall, {advice}.")
    return ok(f"Linked to {enrolment.url} as {enrolment.name}. {confirmed} {backlog}")


def _sites(visit: Visit) -> Iterator[Finding]:
    members = [each for each in visit.records(Member) if each.digest]
    if not members:
        invite = f"fogward hub invite NAME --data {shell(visit.data)}"
        yield warning("No gateway is enrolled.", f"Make a code for one: {invite}")
        return
    sites = visit.get("/api/sites?limit=10000")["items"] if visit.client else []
    troubled = False
    for health, (report, words, advice) in _TROUBLES.items():
        if names := [each["name"] for each in sites if each["health"] == health]:
            more = f" and {len(names) - _MOST_NAMED} more" * (len(names) > _MOST_NAMED)
            troubled = True
            yield report(f"{words}: {', '.join(names[:_MOST_NAMED])}{more}.", advice)
    if not troubled:
        yield ok(f"{len(members)} enrolled{', and all in touch' * bool(sites)}.")
