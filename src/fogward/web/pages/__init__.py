"""The pages. Most are a frame for the caller's role, which a script fills from the API."""

from typing import Any

from fogward.web.pages import (
    audit,
    district,
    home,
    messages,
    models,
    monthly,
    reports,
    staff,
    stethoscope,
    team,
    ward,
)
from fogward.web.pages.rendering import error_page, static_files

__all__ = ["ROUTES", "error_page"]

ROUTES: list[Any] = [
    *ward.ROUTES,
    *staff.ROUTES,
    *audit.ROUTES,
    *reports.ROUTES,
    *monthly.ROUTES,
    *models.ROUTES,
    *messages.ROUTES,
    *home.ROUTES,
    *stethoscope.ROUTES,
    *team.ROUTES,
    *district.ROUTES,
    static_files,
]
