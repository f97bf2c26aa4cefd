"""Gives each site the key that stamps its links, and tells which site a stamp is from."""

import hmac
from typing import Literal

from fogward.domain.errors import ConflictError, StoreError
from fogward.domain.sealed import has_lost_secret
from fogward.domain.sync import Doorway, StampKey
from fogward.gateway.uplink.link import Link
from fogward.gateway.uplink.phone_calls import DOORWAY
from fogward.hub.hub import Hub
from fogward.hub.site import HubSite
from fogward.security import stamps
from fogward.security.accounts import new_secret

Use = Literal["link", "cookie"]
"""Only the key for links leaves the hub, so no link and no site can make a cookie."""


class Doorways:
    def __init__(self, hub: Hub) -> None:
        self._own, self._members = hub.own, hub.members.all
        keys = hub.own.store.table(StampKey)
        held = keys.only() or keys.put(StampKey(key=new_secret()), "made")
        if has_lost_secret(held):
            held = keys.change(held, "lost", key=new_secret())
        self._key = held.key
        self._tags: dict[str, str] = {}
        self._tagged = 0
        hub.on_link.append(self._attend)

    def stamped(self, secret: str, site_id: str, use: Use) -> str:
        return stamps.stamped(secret, site_id, self._key_of(site_id, use))

    def site_of(self, text: str, use: Use) -> str | None:
        """Return the site whose stamp a secret bears, or None if it bears no true one."""
        if (tag := stamps.tag_on(text)) is None:
            return None
        if (site_id := self._holder(tag)) is None:
            # Not a refusal of the phone: a hub that was restored may have yet to meet the site.
            raise StoreError("the clinic cannot be reached, as the hub does not know it")
        return site_id if self.is_from(text, site_id, use) else None

    def is_from(self, text: str, site_id: str, use: Use) -> bool:
        true = self.stamped(stamps.unstamped(text), site_id, use)
        return hmac.compare_digest(text.encode(), true.encode())

    def _attend(self, site: HubSite, link: Link) -> None:
        async def doorway(_: bool) -> Doorway:
            if self._holder(stamps.tag_of(site.id)) != site.id:
                raise ConflictError("another site's links bear the same tag")
            key = self._key_of(site.id, "link")
            return await self._own.saved(Doorway(self._own.site.public_url, key))

        link.answer(DOORWAY, doorway)

    def _holder(self, tag: str) -> str | None:
        """A gateway chooses its own id, so a tag stays with the site that had it first."""
        if self._tagged != len(self._members):
            newest_first = sorted(self._members, key=lambda each: each.joined, reverse=True)
            self._tags = {stamps.tag_of(each.id): each.id for each in newest_first}
            self._tagged = len(newest_first)
        return self._tags.get(tag)

    def _key_of(self, site_id: str, use: Use) -> str:
        return hmac.new(self._key.encode(), f"{use}/{site_id}".encode(), "sha256").hexdigest()
