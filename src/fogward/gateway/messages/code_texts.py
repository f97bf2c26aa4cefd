"""Texts sign-in codes. They pass the outbox by, as its records are kept and synced."""

import asyncio

from fogward.care.channels import ChannelError, Letter, addresses
from fogward.domain.errors import ConflictError, InvalidError, ThrottledError
from fogward.domain.messages import Channel
from fogward.domain.sign_in import Mobile
from fogward.gateway.messages.courier import Courier
from fogward.gateway.messages.messages import Messages

WAIT_S = 10.0
"""A modem can take longer than a page will wait. The text is then taken to be on its way."""


class CodeTexts:
    def __init__(self, messages: Messages) -> None:
        self._messages = messages
        self._sending: dict[str, asyncio.Task[str | None]] = {}

    def channels(self) -> list[Channel]:
        return [each for each in self._messages.directory.channels if each.takes == "phone"]

    def mobile(self, channel_id: str, number: str) -> Mobile:
        if channel_id not in {each.id for each in self.channels()}:
            raise InvalidError("choose a channel that sends to phone numbers")
        return Mobile(channel_id, addresses.checked(number, "phone"))

    async def send(self, mobile: Mobile, code: str) -> None:
        """A channel takes one code at a time, so that an alarm never waits behind more."""
        courier = self._messages.courier(mobile.channel_id)
        if courier is None:
            raise ConflictError("the channel for these texts is gone; use another way")
        if (last := self._sending.get(mobile.channel_id)) and not last.done():
            raise ThrottledError("another code is being sent; try again in a moment")
        task = asyncio.create_task(_hand_over(courier, mobile.number, code))
        self._sending[mobile.channel_id] = task
        await asyncio.wait([task], timeout=WAIT_S)
        if task.done() and (fault := task.result()):
            raise ConflictError(f"the text could not be sent ({fault}); use another way")


async def _hand_over(courier: Courier, number: str, code: str) -> str | None:
    """Return what went wrong, if anything did."""
    text = f"{code} is your fogward sign-in code. Give it to nobody."
    try:
        await courier.send_unrecorded(number, Letter("Sign-in code", text))
    except ChannelError as failure:
        return str(failure).replace(code, "…")
    except Exception as failure:  # Its words might hold the channel's URL.
        return f"an unexpected {type(failure).__name__}"
    return None
