"""`fogward audit`."""

import sys

from cyclopts import App

from fogward.cli.options import DEFAULT_DATA, Data

app = App(name="audit", help="Check the audit log.")


@app.command
def verify(*, data: Data = DEFAULT_DATA) -> None:
    """Find any altered, removed or forged entry. The exit status is 0 only if the log is whole.

    It changes nothing, and works whether or not the gateway or hub is running.
    """
    from fogward.gateway.audit import verifying

    logs = verifying.verify(data)
    for log in logs:
        print(f"{log.name}: {log.entries:,} entries, {'NOT whole' if log.flaws else 'whole'}.")
        for flaw in log.flaws:
            print(f"  {flaw.entry} was {flaw.kind}: {flaw.detail}.")
    if any(log.flaws for log in logs):
        sys.exit(1)
