"""New versions of the shipped models, and a way past the gate for tests of what comes after it."""

import numpy as np

from fogward.analysis.kinds import KINDS
from fogward.domain.models import Candidate, Comparison, Trial
from fogward.models import packages
from tests.harness import eventually


def variant(kind, mark=1, **changed):
    """Return the files of a model that works as the shipped one does, under another version."""
    shipped = KINDS[kind].shipped
    arrays = shipped.arrays | {"mark": np.array(float(mark))} | changed
    return packages.pack(kind, shipped.name, arrays, f"# Variant {mark}\n")


def candidate(hub, files, **changed):
    package = packages.unpack(files, None, "a test's")
    scores = Comparison(patients=212, current=0.71, candidate=0.78, chance=0.001, rates=())
    reason = "It is better by more than chance."
    fields = {
        "kind": package.kind,
        "number": len(hub.hub.learning.editions.candidates(package.kind)) + 1,
        "version": package.version,
        "layout": KINDS[package.kind].layout,
        "digest": files.digest,
        "time": hub.clock.moment(),
        "trial": Trial(against="", passed=True, reason=reason, judged=scores, reference=scores),
    }
    return Candidate(**fields | changed)


def promote(hub, files, **changed):
    """Have a hub sign and publish a model. Return its version."""
    made = candidate(hub, files, **changed)
    hub.call(hub.hub.learning.editions.enter, made, files)
    return made.version


def model(harness, kind, **params):
    items = harness.get("/api/models", **params)["items"]
    return next(each for each in items if each["kind"] == kind)


def takes(clinic, kind, version):
    """Wait until the analysers have a version."""

    def in_use():
        package = clinic.core.models.in_use.packages.get(kind) or KINDS[kind].shipped
        return package.version == version == model(clinic, kind)["version"]

    # In a new checkout the smoke run compiles its kernels, in turn behind the other analysers'.
    eventually(in_use, 240)
