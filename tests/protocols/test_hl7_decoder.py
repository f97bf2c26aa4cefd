"""The HL7 decoder and the matching of patients, with no gateway."""

from datetime import UTC, date, datetime
from zoneinfo import ZoneInfo

import hl7
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fogward.devices.hl7 import items, times
from fogward.devices.hl7.framing import MAX_BYTES, Broken, Framer, framed
from fogward.devices.hl7.message import parse
from fogward.devices.hl7.oru import reports
from fogward.domain.codes import CODES, UCUM_OF_MDC
from fogward.domain.errors import InvalidError, TooLargeError
from fogward.domain.hl7 import Claim, Place
from fogward.domain.measures import MEASURES
from fogward.domain.records import Patient
from fogward.gateway.adapters.hl7_matching import Directory
from tests.hl7 import obx, oru

NOW = 1_800_000_000.0
seeded = settings(derandomize=True, deadline=None, max_examples=150, database=None)


def read(text):
    return reports(parse(text.encode()), UTC, NOW)


def one(code, value, unit="", kind="NM"):
    (report,) = read(oru(NOW, f"OBX|1|{kind}|{code}||{value}|{unit}"))
    return [each[:2] for each in report.observations] or report.faults


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        (("150344^MDC_TEMP^MDC", "98.6", "266560^MDC_DIM_FAHR^MDC"), ("temperature", 37)),
        (("8310-5^^LN", "36,8", "Cel^^UCUM"), ("temperature", 36.8)),
        (("HR^^99X^8867-4^^LN", "72", "{beat}/min"), ("heart_rate", 72)),
        (("0002-4bb8^SpO2^MDIL", "97", "0004-0220^%^MDIL"), ("spo2", 97)),
        (("150021", "16", "265987"), ("systolic", 120.01)),
        (("2339-0^^LN", "^90", "mg/dL", "SN"), ("glucose", 5)),
        *(
            (("150344", none, "266560"), ("temperature", None))
            for none in ("-999", "-99.9", "-100", "-1", "-10000", "--", "", '""', "-?-", "0")
        ),
    ],
)
def test_values(line, expected):
    assert one(*line) == [expected]


@pytest.mark.parametrize(
    ("line", "fault"),
    [
        (("2339-0^^LN", "40"), "no unit"),
        (("150456", "<^70", "", "SN"), "must be a number"),
        (("150456", "9e1"), "must be a number"),
        (("150456", "97~98"), "must be a number"),
        (("150456", "97", "266016"), "has no unit"),
    ],
)
def test_doubtful_values_are_refused(line, fault):
    assert fault in one(*line)[0]


def test_a_makers_own_code_is_not_taken_for_a_standard_one():
    assert one("150456^Something^99ACME", "50") == []


def test_every_unit_in_the_table_converts():
    assert all(MEASURES[name].convert(1, codes.ucum) == 1 for name, codes in CODES.items())
    known = {unit for measure in MEASURES.values() for unit in measure.conversions}
    assert {unit.lower() for unit in UCUM_OF_MDC.values()} <= known


def test_the_better_source_of_a_measure_wins():
    lines = ["OBX|1|NM|150344||30", "OBX|2|NM|150364||37", obx("cuff_pulse", -999)]
    (report,) = read(oru(NOW, *lines, "OBX|4|NM|149530||70"))
    item = {"time": NOW, "temperature": 37, "pulse_rate": 70}
    assert items.items(report, continuous=True, repeat=False) == ([], [item])


def test_each_patient_in_a_message_keeps_their_own():
    second = ["PID|||B~C^^^X||O\\T\\B^Ben||19800102", obx("spo2", 90)]
    first, last = read(oru(NOW, obx("spo2", 97), *second, pid="A", bed="^^ICU&4&0"))
    assert (first.claim, first.place) == (Claim(("A",)), Place("ICU", "", "4"))
    assert (last.claim, last.place) == (Claim(("B", "C"), "Ben O&B", date(1980, 1, 2)), Place())
    assert [each.observations[0].number for each in (first, last)] == [97, 90]


