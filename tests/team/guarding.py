"""What the guard scenarios share: proof that nothing changed, and things to guard."""

from asyncio import run_coroutine_threadsafe
from contextlib import contextmanager
from itertools import count

from tests.harness import eventually

_NUMBERS = count(1)
_DONE_SINCE = """
    SELECT kind, actor FROM events WHERE id > ?1 AND actor IS NOT NULL AND kind != 'AuditEntry'
    UNION ALL SELECT 'reading', id FROM readings WHERE id > ?1
    UNION ALL SELECT 'chunk', id FROM chunks WHERE id > ?1"""


def awaited(end, function, *arguments):
    """Run a coroutine on a gateway's or a hub's own loop."""
    return run_coroutine_threadsafe(function(*arguments), end.running.loop).result(30)


@contextmanager
def unchanged(end):
    """Check that nothing is charted, and nobody changes a record. The audit log may grow."""
    log = end.core.store.log
    before = end.call(lambda: log.last_id)
    yield
    awaited(end, log.settled)
    assert end.core.store.queries.rows(_DONE_SINCE, (before,)) == []


def refused(reply, status, *secrets):
    assert reply.status_code == status, reply.text
    assert [each for each in secrets if each in reply.text] == []


def someone(clinic, **details):
    """Admit a patient with a name that nobody else has. Return their id, name and address."""
    name = f"Zuri Private{next(_NUMBERS):03}"
    patient = clinic.admit(name, **details)
    return patient, name, f"/api/patients/{patient}"


def alarmed(clinic, patient):
    """Raise an alarm, and return its id."""
    clinic.send(clinic.device(patient), {"glucose": 2})
    return clinic.alarms(patient)["glucose_low"]["id"]


def at_hub(hub, path):
    return eventually(lambda: (reply := hub.api.get(path)).is_success and reply.json())


def holder(end, role="clinician", **limits):
    """Return a client with a new API token."""
    made = end.post("/api/tokens", name=f"script {next(_NUMBERS)}", role=role, **limits)
    return end.client(made["token"])
