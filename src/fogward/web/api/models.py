"""The models in force at a gateway, and rolling one back."""

import asyncio

from litestar import get, post
from litestar.params import FromPath, JSONBody

from fogward.analysis.kinds import kind_named
from fogward.gateway.models.views import Models, ModelView, on_shelf
from fogward.web.api.common import Body, Caller, Name, TheGateway

MODELS = "/api/models"
MODEL = MODELS + "/{kind:str}"


class RollingBack(Body):
    version: Name
    """The one in force, so that a request that is sent twice does not go back twice."""


@get(MODELS, action="view", reach="no_patients")
async def list_models(gateway: TheGateway) -> Models:
    """List each kind of model: the version in force, its card, and the candidates' scores."""
    return await asyncio.to_thread(on_shelf, gateway.models)


@post(f"{MODEL}/rollback", action="manage_models", status_code=200)
async def roll_back(
    gateway: TheGateway, who: Caller, kind: FromPath[str], data: JSONBody[RollingBack]
) -> ModelView:
    """Go back to the model before. This gateway never takes the present one again."""
    name = kind_named(kind).name
    await gateway.models.roll_back(name, data.version, who.name)
    return (await asyncio.to_thread(on_shelf, await gateway.saved(gateway.models))).of(name)


ROUTES = [list_models, roll_back]