def test_training_messages_have_no_values():
    (report,) = read(oru(NOW, obx("spo2", 97)).replace("|P|", "|T|"))
    assert (report.demo, report.observations) == (True, [])


def test_limits():
    with pytest.raises(TooLargeError, match="bytes"):
        read(oru(NOW, "NTE|" + "x" * MAX_BYTES))
    with pytest.raises(TooLargeError, match="patients"):
        read(oru(NOW, *["PID|", obx("spo2", 97)] * 201))


def test_times():
    def utc(text, now="2026-10-25T00:40Z"):
        at = datetime.fromisoformat(now).timestamp()
        found = times.seconds(text, ZoneInfo("Europe/London"), at)
        return datetime.fromtimestamp(found, UTC).isoformat()[11:-6]

    assert utc("202607011200") == "11:00:00"
    assert utc("20260701120005.25-0330") == "15:30:05.250000"
    assert utc("20260701120005250-0030") == "12:30:05.250000"
    assert utc("20261025013000") == "00:30:00"
    assert utc("20261025013000", now="2026-10-25T01:31Z") == "01:30:00"
    for text in ("20260701", "20261301120000", "20260701120000+9900"):
        with pytest.raises(InvalidError, match="YYYY"):
            utc(text)


@pytest.mark.parametrize(
    ("mode", "good", "bad"),
    [
        ("|", "AA", "AR"),
        ("AL|NE", "CA", "CR"),
        ("NE|AL", "AA", "AR"),
        ("ER|NE", None, "CR"),
        ("SU|NE", "CA", None),
        ("NE|NE", None, None),
    ],
)
def test_acknowledgements(mode, good, bad):
    message = parse(oru(NOW, mode=mode).encode())
    acks = (message.ack(outcome, NOW, "a|b\rPID") for outcome in "AR")
    assert [ack and hl7.parse(ack.decode())["MSA.F1"] for ack in acks] == [good, bad]


@seeded
@given(
    st.integers(10, 3500),
    st.permutations("|^~\\&#*!$@").map(lambda marks: "".join(marks[:5])),
    st.sampled_from(["\r", "\n", "\r\n"]),
    st.sampled_from(["utf-8", "latin-1"]),
)
def test_delimiters_line_ends_and_charsets_change_nothing(tenths, marks, end, charset):
    text = oru(NOW, obx("heart_rate", tenths / 10, NOW - 5), pid="7||Müller^Zoë")
    raw = text.translate(str.maketrans("|^~\\&", marks)).replace("\r", end).encode(charset)
    (report,) = reports(parse(raw), UTC, NOW)
    assert report.observations[0][:3] == ("heart_rate", tenths / 10, NOW - 5)
    assert report.claim == Claim(("7",), "Zoë Müller")
    assert parse(raw).ack("A", NOW).startswith(f"MSH{marks}".encode())


@seeded
@given(
    st.lists(st.binary().map(lambda data: data.translate(None, b"\x0b\x1c"))), st.integers(1, 40)
)
def test_frames_survive_any_cutting(messages, size):
    framer, stream, found = Framer(), b"".join(map(framed, messages)), []
    for at in range(0, len(stream), size):
        framer.feed(stream[at : at + size])
        found += iter(framer.take, None)
    assert found == messages
    assert framer.is_empty


def test_a_frame_cut_short_is_not_joined_to_the_next():
    framer = Framer()
    framer.feed(b"\x0bOBX|1|NM|147842||1" + framed(b"20"))
    assert isinstance(framer.take(), Broken)
    assert framer.take() == b"20"


@seeded
@given(st.integers(0, 300), st.integers(0, 8), st.binary(max_size=8))
def test_damage_is_refused_or_gives_possible_numbers(at, lost, put):
    raw = oru(NOW, obx("heart_rate", 72), obx("spo2", 97)).encode()
    try:
        found = reports(parse(raw[:at] + put + raw[at + lost :]), UTC, NOW)
    except InvalidError:
        return
    for name, number, *_ in (each for report in found for each in report.observations):
        assert number is None or MEASURES[name].lowest <= number <= MEASURES[name].highest


