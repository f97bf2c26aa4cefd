"""Can the store's secrets still be read?"""

from collections.abc import Iterator

from fogward.cli.checks.visit import Finding, Visit, fault
from fogward.domain.sealed import has_lost_secret
from fogward.store.shipment import kinds
from fogward.store.vault import KEY_FILE

_ADVICE = f"Add the line from a backup's {KEY_FILE} to this folder's, and restart."


def secrets(visit: Visit) -> Iterator[Finding]:
    if own := visit.own("Secrets"):
        yield fault(own.detail, f"See Data protection in the manual. If the key is lost: {_ADVICE}")
    elif visit.stopped:
        held = (each for kind in kinds().values() if kind.secrets for each in visit.records(kind))
        if any(map(has_lost_secret, held)):
            yield fault(f"{KEY_FILE} is missing, or is not this store's.", _ADVICE)
