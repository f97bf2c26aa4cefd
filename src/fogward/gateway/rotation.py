"""Changing tokens and keys while monitoring goes on."""

import asyncio
from collections.abc import Awaitable, Callable
from datetime import datetime, timedelta
from functools import partial

import apsw

from fogward.devices.mqtt import MqttEndpoint
from fogward.domain.errors import ConflictError, NotFoundError, StoreError
from fogward.domain.records import Credential
from fogward.security.accounts import Accounts
from fogward.store import resealing
from fogward.store.store import Store


class Rotation:
    def __init__(self, store: Store, accounts: Accounts, mqtt: MqttEndpoint) -> None:
        self._store, self._accounts, self._mqtt = store, accounts, mqtt
        self._credentials = store.tables[Credential.__name__]
        self._ending = [
            each for each in self._credentials if each.kind == "device" and each.expires
        ]
        self._one_at_a_time = asyncio.Lock()
        self.reload_certificate: Callable[[], Awaitable[None]] | None = None
        """Set while a listener uses TLS. It issues what is missing, and serves it."""

    def device_token(self, device_id: str, overlap: timedelta, by: str) -> tuple[str, datetime]:
        """Return the new token, and when the old one ends at the latest."""
        held = (each for each in self._accounts.in_force() if each.kind == "device")
        old = next((each for each in held if each.holder_id == device_id), None)
        if old is None:
            raise NotFoundError(f"no device with the id {device_id!r:.60} has a token")
        token, ending = self._accounts.succeed(old, overlap, by)
        self._ending = [*(each for each in self._ending if each.id != ending.id), ending]
        assert ending.expires
        return token, ending.expires

    def api_token(self, token_id: str, overlap: timedelta, by: str) -> tuple[str, datetime]:
        held = (each for each in self._accounts.in_force() if each.kind == "token")
        old = next((each for each in held if each.id == token_id), None)
        if old is None:
            raise NotFoundError(f"there is no API token with the id {token_id!r:.60}")
        token, ending = self._accounts.succeed(old, overlap, by)
        assert ending.expires
        return token, ending.expires

    def tick(self) -> None:
        """A token is checked as a connection opens, so those that outlast theirs are closed."""
        for ended in [each for each in self._ending if not self._accounts.holds(each)]:
            self._ending.remove(ended)
            self._mqtt.check_again(ended.holder_id or "")

    async def secrets_key(self) -> None:
        """The old key stays in the file until nothing needs it, so a crash loses nothing."""
        log = self._store.log
        async with self._one_at_a_time:
            log.vault.add_key()
            await log.saved()
            try:
                await log.between_commits(partial(resealing.reseal, vault=log.vault))
                emptied = await log.between_commits(resealing.empty_wal)
            except apsw.Error as error:
                raise StoreError(f"the old key is still in use: {error}") from None
            if not emptied:
                raise ConflictError("a backup under way needs the old key; do this again after it")
            log.vault.drop_old_keys()
