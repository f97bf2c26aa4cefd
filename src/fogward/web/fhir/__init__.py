"""FHIR R4, read-only: what the gateway holds, as resources that are made when asked for."""

from fogward.web.fhir.replies import outcome
from fogward.web.fhir.routes import ROUTES, is_fhir

__all__ = ["ROUTES", "is_fhir", "outcome"]
