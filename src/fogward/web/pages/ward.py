"""The pages of the ward's daily work."""

from litestar import Response, get
from litestar.params import FromPath

from fogward.web import access
from fogward.web.api.common import Request
from fogward.web.pages.rendering import render


@get("/", action="view", reach="no_patients", include_in_schema=False)
async def wall(request: Request) -> Response[str]:
    return render(request, "wall.html")


@get("/rounds", action="view", reach="no_patients", include_in_schema=False)
async def rounds(request: Request) -> Response[str]:
    return render(request, "rounds.html")


@get("/patients", action="view", reach="no_patients", include_in_schema=False)
async def patients(request: Request) -> Response[str]:
    return render(request, "patients.html")


@get("/patients/{patient_id:str}", action="view", include_in_schema=False)
async def patient(request: Request, patient_id: FromPath[str]) -> Response[str]:
    gateway = access.site_of(request)
    found, allergies = gateway.registry.patients[patient_id], gateway.record.allergies(patient_id)
    return render(request, "patient.html", patient=found, allergies=allergies)


@get("/heart-risk", action="view", reach="no_patients", include_in_schema=False)
async def heart_risk(request: Request) -> Response[str]:
    return render(request, "heart-risk.html")


@get("/fevers", action="view", reach="no_patients", include_in_schema=False)
async def fevers(request: Request) -> Response[str]:
    return render(request, "fevers.html")


@get("/devices", action="view", reach="no_patients", include_in_schema=False)
async def devices(request: Request) -> Response[str]:
    return render(request, "devices.html")


@get("/status", action="view", reach="no_patients", include_in_schema=False)
async def status(request: Request) -> Response[str]:
    return render(request, "status.html")


ROUTES = [wall, rounds, patients, patient, heart_risk, fevers, devices, status]
