"""The erasure of one patient."""

import asyncio

from litestar import get, post
from litestar.params import FromPath, JSONBody

from fogward.domain.erasure import Erasures, Progress
from fogward.domain.errors import InvalidError
from fogward.domain.records import Patient
from fogward.web.api.common import Body, Caller, Name, Request, TheGateway
from fogward.web.api.patients import PATIENT

ERASURE = f"{PATIENT}/erasure"


class Confirmation(Body, kw_only=True):
    confirm: Name
    """The patient's name, typed out."""

    def check(self, patient: Patient) -> None:
        if self.confirm.casefold().split() != patient.name.casefold().split():
            raise InvalidError("that is not this patient's name, so nothing has been erased")


@post(ERASURE, action="erase_patient", status_code=200)
async def erase_patient(
    request: Request,
    gateway: TheGateway,
    who: Caller,
    patient_id: FromPath[str],
    data: JSONBody[Confirmation],
) -> Progress:
    """Erase a discharged patient for good. `/api/erasures` says when the files are clear."""
    data.check(gateway.eraser.memory.erasable(patient_id))
    request.state.patient_ids = {patient_id}
    return await gateway.eraser.begin(patient_id, who.name)


@get("/api/erasures", action="erase_patient")
async def list_erasures(gateway: TheGateway) -> Erasures:
    """List the erasures, and the copies of the store that they cannot reach."""
    return await asyncio.to_thread(gateway.eraser.report)


ROUTES = [erase_patient, list_erasures]
