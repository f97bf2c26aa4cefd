"""How reports name alarms, places and values."""

import math

from fogward.domain.fevers import FEVER_ALARMS
from fogward.domain.measures import ALL_MEASURES, MEASURES, WATCHED_OTHERS

ALARM_TITLES = {
    f"{name}_{side}": f"{measure.label} {side}"
    for name, measure in ALL_MEASURES.items()
    if name in MEASURES or name in WATCHED_OTHERS
    for side in ("low", "high")
} | {
    **FEVER_ALARMS,
    "help": "Call for help",
    "news2": "NEWS2 raised",
    "sepsis_risk": "Sepsis risk raised",
    "af": "Atrial fibrillation",
    "vt": "Ventricular tachycardia",
    "vf": "Ventricular fibrillation",
    "heart_rate_zero": "Heart rate is 0",
    "glucose_off_scale": "Glucose HI or LO",
    "ecg_doubtful": "ECG and pulse disagree",
    "ecg_unreadable": "ECG unreadable",
    "ecg_lost": "ECG stopped",
    "ppg_lost": "Finger sensor lost",
    "motion_lost": "Motion sensor lost",
    "battery_low": "Device battery low",
    "lead_off": "ECG lead off",
    "signal_lost": "Sensor signal lost",
    "observation_overdue": "Observations overdue",
    "readings_waiting": "Reading needs a patient",
    "broker_lost": "Sensors' broker lost",
    "monitor_held": "Monitor needs a patient",
    "channel_failed": "Messages failing",
    "heartbeat_failed": "Gateway's heartbeat failing",
    "model_trouble": "A model cannot be used",
    "hub_refused": "Hub refuses this gateway",
    "unsent_pruned": "Waveforms lost before sync",
    "gateway_quiet": "Site has gone quiet",
    "help_stranded": "Call for help has not reached its clinic",
    "twin_differs": "Copies differ",
    "twin_repaired": "Altered rows repaired",
    "records_returned": "Records back from the hub",
    "cluster_down": "Hub's Cassandra is down",
    "sync_trouble": "Site's copy needs a look",
    "audit_flaw": "Audit log needs a look",
    "bad_credentials": "Repeated wrong passwords or tokens",
    "device_in_two_places": "Device used from two places",
    "flood": "Flood of messages",
    "secrets_lost": "Key to secrets lost",
    "secrets_unsealed": "Secrets not encrypted",
    "store_damaged": "Database damaged",
}
"""The pages are given these too. Any other kind reads well enough as it is spelled."""


def alarm_title(kind: str) -> str:
    return ALARM_TITLES.get(kind, kind.replace("_", " ").capitalize())


def place(ward: str | None, bed: str | None) -> str:
    named = f"bed {bed}" if bed and bed[0].isdigit() else bed
    return ", ".join(filter(None, (ward, named))) or "no bed"


def rounded(measure: str, number: float) -> float:
    """Round half up, as NEWS2 does, so that a printed value lies in the band that scored it."""
    scale: int = 10 ** ALL_MEASURES[measure].decimals
    return math.floor(number * scale + 0.5 + 1e-9) / scale


def figure(measure: str, number: float) -> str:
    """Return a stored number as it is charted, without its unit."""
    known = ALL_MEASURES[measure]
    if measure == "on_oxygen":
        return "O₂" if number else "Air"
    if known.choices:
        return str(known.value(number))
    return f"{rounded(measure, number):.{known.decimals}f}"
