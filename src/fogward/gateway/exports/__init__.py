"""A stored waveform as an EDF or WFDB file, made a piece at a time."""
