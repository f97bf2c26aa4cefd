"""Finds every record that is about one patient, each by its newest version."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import Any

from fogward.domain.erasure import Span
from fogward.domain.messages import Trail
from fogward.domain.verdicts import excerpt_id
from fogward.store import shipment
from fogward.store.erased import AMONG, scrub
from fogward.store.rows import as_json
from fogward.store.shipment import Querying

_NEVER = ("AuditEntry", "Correction", "Device", "Erasure", "Hl7Feed")
"""They name a patient's id, and outlast the patient or have a rule of their own."""
_LEADS = ("Assignment", "Circle", "Fever", "Phone", "Recipient")
"""Other things are found through their earlier versions."""

_NEWEST = "records JOIN events ON events.id = event"
_OWN = f"""SELECT records.id, records.kind, current FROM records
    WHERE kind IN (SELECT value FROM json_each(:kinds))
    AND patient IN (SELECT value FROM json_each(:charts))
    UNION ALL SELECT records.id, records.kind, current FROM {_NEWEST}
    WHERE records.kind IN (SELECT value FROM json_each(:naming)) AND patient IS NULL
    AND (body ->> 'patient_id' IN (SELECT value FROM json_each(:charts))
        OR body ->> 'device_id' IN (SELECT value FROM json_each(:charts)))
    UNION ALL SELECT id, kind, TRUE FROM records
    WHERE id IN (SELECT value FROM json_each(:charts)) AND +kind = 'Patient'"""
_SPANS = f"""SELECT body ->> 'device_id',
        CAST(unixepoch(body ->> 'since', 'subsec') * 1000 AS INTEGER) - 1,
        CAST(unixepoch(coalesce(body ->> 'until', 'now'), 'subsec') * 1000 AS INTEGER) - 1
    FROM {_NEWEST} WHERE records.id {AMONG} AND +records.kind = 'Assignment'"""
_CONTACTS = f"""SELECT DISTINCT part.value FROM events, json_tree(body) AS part
    WHERE record {AMONG} AND part.key = 'contact_id' AND part.type = 'text'"""
_OTHERS_USE = f"""SELECT 1 FROM {_NEWEST} WHERE instr(body, :contact)
    AND records.kind IN ('Circle', 'Contact', 'Delivery', 'Fever', 'Recipient', 'Subscriber')
    AND records.id NOT IN (SELECT value FROM json_each(:own))
    AND CASE records.kind
        WHEN 'Delivery' THEN patient IS NOT NULL OR body ->> 'climb_id' IS NOT NULL
        ELSE current AND (records.id != :contact OR body ->> 'rota' IS NOT NULL) END LIMIT 1"""
_FEEDS = """SELECT records.id, newest.body ->> 'device_id',
        newest.body ->> '$.claim.name' != '' OR newest.body ->> '$.claim.numbers[0]' IS NOT NULL,
        EXISTS (SELECT 1 FROM json_each(newest.body, '$.claim.numbers')
            WHERE lower(value) IN (SELECT lower(body ->> 'record_number') FROM events
                WHERE record IN (SELECT value FROM json_each(:charts)))),
        total(any.body ->> 'patient_id' IN (SELECT value FROM json_each(:charts))),
        count(any.body ->> 'patient_id'),
        coalesce(newest.body ->> 'patient_id', :own) IN (SELECT value FROM json_each(:charts))
    FROM records JOIN events AS newest ON newest.id = event
    JOIN events AS any ON any.record = records.id WHERE records.kind = 'Hl7Feed' GROUP BY 1"""


@dataclass
class Belongings:
    charts: list[str]
    first: list[str] = field(default_factory=list)
    """What a running gateway holds in memory, and whatever leads to other records."""
    later: list[str] = field(default_factory=list)
    """The rest. Each comes after those that are found through it."""
    scrubbed: list[str] = field(default_factory=list)
    spans: list[Span] = field(default_factory=list)


def charts_of(log: Querying, patient_id: str) -> list[str]:
    """Return the charts of a patient and of all who were merged into them."""
    query = f"""SELECT records.id FROM {_NEWEST}
        WHERE records.kind = 'Patient' AND body ->> 'merged_into' = ?"""
    duplicates = _ids(log, query, patient_id)
    own = [patient_id, f"error/{patient_id}"]
    return own + [chart for each in duplicates for chart in charts_of(log, each)]


