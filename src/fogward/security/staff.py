"""Changes to an account: its role, whether it is disabled, and its password."""

from datetime import timedelta
from typing import Any

from msgspec.structs import replace

from fogward.domain.errors import ConflictError, InvalidError, NotFoundError
from fogward.domain.records import Credential, User
from fogward.security.accounts import Accounts, Principal
from fogward.security.emergencies import check_limits

LINK_LASTS = timedelta(days=1)


def find(accounts: Accounts, user_id: str) -> User:
    if user := accounts.users.get(user_id):
        return user
    raise NotFoundError(f"there is no user with the id {user_id!r:.60}")


def change(accounts: Accounts, user_id: str, by: str, **to: Any) -> User:
    """Change `role`, `disabled`, `wards` or `sites`. Every request and stream sees it at once."""
    user = find(accounts, user_id)
    changed = check_limits(replace(user, **to))
    if (user.role == "display") != (changed.role == "display"):
        raise ConflictError("a display cannot become a person, nor a person a display")
    if _is_admin(user) and not _is_admin(changed) and not _has_deputy(accounts, user):
        raise ConflictError(f"{user.name} is the last admin who can sign in; add another first")
    if changed.disabled:
        _sign_out(accounts, user, by)
    return accounts.users.put(changed, "edited", by)


def reset_by_link(accounts: Accounts, user_id: str, by: str) -> str:
    """Shut a user out, and return the one-time secret with which they choose a new password.

    A display's link needs no password: the browser that opens it becomes the display.
    """
    user = _enabled(accounts, user_id)
    _sign_out(accounts, user, by)
    # A spare link to make the first admin would work again while no admin has a password.
    accounts.revoke(lambda old: old.kind == "link" and old.holder_id is None, by)
    accounts.users.put(replace(user, password_hash=None), "reset", by)
    return accounts.issue("link" if user.role == "display" else "reset", user.id, by, LINK_LASTS)


async def set_password(
    accounts: Accounts, user_id: str, password: str, by: str, sparing: Credential | None = None
) -> User:
    """Set a password, and end every session but the one spared."""
    password_hash = await accounts.passwords.hash(password)
    user = _enabled(accounts, user_id)
    if user.role == "display":
        raise InvalidError("a display has no password; it is set up with a link")
    _sign_out(accounts, user, by, sparing)
    return accounts.users.put(replace(user, password_hash=password_hash), "password set", by)


def check_may_clear_factors(accounts: Accounts, user_id: str, by: Principal) -> None:
    """With these gone, a reset's link would be all that it took to become that admin."""
    if find(accounts, user_id).role == "admin" and by.id != "console":
        raise ConflictError(
            "an admin's second factors are removed only by that admin, "
            "or with `fogward user reset` on the gateway's own machine"
        )


def revoke_token(accounts: Accounts, token_id: str, by: str) -> None:
    if not any(each.id == token_id and each.kind == "token" for each in accounts.in_force()):
        raise NotFoundError(f"there is no API token with the id {token_id!r:.60}")
    accounts.revoke(lambda old: old.id == token_id, by)


def _enabled(accounts: Accounts, user_id: str) -> User:
    user = find(accounts, user_id)
    if user.disabled:
        raise ConflictError(f"{user.name} is disabled; enable them first")
    return user


def _sign_out(accounts: Accounts, user: User, by: str, sparing: Credential | None = None) -> None:
    """API tokens are left: they do not rest on a password, and a disabled user's do not work."""
    accounts.revoke(
        lambda old: old.holder_id == user.id and old.kind != "token" and old != sparing, by
    )


def _is_admin(user: User) -> bool:
    return user.role == "admin" and not user.disabled


def _has_deputy(accounts: Accounts, admin: User) -> bool:
    """A script's token is no stand-in for a person who can open the pages."""
    others = [user for user in accounts.users if _is_admin(user) and user.id != admin.id]
    return any(other.password_hash or not admin.password_hash for other in others)
