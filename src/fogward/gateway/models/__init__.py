"""The models that a gateway runs: those that it shipped with, and those that its hub signs."""
