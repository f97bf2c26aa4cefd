"""Starts Spark on this machine's own cores, reachable from nowhere else."""

import os
import re
import shutil
import sys
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from fogward.domain.errors import FogwardError, InvalidError
from fogward.hub.spark import FOLDER
from fogward.store.site_log import SITES_FOLDER

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

_LOOPBACK = "127.0.0.1"
_JAVA = "Java 17 or 21, as from `apt install openjdk-17-jre-headless`"
_SETTINGS = {
    "spark.driver.bindAddress": _LOOPBACK,
    "spark.driver.host": _LOOPBACK,
    # Other users of this machine can reach loopback too.
    "spark.authenticate": "true",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.streaming.minBatchesToRetain": "10",
    "spark.executorEnv.OPENBLAS_NUM_THREADS": "1",
    # Python does most of the work, so the JVM's second compiler would only take its cores.
    "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC "
    f"-Dlog4j2.configurationFile={Path(__file__).with_name('log4j2.properties').as_uri()}",
}


def missing() -> str | None:
    """Say what must be installed before Spark can run, if anything."""
    lacking = []
    if not all(map(find_spec, ("pyspark", "pyarrow", "pandas"))):
        lacking.append('the `cluster` extra: pip install ".[cluster]"')
    home = os.environ.get("JAVA_HOME")
    if not shutil.which("java", path=home and str(Path(home, "bin"))):
        lacking.append(_JAVA + (f" (there is none in JAVA_HOME, {home})" if home else ""))
    return f"Spark needs {', and '.join(lacking)}" if lacking else None


def folder_in(hub_data: Path) -> Path:
    """Return where the jobs keep their results, which is as private as the copies are."""
    if not (hub_data / SITES_FOLDER).is_dir():
        raise InvalidError(f"there is no hub's data folder at {hub_data}; name it with --data")
    folder = hub_data.absolute() / FOLDER
    folder.mkdir(mode=0o700, exist_ok=True)
    return folder


@contextmanager
def running(cores: int | None = None) -> Iterator["SparkSession"]:
    """By default it takes every core."""
    if lacking := missing():
        raise FogwardError(lacking)
    cores = _usable_cores() if cores is None else cores
    if not 1 <= cores <= _usable_cores():
        raise InvalidError(f"--cores must be from 1 to {_usable_cores()} on this machine")
    # It warns of pandas 3, which it insists on finding and which these jobs never use.
    warnings.filterwarnings("ignore", "PySpark does not yet fully support pandas")
    from py4j.protocol import Py4JError
    from pyspark.errors import PySparkRuntimeError
    from pyspark.sql import SparkSession

    os.environ |= {"PYSPARK_PYTHON": sys.executable, "SPARK_LOCAL_IP": _LOOPBACK}
    with tempfile.TemporaryDirectory(
        prefix="fogward-spark-", ignore_cleanup_errors=True
    ) as scratch:
        settings = _SETTINGS | {
            "spark.local.dir": scratch,
            "spark.sql.warehouse.dir": scratch,
            "spark.sql.shuffle.partitions": str(2 * cores),
        }
        builder = SparkSession.Builder().master(f"local[{cores}]").appName("fogward")
        try:
            spark = builder.config(map=dict(settings)).getOrCreate()
        except PySparkRuntimeError:
            raise FogwardError(f"Spark did not start. It needs {_JAVA}") from None
        try:
            with spark:
                yield spark
        except (Py4JError, ConnectionError) as error:
            raise FogwardError(f"Spark has stopped: {cause_of(error)}") from error


def cause_of(error: Exception) -> str:
    """Pick the words of our own error, or else the first line, out of Spark's stack traces."""
    ours = re.findall(r"^fogward\.[\w.]+Error: (.+)", str(error), re.MULTILINE)
    return str(ours[-1]) if ours else str(error).strip().partition("\n")[0][:300]


def _usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
