"""The hub's models: how they stand, trying a new one, and rolling one back everywhere."""

import asyncio

from litestar import get, post
from litestar.params import FromPath, JSONBody

from fogward.analysis.kinds import kind_named
from fogward.gateway.models.views import Models, ModelView, on_shelf
from fogward.hub.hub import Hub
from fogward.hub.learning.views import at_hub
from fogward.models.packages import Files
from fogward.security.accounts import Principal
from fogward.security.signing import fingerprint
from fogward.web.api.common import Caller, TheGateway
from fogward.web.api.models import MODEL, MODELS, RollingBack
from fogward.web.hub.common import TheHub, sites_of

MOST_BYTES = 8 << 20


@get(MODELS, action="view")
async def list_models(hub: TheHub, gateway: TheGateway, who: Caller) -> Models:
    """List each kind of model with its candidates: the hub's, or with `site` that gateway's."""
    if gateway is not hub.own:
        at_site, key = (
            await asyncio.to_thread(on_shelf, gateway.models),
            hub.learning.editions.public_key,
        )
        # The key that a gateway has pinned never leaves it.
        return Models(items=at_site.items, key=key and fingerprint(key))
    await hub.learning.count()
    return await _models(hub, who)


@post(MODELS, action="manage_models", status_code=202, request_max_body_size=MOST_BYTES)
async def offer(hub: TheHub, who: Caller, data: JSONBody[Files]) -> ModelView:
    """Put a package's three files, each in base64, to the gate. If it passes, it is rolled out."""
    name = await hub.learning.offer(data, who.name)
    return (await _models(hub, who)).of(name)


@post(f"{MODEL}/retrain", action="manage_models", status_code=202)
async def retrain(hub: TheHub, who: Caller, kind: FromPath[str]) -> ModelView:
    """Train on the verdicts now. The model is `busy` until the gate has answered."""
    name = kind_named(kind).name
    hub.learning.retrain(name)
    return (await _models(hub, who)).of(name)


@post(f"{MODEL}/rollback", action="manage_models", status_code=200)
async def roll_back(
    hub: TheHub, who: Caller, kind: FromPath[str], data: JSONBody[RollingBack]
) -> ModelView:
    """Have every gateway go back to the model before. The present one is never promoted again."""
    name = kind_named(kind).name
    hub.learning.editions.roll_back(name, data.version, who.name)
    await hub.own.saved(None)
    return (await _models(hub, who)).of(name)


async def _models(hub: Hub, who: Principal) -> Models:
    members = (hub.members.all[each] for each in sites_of(hub, who))
    return await at_hub(hub.learning, {m.name: hub.site(m.id) for m in members if m.digest})


ROUTES = [list_models, offer, retrain, roll_back]
