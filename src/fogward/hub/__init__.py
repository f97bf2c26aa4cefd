"""The hub: a gateway's own program, holding a copy of the log of every site that has joined it."""
