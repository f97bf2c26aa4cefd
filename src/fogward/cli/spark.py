"""`fogward hub statistics` and `fogward hub rescore`: the hub's Spark jobs."""

import signal
import sys
import time
from contextlib import suppress
from typing import Annotated

from cyclopts import Parameter, validators

from fogward.cli.hub import site_named
from fogward.cli.options import DEFAULT_HUB_DATA, HubData
from fogward.domain.errors import FogwardError, NotFoundError

Flag = Annotated[bool, Parameter(negative="")]
Several = Annotated[tuple[str, ...], Parameter(negative="", show_default=False)]


def statistics(
    *,
    data: HubData = DEFAULT_HUB_DATA,
    every_s: Annotated[int, Parameter(validator=validators.Number(gte=5, lte=86_400))] = 60,
    once: Flag = False,
    afresh: Flag = False,
    cores: int = 1,
) -> None:
    """Keep the hub's population statistics up to date, with Spark. Run it beside the hub.

    Args:
        every_s: How often to count what has come. The results are stale after three times this.
        once: Count what is here, and stop.
        afresh: Forget what has been counted, and start from the first reading.
        cores: How many of this machine's cores Spark may use.
    """
    from fogward.hub.spark import session

    session.folder_in(data)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), session.running(cores) as spark:
        from fogward.hub.spark.statistics import counting

        with counting(spark, data, every_s, once=once, afresh=afresh) as query:
            print("Counting. The hub shows the results at /population.", flush=True)
            while query.isActive:  # A signal cannot cleanly interrupt a wait inside Java.
                time.sleep(0.5)
            query.awaitTermination()
        print("All that the hub holds is counted.")


def rescore(
    *,
    data: HubData = DEFAULT_HUB_DATA,
    model: Several = (),
    site: Several = (),
    days: Annotated[float | None, Parameter(validator=validators.Number(gt=0))] = None,
    cores: int | None = None,
) -> None:
    """Analyse stored ECG again, with Spark, and report what differs. No chart or alarm changes.

    Args:
        model: `paper`, or the folder of a rhythm, beat-types or ventricular package.
        site: Only this site, by name or id.
        days: Only the patients who have ECG from the last so many days.
        cores: How many of this machine's cores Spark may use. By default, all.
    """
    from rich.console import Console
    from rich.table import Table

    from fogward.cli.console import connect
    from fogward.domain.time import DAY, span
    from fogward.hub.spark import rescoring, session
    from fogward.hub.spark.reports import Reports, no_outcomes
    from fogward.store.site_log import site_folders

    session.folder_in(data)
    if lacking := session.missing():
        raise FogwardError(lacking)
    folders = site_folders(data)
    if site:
        with connect(data, part="hub") as client:
            ids = {site_named(client, name) for name in site}
        folders = [folder for folder in folders if folder.name in ids]
    if not folders:
        raise NotFoundError("nothing has come to this hub from any such site yet")
    models, since = rescoring.models_named(model), time.time() - days * DAY if days else 0
    with session.running(cores) as spark:
        report = rescoring.rescore(spark, data, folders, models, since)

    sites = report.sites
    patients, ecg_s = sum(each.patients for each in sites), sum(each.ecg_s for each in sites)
    print(f"Re-scored {span(ecg_s)} of ECG in {span(report.took_s)}. Patients: {patients}.")
    print(f"Now:    {report.analyser}")
    for analyser in sorted({version for each in sites for version in each.analysers}):
        print(f"Before: {analyser}")
    table = Table("finding", *no_outcomes(), box=None)
    for kind, counts in report.totals().items():
        table.add_row(kind, *map(str, counts.values()))
    Console().print(table)
    print(f"Each change is in {Reports(data).changes_file(report.id)}, and at /population.")
    if failures := [f"site {each.site_id}: {why}" for each in sites for why in each.failures]:
        sys.exit("\n".join(["fogward: these could not be re-scored:", *failures]))
