"""`fogward doctor`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from fogward.cli.options import DEFAULT_DATA, DEFAULT_HTTP, DEFAULT_HUB_HTTP, DEFAULT_MQTT, Data

if TYPE_CHECKING:
    from fogward.cli.checks.visit import Finding

_STYLES = {"ok": "green", "warning": "yellow", "fault": "bold red"}


def doctor(
    *,
    data: Data = DEFAULT_DATA,
    http: str | None = None,
    mqtt: str = DEFAULT_MQTT,
    send_test: str | None = None,
    json: Annotated[bool, Parameter(negative="", show_default=False)] = False,
) -> None:
    """Check this machine and its gateway or hub, running or not, and say how to mend each fault.

    It changes nothing. The exit status is 1 if there is a fault, and 0 for warnings alone.

    Args:
        http: Where a stopped gateway's or hub's pages will listen, if not at the usual address.
        mqtt: Where a stopped gateway's MQTT will listen.
        send_test: Send this contact a test message by each of their channels.
        json: Print a JSON object for each finding, one to a line.
    """
    import msgspec

    from fogward.cli.checks import examine
    from fogward.cli.checks.visit import visiting
    from fogward.web.server import Address

    listeners = {"HTTP": Address.parse(http or DEFAULT_HTTP), "MQTT": Address.parse(mqtt)}
    with visiting(data, listeners, send_test) as visit:
        if visit.is_hub:
            visit.listeners = {"HTTP": Address.parse(http or DEFAULT_HUB_HTTP)}
        findings = list(examine(visit))
    if json:
        print(msgspec.json.Encoder().encode_lines(findings).decode(), end="")
    else:
        _show(findings, data)
    if any(finding.level == "fault" for finding in findings):
        sys.exit(1)


def _show(findings: list["Finding"], data: Path) -> None:
    from rich.console import Console
    from rich.text import Text

    console = Console(highlight=False)
    for each in findings:
        level = (f"{each.level:<9}", _STYLES[each.level])
        line = Text.assemble(level, (_plain(each.check), "bold"), f": {_plain(each.detail)}")
        # Left to the terminal to wrap, so that a path or a command can be copied whole.
        console.print(line, soft_wrap=True)
        if each.advice:
            console.print(Text(f"{'':9}To do: {_plain(each.advice)}"), soft_wrap=True)
    faults, warnings = (sum(f.level == level for f in findings) for level in ("fault", "warning"))
    total = f"{_counted(faults, 'fault')} and {_counted(warnings, 'warning')} in {data}."
    console.print(Text(f"\n{total}"), soft_wrap=True)


def _counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


def _plain(text: str) -> str:
    """Names come from users and devices, and must not steer the terminal."""
    return "".join(letter if letter.isprintable() else " " for letter in text)
