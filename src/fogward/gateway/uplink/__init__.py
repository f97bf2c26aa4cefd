"""A gateway's side of sync. Nothing that monitors or alarms ever waits for it."""