def find(log: Querying, charts: Iterable[str]) -> Belongings:
    """A new kind of record is found if it is filed under the patient, or has their `patient_id`."""
    found = Belongings(list(charts))
    _add_feeds(log, found)
    kinds = {name: kind for name, kind in shipment.kinds().items() if name not in _NEVER}
    naming = [name for name, kind in kinds.items() if "patient_id" in kind.__struct_fields__]
    named = {"kinds": [*kinds], "naming": naming, "charts": found.charts}
    own = log.rows(_OWN, {name: as_json(each) for name, each in named.items()})
    for record_id, kind, current in own:
        attached = _attached(log, record_id, kind)
        if current or kind in _LEADS:
            found.first += [*attached, record_id]
        else:
            found.later += [*_stored(log, attached), record_id]
    leads = as_json([record_id for record_id, kind, _ in own if kind in _LEADS])
    found.spans = [(device, first, last) for device, first, last in log.rows(_SPANS, (leads,))]
    _add_contacts(log, found, leads)
    found.first += _with(log, "Credential", "holder_id", found.first)
    fixes = [
        each
        for side in ("origin", "target")
        for each in _with(log, "Correction", side, found.charts)
    ]
    pairings = _with(log, "Pairing", "device_id", [device for device, _, _ in found.spans])
    query = f"SELECT * FROM events WHERE record {AMONG}"
    versions = log.rows(query, (as_json([*found.scrubbed, *fixes, *pairings]),))
    found.scrubbed = sorted({each[3] for each in versions if scrub(each) != each})
    return found


def about_alarms(log: Querying, alarm_ids: Collection[str]) -> list[str]:
    """Return what was sent about some alarms that have no patient, and then their own ids."""
    query = f"""SELECT records.id FROM {_NEWEST} WHERE records.kind IN ('Climb', 'Delivery')
        AND EXISTS (SELECT 1 FROM json_each(?) WHERE instr(body, value))"""
    sent = _ids(log, query, as_json(list(alarm_ids))) if alarm_ids else []
    return [*sent, *map(Trail.id_for, alarm_ids), *alarm_ids]


def _attached(log: Querying, record_id: str, kind: str) -> list[str]:
    """Return the ids of the records that name no patient, and belong to this one."""
    inside = """SELECT DISTINCT part.value FROM events, json_tree(body) AS part
        WHERE record = ? AND part.fullkey GLOB ? AND part.type = 'text'"""
    match kind:
        case "Alarm":
            return [Trail.id_for(record_id)]
        case "Finding":
            return [excerpt_id(record_id)]
        case "Examination":
            return list(map(excerpt_id, _ids(log, inside, record_id, "$.recordings*.id")))
        case "Delivery":
            return _ids(log, inside, record_id, "$.attached")
    return []


def _add_feeds(log: Querying, found: Belongings) -> None:
    """An HL7 feed that names the patient goes. One that names only a bed serves the next."""
    named = {"charts": as_json(found.charts), "own": found.charts[0]}
    for feed_id, device_id, names, numbered, theirs, anyones, free in log.rows(_FEEDS, named):
        if names and free and (theirs or (numbered and not anyones)):
            found.first.append(feed_id)
            if theirs == anyones:  # So what waits on its device can be nobody else's.
                found.charts += [device_id, f"error/{device_id}"]
        elif theirs:
            found.scrubbed.append(feed_id)


def _add_contacts(log: Querying, found: Belongings, leads: str) -> None:
    """Their own number goes, and those of people who are told about nobody else."""
    own = as_json([*found.first, *found.later])
    contacts = [
        each
        for each in _ids(log, _CONTACTS, leads)
        if not log.rows(_OTHERS_USE, {"contact": each, "own": own})
    ]
    if contacts:
        found.first += [*contacts, *_with(log, "Ticket", "contact_id", contacts)]
        found.later += _with(log, "Delivery", "contact_id", contacts)


def _with(log: Querying, kind: str, name: str, values: list[str]) -> list[str]:
    query = f"SELECT records.id FROM {_NEWEST} WHERE records.kind = ? AND body ->> ? {AMONG}"
    return _ids(log, query, kind, name, as_json(values)) if values else []


def _stored(log: Querying, ids: list[str]) -> list[str]:
    return _ids(log, f"SELECT id FROM records WHERE id {AMONG}", as_json(ids)) if ids else []


def _ids(log: Querying, query: str, *arguments: Any) -> list[str]:
    return [each for (each,) in log.rows(query, arguments)]
