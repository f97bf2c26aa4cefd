"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

Data = Annotated[
    Path, Parameter(env_var="FOGWARD_DATA", help="The folder that holds all the gateway keeps.")
]
DEFAULT_DATA = Path("fogward-data")
DEFAULT_HTTP, DEFAULT_MQTT = "127.0.0.1:8470", "127.0.0.1:1883"
DEFAULT_HUB_HTTP = "127.0.0.1:8480"

DEFAULT_HUB_DATA = Path("fogward-hub")
HubData = Annotated[Path, Parameter(env_var="FOGWARD_HUB_DATA", help="The hub's data folder.")]
