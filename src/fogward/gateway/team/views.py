"""Colleagues, conversations and messages, as one member of staff sees them."""

from datetime import datetime

from msgspec import Struct

from fogward.domain.team import Kind, Letter, LetterText, Party, Removal, State
from fogward.gateway.team.desk import Team


class Colleague(Struct, kw_only=True):
    id: str
    name: str
    site: str | None
    """None for someone here."""


class Conversation(Colleague, kw_only=True):
    unread: int
    last: datetime
    listed: bool
    """Whether they are still in the directory, and so can be written to."""


class Message(Struct, kw_only=True):
    id: str
    mine: bool
    time: datetime
    """By the sender's clock."""
    text: str | None
    """None once it is withdrawn or erased."""
    state: State
    cause: str | None
    """Why it was refused."""
    share: Kind | None
    opened: bool
    answers: str | None
    """The id of the share that it is about."""
    removal: Removal | None
    still_there: bool
    """Whether the other site has yet to confirm that it deleted its copy."""


def colleague(party: Party) -> Colleague:
    return Colleague(id=party.id, name=party.name, site=party.site or None)


def colleagues(team: Team, me: Party, search: str) -> list[Colleague]:
    """Return those whose name and site hold every word: this site's first."""
    words = search.casefold().split()
    found = [
        each
        for each in team.directory.everyone()
        if each.id != me.id and all(word in f"{each.name} {each.site}".casefold() for word in words)
    ]
    found.sort(key=lambda each: (each.site.casefold(), each.name.casefold()))
    return list(map(colleague, found))


def conversations(team: Team, me: Party) -> list[Conversation]:
    """Return them with the newest first."""
    unread, found = team.letters.unread.get(me.id, set()), []
    for other_id in team.letters.correspondents(me.id):
        letters = team.letters.between(me.id, other_id)
        last, listed = letters[-1], team.directory.find(other_id)
        other = listed or (last.recipient if last.sender.id == me.id else last.sender)
        conversation = Conversation(
            id=other_id,
            name=other.name,
            site=other.site or None,
            unread=sum(each.id in unread for each in letters),
            last=last.time,
            listed=listed is not None,
        )
        found.append((last.place, conversation))
    return [each for _, each in sorted(found, key=lambda pair: -pair[0])]


async def messages(team: Team, me: Party, letters: list[Letter]) -> list[Message]:
    texts = await team.letters.contents(LetterText, (each.id for each in letters))
    return [_message(me, each, texts.get(each.id)) for each in letters]


def _message(me: Party, letter: Letter, words: LetterText | None) -> Message:
    away = letter.recipient.site_id != me.site_id
    return Message(
        id=letter.id,
        mine=letter.sender.id == me.id,
        time=letter.time,
        text=words.text if words and not letter.removal else None,
        state=letter.state,
        cause=letter.cause,
        share=letter.share,
        opened=letter.opened,
        answers=letter.answers,
        removal=letter.removal or (None if words else "erased"),
        still_there=away and letter.removal != letter.removed_there,
    )
