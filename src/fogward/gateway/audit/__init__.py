"""The audit log: what each user did, signed, and shared with the hub."""
