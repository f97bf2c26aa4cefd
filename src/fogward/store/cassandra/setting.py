"""Which Cassandra a hub uses. It is kept in the hub's folder, so no restart can forget it."""

import os
import re
from pathlib import Path

import msgspec

from fogward.domain.errors import InvalidError, StoreError
from fogward.domain.records import new_id

FILE_NAME = "cassandra.json"
_ADDRESS = re.compile(
    r"(?P<hosts>[\w.-]+(,[\w.-]+)*)(:(?P<port>\d{1,5}))?(/(?P<keyspace>[a-z][a-z0-9_]{0,47}))?"
)


class Setting(msgspec.Struct, frozen=True, kw_only=True):
    hosts: tuple[str, ...]
    port: int = 9042
    keyspace: str = "fogward"
    user: str | None = None
    password: str | None = None
    authority: str | None = None
    """The PEM certificate that the nodes' own are checked against. With none, there is no TLS."""
    hub: str = msgspec.field(default_factory=new_id)
    """Also written in the keyspace, so that another or an emptied one is not taken for it."""

    def __repr__(self) -> str:
        return f"{','.join(self.hosts)}:{self.port}/{self.keyspace}"


def parse(address: str, user: str | None, password: str | None, ca_file: Path | None) -> Setting:
    found = _ADDRESS.fullmatch(address.strip())
    if found is None or not 0 < (port := int(found["port"] or 9042)) < 1 << 16:
        raise InvalidError(
            "give Cassandra's address as HOST[,HOST...][:PORT][/KEYSPACE], with no user or "
            "password, and the keyspace in lower-case letters, digits and _"
        )
    if bool(user) != bool(password):
        raise InvalidError("Cassandra needs --cassandra-user and FOGWARD_CASSANDRA_PASSWORD both")
    try:
        authority = ca_file.read_text("ascii") if ca_file else None
    except (OSError, UnicodeDecodeError) as error:
        raise InvalidError(f"cannot read {ca_file} as a PEM certificate: {error}") from None
    return Setting(
        hosts=tuple(found["hosts"].split(",")),
        port=port,
        keyspace=found["keyspace"] or "fogward",
        user=user,
        password=password,
        authority=authority,
    )


def load(hub_data: Path) -> Setting | None:
    try:
        return msgspec.json.decode((hub_data / FILE_NAME).read_bytes(), type=Setting)
    except FileNotFoundError:
        return None
    except (OSError, msgspec.DecodeError) as error:
        raise StoreError(f"cannot read {hub_data / FILE_NAME}: {error}") from None


def save(hub_data: Path, setting: Setting) -> None:
    draft = hub_data / f"{FILE_NAME}.new"
    draft.touch(mode=0o600)
    with draft.open("wb") as file:
        file.write(msgspec.json.format(msgspec.json.encode(setting)))
        file.flush()
        os.fsync(file.fileno())
    draft.replace(hub_data / FILE_NAME)
