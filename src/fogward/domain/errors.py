"""Refusals. Each message names the cause in words that can be shown to the user."""


class FogwardError(Exception):
    """Something was refused, for the reason given."""


class InvalidError(FogwardError):
    """The input cannot be understood, or cannot be true."""


class TooLargeError(InvalidError):
    """The input is past a stated limit."""


class NotFoundError(FogwardError):
    """No such thing exists."""


class ConflictError(FogwardError):
    """The request makes sense, but not in the present state."""


class CredentialError(FogwardError):
    """The caller has not proved who they are."""


class ForbiddenError(FogwardError):
    """The caller may not do this."""


class ThrottledError(FogwardError):
    """The caller must wait before trying again."""


class StoreError(FogwardError):
    """The store could not save. Nothing was acknowledged, so the sender should try again."""


class UnavailableError(StoreError):
    """The hub's store of readings is out of reach. Records are not affected."""
