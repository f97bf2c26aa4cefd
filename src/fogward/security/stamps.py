"""The stamp on a secret that goes by way of a hub: which site it is for, and that the site gave it.

It opens nothing. It lets a hub find the gateway, and keep strangers off its link, without knowing
the secret beforehand.
"""

import hmac
import re

from fogward.security.accounts import digest_of

_STAMPED = re.compile(r"([0-9a-z]{1,64})_([0-9a-f]{10})[0-9a-f]{10}")


def tag_of(site_id: str) -> str:
    """Short, since it goes in text messages."""
    return digest_of(site_id)[:10]


def stamped(secret: str, site_id: str, key: str) -> str:
    proof = hmac.new(key.encode(), secret.encode(), "sha256").hexdigest()[:10]
    return f"{secret}_{tag_of(site_id)}{proof}"


def tag_on(text: str) -> str | None:
    found = _STAMPED.fullmatch(text)
    return found[2] if found else None


def unstamped(text: str) -> str:
    found = _STAMPED.fullmatch(text)
    return found[1] if found else text
