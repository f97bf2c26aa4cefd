"""The gateway's side of a new hub token, and of a hub's new certificate authority."""

import hashlib
import logging
import ssl

from fogward.domain.errors import FogwardError, NotFoundError, StoreError
from fogward.domain.sync import Enrolment
from fogward.gateway.uplink.link import Call, Link, LinkError
from fogward.gateway.uplink.uplink import Uplink
from fogward.security.accounts import digest_of, new_secret
from fogward.store.store import Store

logger = logging.getLogger(__name__)

NEXT_TOKEN: Call[str, bool] = Call("next token", str, bool)
"""Gives the hash of a token that the hub is to accept besides the present one."""
USE_TOKEN: Call[str, bool] = Call("use token", str, bool)
"""Shows that token, which ends the one before. So does dialling with it."""
AUTHORITIES: Call[str, str] = Call("authorities", str, str)
"""Gives the mark of what the gateway trusts. The answer comes once the hub's own differ."""
PUBLIC = ""
"""The mark of a gateway that does not rely on the hub's own authority."""


def mark_of(authorities: str) -> str:
    return hashlib.sha256(authorities.encode()).hexdigest()[:16]


class Renewal:
    def __init__(self, store: Store, uplink: Uplink) -> None:
        self._store, self._uplink = store, uplink
        self._enrolments = store.tables[Enrolment.__name__]
        self._busy = False

    async def rotate_token(self, by: str) -> None:
        """Whichever step a cut or a crash follows, the token that is saved is one the hub takes."""
        link, enrolment, token = self._uplink.link, self._uplink.enrolment, new_secret()
        if enrolment is None:
            raise NotFoundError("this gateway is not enrolled with a hub")
        if link is None or self._busy:
            raise StoreError("this needs a running gateway whose link to the hub is up and free")
        self._busy = True
        try:
            await link.call(NEXT_TOKEN, digest_of(token))
            self._enrolments.change(self._enrolments[enrolment.id], "rotated", by, token=token)
            await self._store.log.saved()
            await link.call(USE_TOKEN, token)
        except LinkError:
            raise StoreError("the link to the hub broke; try again once it is back") from None
        finally:
            self._busy = False

    async def attend(self, link: Link) -> None:
        """Follow the hub's authorities. The link that brings them is one the last vouched for."""
        try:
            while enrolment := self._uplink.enrolment:
                trusted = enrolment.authority
                given = await link.call(AUTHORITIES, mark_of(trusted) if trusted else PUBLIC)
                if trusted is None:
                    return
                ssl.create_default_context(cadata=given or "?")
                self._enrolments.change(self._enrolments[enrolment.id], "trusted", authority=given)
                await self._store.log.saved()
        except LinkError:
            raise
        except NotFoundError:
            return  # The hub is of an earlier release, and never changes its authority.
        except (FogwardError, ssl.SSLError, TypeError):
            logger.warning("The hub's certificate authority could not be followed.")
