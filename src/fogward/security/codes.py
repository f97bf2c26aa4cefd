"""One-time codes: from an authenticator app, by text message, and for recovery."""

import hmac
import re
import secrets
import unicodedata

import pyotp

from fogward.domain.time import span
from fogward.security.accounts import digest_of

STEP_S = 30
DIGITS = 6
RECOVERY_CODES = 10
_RECOVERY_LETTERS = "abcdefghjkmnpqrstuvwxyz23456789"
"""None that is taken for another on paper. Sixteen make 79 bits, so a fast hash will do."""


def as_typed(code: str) -> str:
    """Drop spaces, dashes and capitals, and read any script's digits as ours."""
    return "".join(str(unicodedata.digit(c, c)) for c in re.sub(r"[\W_]", "", code.casefold()))


def same(code: str, expected: str | None) -> bool:
    return expected is not None and hmac.compare_digest(code.encode(), expected.encode())


def new_app_secret() -> str:
    return pyotp.random_base32()


def app_address(secret: str, name: str, site: str) -> str:
    """Return what an authenticator app reads from a QR code."""
    # In the address, a colon parts the issuer from the name.
    issuer, name = f"fogward {site}".replace(":", " "), name.replace(":", " ")
    return pyotp.TOTP(secret, name=name, issuer=issuer).provisioning_uri()


def step_of(secret: str, code: str, now: float) -> int | None:
    """Return the step that an app's code is for: this one, or one to either side."""
    step, app = int(now // STEP_S), pyotp.HOTP(secret)
    near = (each for each in (step + 1, step, step - 1) if each >= 0)
    return next((each for each in near if same(code, app.at(each))), None)


def clock_fault(now: float, their_time: float | None, *, doubted: bool) -> str | None:
    """Say why the gateway's clock is the likely cause of a wrong code, if it is.

    The code is not tried against other times: that would tell a guesser when a guess will work.
    """
    if their_time is not None and abs(lead := now - their_time) > STEP_S:
        way = "ahead of" if lead > 0 else "behind"
        return f"the gateway's clock is {span(abs(lead))} {way} this device's"
    return "the gateway's clock is in doubt" if doubted else None


def new_text_code() -> str:
    return f"{secrets.randbelow(10**DIGITS):0{DIGITS}}"


def new_recovery_codes() -> tuple[list[str], tuple[str, ...]]:
    """Return the codes as they are shown, and their hashes."""

    def group() -> str:
        return "".join(secrets.choice(_RECOVERY_LETTERS) for _ in range(4))

    codes = ["-".join(group() for _ in range(4)) for _ in range(RECOVERY_CODES)]
    return codes, tuple(digest_of(as_typed(code)) for code in codes)
