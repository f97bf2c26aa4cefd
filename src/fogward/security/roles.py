"""The one table of who may do what. Every route and stream names one of these actions."""

from typing import Literal, get_args

from fogward.domain.records import Role

Action = Literal[
    "enter",
    "view",
    "view_position",
    "hold_session",
    "change_password",
    "secure_account",
    "export",
    "open_in_emergency",
    "answer_alarms",
    "chart",
    "consult",
    "manage_patients",
    "set_limits",
    "assign_devices",
    "manage_devices",
    "manage_users",
    "read_audit",
    "export_patient",
    "erase_patient",
    "back_up",
    "rotate_keys",
    "manage_sync",
    "export_labels",
    "manage_models",
    "manage_contacts",
    "manage_channels",
    "view_district",
    "manage_sites",
    "import_cases",
    "send_readings",
    "view_own",
    "report_own",
    "answer_own",
    "cancel_fall",
]

# None is a caller who has not signed in.
ALLOWED: dict[Action, set[Role | None]] = {
    "enter": {*get_args(Role), None},
    "view": {"admin", "clinician", "viewer", "display"},
    "view_position": {"admin", "clinician"},
    "hold_session": {"admin", "clinician", "viewer", "officer", "display"},
    "change_password": {"admin", "clinician", "viewer", "officer"},
    "secure_account": {"admin", "clinician", "viewer", "officer"},
    "export": {"admin", "clinician", "viewer"},
    "open_in_emergency": {"admin", "clinician"},
    "answer_alarms": {"admin", "clinician"},
    "chart": {"admin", "clinician"},
    "consult": {"admin", "clinician"},
    "manage_patients": {"admin", "clinician"},
    "set_limits": {"admin", "clinician"},
    "assign_devices": {"admin", "clinician"},
    "manage_devices": {"admin"},
    "manage_users": {"admin"},
    "read_audit": {"admin"},
    "export_patient": {"admin"},
    "erase_patient": {"admin"},
    "back_up": {"admin"},
    "rotate_keys": {"admin"},
    "manage_sync": {"admin"},
    "export_labels": {"admin"},
    "manage_models": {"admin"},
    "manage_contacts": {"admin", "clinician"},
    "manage_channels": {"admin"},
    "view_district": {"admin", "clinician", "viewer", "officer"},
    "manage_sites": {"admin", "clinician", "officer"},
    # An officer who could add cases could fill a hidden cell until it showed.
    "import_cases": {"admin", "clinician"},
    "send_readings": {"device"},
    # Whatever this table says, the guard holds these two roles to their own patient.
    "view_own": {"patient", "caretaker"},
    "report_own": {"patient", "caretaker"},
    "answer_own": {"caretaker"},
    "cancel_fall": {"patient"},
}

THROUGH_THE_HUB: frozenset[Action] = frozenset(
    {
        "view",
        "export",
        "answer_alarms",
        "chart",
        "manage_patients",
        "set_limits",
        "assign_devices",
        "export_patient",
        "erase_patient",
    }
)
"""What a hub's users may do at a site. Its accounts, devices and channels stay its own."""


def may(role: Role | None, action: Action) -> bool:
    return role in ALLOWED[action]