def patient(name, bed, number=None, **details):
    since = datetime.fromtimestamp(NOW, UTC)
    return Patient(
        id=name, name=name, ward="ICU", bed=bed, record_number=number, admitted=since, **details
    )


WARD = Directory(
    [
        patient("Ada Obi", "1", "A1", birth_date=date(1980, 1, 2)),
        patient("Ben Eze", "2A"),
        patient("Old", None, "OLD", merged_into="Ada Obi"),
        patient("Twin", "3", "T"),
        patient("Other Twin", "4", "T"),
    ]
)


@pytest.mark.parametrize(
    ("place", "claim", "whose"),
    [
        (("icu", "", "Bed 01"), (), "Ada Obi"),
        (("ICU", "2", "A"), ((), "EZE Ben"), "Ben Eze"),
        (("ICU", "", "2a"), (("new",), "Ben Eze"), "Ben Eze"),
        ((), (("a1",),), "Ada Obi"),
        ((), (("OLD",),), "Ada Obi"),
        (("", "7", "1"), (("A1",), "A Obi"), "Ada Obi"),
        ((), (), None),
        ((), ((), "Ada Obi"), None),
        (("", "", "1"), (), None),
        (("ICU", "7", "1"), (), None),
        (("CCU", "", "1"), (("A1",),), None),
        (("ICU", "", "1"), (("B2",), "Ada Obi"), None),
        (("ICU", "", "1"), (("A1",), "Ben Eze"), None),
        (("ICU", "", "1"), (("A1",), "", date(1981, 1, 2)), None),
        (("ICU", "", "2A"), (("new",),), None),
        (("ICU", "", "2A"), ((), "Amy Eze"), None),
        (("ICU", "", "2A"), (("A1",),), None),
        (("ICU", "", "3"), (("T",),), None),
    ],
)
def test_matching(place, claim, whose):
    match = WARD.match(Place(*place), Claim(*claim))
    assert (match.patient and match.patient.id) == whose
    assert (match.hold is None) == bool(whose)


@pytest.mark.parametrize(
    ("sent", "place"),
    [
        ("ICU^^Bed7&0&0", Place("ICU", "", "Bed7")),
        ("^^Bed7&0&0", Place("", "", "Bed7")),
        ("^^ICU&7&3232235777&4601&&1", Place("ICU", "", "7")),
        ("ICU^^ICU&7", Place("ICU", "", "7")),
        ("ICU^^Bay&7", Place("ICU", "", "Bay-7")),
    ],
)
def test_each_makers_way_to_name_a_bed(sent, place):
    assert read(oru(NOW, obx("spo2", 97), bed=sent))[0].place == place


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        (("0002-5000^Resp^MDIL", "18", "0004-09e0^/min^MDIL"), ("resp_rate", 18)),
        (("0002-4b60^Tcore^MDIL", "38.4", "0004-17a0^°C^MDIL"), ("temperature", 38.4)),
        (("0002-4822^Pulse^MDIL", "64", "0004-0aa0^bpm^MDIL"), ("pulse_rate", 64)),
        (("150033^MDC_PRESS_BLD_ART_SYS^MDC", "84", "266016^MDC_DIM_MMHG^MDC"), ("systolic", 84)),
        (("150348^MDC_TEMP_FOLEY^MDC", "39.1", "268192^MDC_DIM_DEGC^MDC"), ("temperature", 39.1)),
    ],
)
def test_the_codes_of_philips_ge_and_mindray(line, expected):
    assert one(*line) == [expected]


@pytest.mark.parametrize(("mode", "charted"), [("MONITORING", 1), ("DEMO", 0)])
def test_a_philips_monitor_gives_its_mode_as_an_observation(mode, charted):
    (report,) = read(oru(NOW, obx("spo2", 97), f"OBX||ST|0402-f8f5^sMode^MDIL|0|{mode}||||||F"))
    assert len(report.observations) == charted
