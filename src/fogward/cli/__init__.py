"""The command line. Commands import what they need when they run, so `--help` stays quick."""

import gc
import sys

from cyclopts import App

from fogward.cli import (
    analyze,
    audit,
    backup,
    doctor,
    export,
    federated,
    files,
    gateway,
    hub,
    lab,
    models,
    outbreak,
    patient,
    rotate,
    spark,
    users,
)
from fogward.domain.errors import FogwardError

app = App(name="fogward", help="Patient monitoring that keeps working when the internet doesn't.")
app.command(gateway.demo)
app.command(gateway.serve)
app.command(doctor.doctor)
app.command(gateway.token)
app.command(users.app)
app.command(hub.app)
for command in federated.COMMANDS:
    hub.app.command(command)
hub.app.command(spark.statistics)
hub.app.command(spark.rescore)
app.command(audit.app)
app.command(rotate.app)
app.command(models.app)
for command in backup.COMMANDS:
    app.command(command)
app.command(analyze.app)
app.command(files.replay)
app.command(files.import_, name="import")
app.command(export.export)
app.command(patient.app)
app.command(outbreak.app)
app.command(lab.app)


def main() -> None:
    gc.set_threshold(100_000)  # Starting makes many objects, and next to no garbage.
    try:
        app()
    except FogwardError as error:
        sys.exit(f"fogward: {error}")
