"""What a hub serves beyond a gateway's routes."""

from fogward.web.hub import sites, sync

API = [*sites.ROUTES, *sync.ROUTES]
