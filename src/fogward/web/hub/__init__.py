"""What a hub serves beyond a gateway's routes, and in place of them."""

from typing import Any

from fogward.web.hub import (
    erasure,
    lists,
    live,
    models,
    pages,
    population,
    sites,
    sync,
    training,
    twin,
)

_ROUTES = [
    *erasure.ROUTES,
    *lists.ROUTES,
    *live.ROUTES,
    *models.ROUTES,
    *pages.ROUTES,
    *population.ROUTES,
    *sites.ROUTES,
    *sync.ROUTES,
    *training.ROUTES,
    *twin.ROUTES,
]


def in_place_of(routes: list[Any]) -> list[Any]:
    """Return a gateway's routes with the hub's, which replace any of the same method and path."""
    taken = [_address(route) for route in _ROUTES]
    return [*(route for route in routes if _address(route) not in taken), *_ROUTES]


def _address(route: Any) -> tuple[object, object]:
    return getattr(route, "http_methods", None), getattr(route, "paths", None)
