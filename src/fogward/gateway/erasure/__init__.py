"""Erasing one patient from a gateway: its log, its memory and its files."""
