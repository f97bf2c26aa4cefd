"""Starting federated training at the hub."""

from litestar import post

from fogward.hub.federated.training import Trained, train
from fogward.web.hub.common import TheHub


@post("/api/training/heart-risk", action="manage_sync", status_code=200)
async def train_heart_risk(hub: TheHub) -> Trained:
    """Train a model with the sites that have opted in, and return its package."""
    return await train(hub)


ROUTES = [train_heart_risk]
