"""Reads a site's own MQTT broker: the connection, the fields of a message, and what is on offer."""
