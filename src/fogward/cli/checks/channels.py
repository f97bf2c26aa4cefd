"""Could an alarm's message leave? None is sent, unless a test is asked for."""

import time
from collections.abc import Iterator

from fogward.care.channels import ChannelError
from fogward.care.channels.services import Service
from fogward.cli.checks.adapters import serial_port
from fogward.cli.checks.visit import Finding, Visit, fault, ok, warning
from fogward.domain.errors import FogwardError
from fogward.domain.messages import Channel, Contact

TEST_WAIT_S = 90.0
_MEND = "Check the network or the modem, then edit and test the channel on the Messages page."


def channels(visit: Visit) -> Iterator[Finding]:
    every, contacts = visit.records(Channel), visit.records(Contact)
    if not every:
        yield warning("There are none, so alarms reach only the screens.", "Add one on Messages.")
    views = visit.get("/api/channels")["items"] if visit.client else []
    faults = {view["id"]: view["fault"] for view in views if view["fault"]}
    if (own := visit.own("Messages")) and not own.ok and not faults:
        yield fault(own.detail, _MEND)
    for channel in every:
        name = f"Channel {channel.name}"
        if channel.port and (port := serial_port(name, channel.port)).level != "ok":
            yield port
        elif why := faults.get(channel.id) or _unusable(channel):
            yield fault(f"{why.rstrip('.')}.", _MEND, name)
        elif not any(channel.id in contact.addresses for contact in contacts):
            yield warning("Nobody has an address on it.", "Give a contact one, on Messages.", name)
        else:
            yield ok("No fault seen. Only a message proves it: see --send-test.", name)


def send_test(visit: Visit) -> Iterator[Finding]:
    if visit.test_contact is None:
        return
    if visit.client is None:
        yield fault("Only a running gateway can send one.", "Start it, and run this again.")
        return
    wanted = visit.test_contact.strip().casefold()
    people = [each for each in visit.records(Contact) if wanted in (each.name.casefold(), each.id)]
    if len(people) != 1:
        ids = f" Give one of their ids: {', '.join(each.id for each in people)}." * bool(people)
        yield fault(
            f"{len(people) or 'No'} contacts are called {visit.test_contact}.",
            ids.strip() or "Give the name as the Messages page has it.",
        )
        return
    theirs = [each for each in visit.records(Channel) if each.id in people[0].addresses]
    if not theirs:
        yield fault(f"{people[0].name} has no address.", "Give them one, on Messages.")
    for channel in theirs:
        way = f"{people[0].name} by {channel.name}"
        if why := _send(visit, channel, people[0]):
            yield fault(f"Not sent to {way}: {why}.", _MEND)
        else:
            yield ok(f"Sent to {way}. Ask whether it came.")


def _unusable(channel: Channel) -> str | None:
    try:
        if channel.url:
            Service(channel.url).load(channel.takes)
    except ChannelError as error:
        return str(error)
    return None


def _send(visit: Visit, channel: Channel, person: Contact) -> str | None:
    """Return why it failed, if it did."""
    try:
        sent = visit.call("POST", f"/api/channels/{channel.id}/test", {"contact_id": person.id})
    except FogwardError as error:
        return str(error)
    deadline = time.monotonic() + TEST_WAIT_S
    while sent["state"] == "waiting" and time.monotonic() < deadline:
        time.sleep(0.2)
        sent = visit.get(f"/api/deliveries/{sent['id']}")
    return None if sent["state"] == "sent" else sent["error"] or f"it is {sent['state']}"
