"""Gives the listeners their certificates, and keeps those in date while they serve."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from pathlib import Path
from ssl import SSLContext

from fogward.domain.errors import InvalidError
from fogward.domain.time import DAY, MINUTE, span
from fogward.gateway.gateway import Gateway
from fogward.gateway.views import Check
from fogward.security.certificates import server_files
from fogward.security.public_certificate import PublicCertificate
from fogward.web.public import host_of

logger = logging.getLogger(__name__)

LOOK_EVERY_S = 10.0
WARN_WITHIN_S = 7 * DAY


@asynccontextmanager
async def certificates(
    gateway: Gateway, names: list[str], public_files: tuple[Path, Path] | None
) -> AsyncIterator[SSLContext]:
    host = host_of(gateway.site.public_url or "")
    public = PublicCertificate(*public_files, host) if public_files else None
    names = [*names, host]
    files = server_files(gateway.site.data / "tls", names)
    gateway.ca_file, context = files.ca.resolve(), files.context()

    async def reload() -> None:
        await asyncio.to_thread(server_files, files.ca.parent, names)
        context.load_cert_chain(files.certificate, files.key)

    gateway.rotation.reload_certificate = reload
    tasks = [asyncio.create_task(_renew(reload))]
    if public:
        context.sni_callback = public.choose
        tasks.append(asyncio.create_task(_follow(public, gateway)))
    try:
        yield context
    finally:
        for task in tasks:
            task.cancel()


async def _renew(reload: Callable[[], Awaitable[None]]) -> None:
    while True:
        await asyncio.sleep(10 * MINUTE)
        try:
            await reload()
        except OSError as error:
            logger.error("The certificate could not be renewed: %s", error)


async def _follow(public: PublicCertificate, gateway: Gateway) -> None:
    while True:
        fault = None
        try:
            await asyncio.to_thread(public.refresh)
        except InvalidError as error:
            fault = f"The last one still serves, as {error}."
        left = public.expires.timestamp() - gateway.clock.now()
        state = f"Expires in {span(left)}." if left > 0 else "Expired: no phone can connect."
        check = Check(
            name="Public certificate",
            ok=fault is None and left > WARN_WITHIN_S,
            detail=f"{state} {fault}" if fault else state,
        )
        before, gateway.certificate = gateway.certificate, check
        if not check.ok and (before is None or before.ok):
            logger.warning("The public certificate needs attention. %s", check.detail)
        await asyncio.sleep(LOOK_EVERY_S)
