"""The hub retrains on verdicts, judges each candidate, and signs the ones that pass."""
