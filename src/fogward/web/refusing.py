"""Tells the sentry of wrong credentials that come over HTTP."""

from fogward.domain.errors import CredentialError, ThrottledError
from fogward.web.access import Connection, bearer, gateway_of


def address_of(connection: Connection) -> str:
    return connection.client.host if connection.client else ""


def counted(connection: Connection, error: Exception) -> Exception:
    """Return the error to answer with. A page whose session has merely ended is not counted."""
    if not isinstance(error, CredentialError | ThrottledError):
        return error
    refusals, address = gateway_of(connection).sentry.refusals, address_of(connection)
    handler = connection.scope.get("route_handler")
    if handler and handler.opt.get("action") == "enter":
        if connection.scope.get("method") == "POST":  # These have throttles of their own.
            refusals.note("sign-in", address)
    elif isinstance(error, CredentialError) and bearer(connection):
        slowed = ThrottledError("this token is wrong, like too many before it from this address")
        return slowed if refusals.note("HTTP", address) else error
    return error
