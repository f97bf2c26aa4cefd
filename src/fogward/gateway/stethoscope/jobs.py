"""What the listening process does. Only that process imports this, and FFmpeg with it."""

import hashlib
from pathlib import Path

import numpy as np

from fogward.analysis.heart_sound import HeartSoundAnalyser
from fogward.devices.files.audio import read_audio
from fogward.domain.errors import InvalidError
from fogward.domain.heart_sound import RATE, SoundQuality
from fogward.gateway.stethoscope.listener import Heard
from fogward.store import waveforms

_FULL_SCALE = 32767


def hear(analyser: HeartSoundAnalyser, file: bytes | Path) -> Heard:
    audio = read_audio(file)
    samples = audio.samples
    if not len(samples):
        raise InvalidError("the file holds no sound")
    centred = samples.astype(np.float64) - samples.mean()
    counts = np.rint(centred * (_FULL_SCALE / (np.abs(centred).max() or 1)))
    packed, scale = waveforms.pack(counts, 1 / _FULL_SCALE)
    digest = hashlib.sha256(packed).hexdigest()[:32]
    return Heard(analyser.analyse(samples, audio.steps), packed, scale, digest)


def check(analyser: HeartSoundAnalyser, file: bytes | Path) -> SoundQuality:
    audio = read_audio(file)
    return analyser.check(audio.samples, audio.steps)


def rehearse(analyser: HeartSoundAnalyser) -> None:
    """Load the compiled code, so that the first recording does not wait for it."""
    time = np.arange(8 * RATE) / RATE
    thumps = sum(np.exp(-(((time % 0.8 - at) / 0.02) ** 2)) for at in (0.1, 0.4))
    hiss = np.random.default_rng(0).normal(0, 0.01, len(time))
    analyser.analyse((thumps * np.sin(2 * np.pi * 60 * time) + hiss).astype(np.float32))
