"""What `fogward doctor` looks at. A check is a function of a `Visit` that yields findings."""

from collections.abc import Callable, Iterable, Iterator

from fogward.cli.checks import adapters, channels, disk, machine, network, secrets, store, sync
from fogward.cli.checks.visit import Finding, Visit, fault

CHECKS: dict[str, Callable[[Visit], Iterable[Finding]]] = {
    "Gateway": network.gateway,
    "Ports": network.ports,
    "Certificates": network.certificates,
    "Clock": machine.clock,
    "File modes": machine.file_modes,
    "Disk": disk.space,
    "Disk encryption": disk.encryption,
    "Store": store.store,
    "Secrets": secrets.secrets,
    "Backups": store.backups,
    "Sync": sync.sync,
    "Channels": channels.channels,
    "Test message": channels.send_test,
    "Serial": adapters.serial,
    "Bluetooth": adapters.bluetooth,
    "HL7": adapters.hl7,
    "Broker": adapters.broker,
}


def examine(visit: Visit) -> Iterator[Finding]:
    """Run every check. One that cannot finish is a fault, and stops no other."""
    for name, check in CHECKS.items():
        try:
            for finding in check(visit):
                finding.check = finding.check or (
                    "Hub" if visit.is_hub and name == "Gateway" else name
                )
                yield finding
        except PermissionError as error:
            advice = "Run this as the user that runs the gateway."
            yield fault(f"Could not be checked: {error}.", advice, name)
        except Exception as error:
            advice = "Put the other faults right, and run this again."
            yield fault(f"Could not be checked: {str(error) or repr(error)}.", advice, name)
    # Last, whatever the gateway says of itself that no check has spoken for.
    yield from adapters.the_rest(visit)
