"""The ECG analyser, live or on a whole recording."""

from fogward.analysis.ecg.analyser import VERSION, EcgAnalyser, EcgModels, EcgUpdate
from fogward.analysis.ecg.episodes import Episode, Pattern
from fogward.analysis.ecg.report import Beat, EcgReport, analyze_ecg, warm_up
from fogward.analysis.ecg.rhythm import Person

__all__ = [
    "VERSION",
    "Beat",
    "EcgAnalyser",
    "EcgModels",
    "EcgReport",
    "EcgUpdate",
    "Episode",
    "Pattern",
    "Person",
    "analyze_ecg",
    "warm_up",
]
