"""The hub's side of its gateways' new tokens, and of its own new certificate authority."""

import asyncio
import re
from functools import partial

from fogward.domain.errors import CredentialError, InvalidError
from fogward.gateway.archive import TLS_FOLDER
from fogward.gateway.gateway import Gateway
from fogward.gateway.uplink.link import Link
from fogward.gateway.uplink.renewal import AUTHORITIES, NEXT_TOKEN, PUBLIC, USE_TOKEN, mark_of
from fogward.hub.members import Members
from fogward.hub.site import HubSite
from fogward.security.authority_change import authorities


class Renewals:
    def __init__(self, own: Gateway, members: Members) -> None:
        self._own, self._members, self._folder = own, members, own.site.data / TLS_FOLDER
        self._marks: dict[str, str] = {}
        self._changed = asyncio.Event()

    def attend(self, site: HubSite, link: Link) -> None:
        link.answer(NEXT_TOKEN, partial(self._next_token, site.id))
        link.answer(USE_TOKEN, partial(self._use_token, site.id))
        link.answer(AUTHORITIES, partial(self._authorities, site.id))

    def authorities_changed(self) -> None:
        changed, self._changed = self._changed, asyncio.Event()
        changed.set()

    def lagging(self) -> list[str]:
        """Name the sites that have not said, since the hub started, that they trust what it has."""
        fine = (PUBLIC, mark_of(authorities(self._folder)))
        enrolled = (each for each in self._members.all if each.digest)
        return sorted(each.name for each in enrolled if self._marks.get(each.id) not in fine)

    async def _next_token(self, site_id: str, digest: str) -> bool:
        if not re.fullmatch(r"[0-9a-f]{64}", digest):
            raise InvalidError("that is not a token's hash")
        self._members.expect(site_id, digest)
        return await self._own.saved(True)

    async def _use_token(self, site_id: str, token: str) -> bool:
        member = self._members.identify(token)
        if member is None or member.id != site_id:
            raise CredentialError("the hub was not told of that token")
        return await self._own.saved(True)

    async def _authorities(self, site_id: str, mark: str) -> str:
        self._marks[site_id] = mark[:64]
        if mark == PUBLIC:
            return ""
        while not (own := authorities(self._folder)) or mark_of(own) == mark:
            await self._changed.wait()
        return own
