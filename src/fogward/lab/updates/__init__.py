"""Learning from verdicts, and the gate that a new model must pass before a hub signs it."""

from fogward.lab.updates.ecg import BeatTypes, Rhythm, Ventricular
from fogward.lab.updates.heart_sound import HeartSound
from fogward.lab.updates.subjects import Subject
from fogward.lab.updates.tables import Dengue, HeartRisk, Sepsis
from fogward.lab.updates.wearables import Falls, Respiration

SUBJECTS: dict[str, Subject] = {
    "heart-sound": HeartSound(),
    "rhythm": Rhythm(),
    "beat-types": BeatTypes(),
    "ventricular": Ventricular(),
    "risk": Sepsis(),
    "heart-risk": HeartRisk(),
    "dengue": Dengue(),
    "falls": Falls(),
    "respiration": Respiration(),
}
"""By kind of model."""
