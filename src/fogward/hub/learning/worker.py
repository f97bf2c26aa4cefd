"""The training process: a job on stdin, and its result on stdout."""

import os
import sys
from contextlib import redirect_stdout
from pathlib import Path

from msgspec import msgpack
from threadpoolctl import threadpool_limits

from fogward.analysis.kinds import KINDS
from fogward.domain.errors import FogwardError
from fogward.hub.learning import verdicts
from fogward.hub.learning.jobs import Job, Result
from fogward.lab.updates.attempts import Attempt
from fogward.lab.updates.subjects import Case, Learner
from fogward.models import packages


def work(job: Job) -> Result:
    kind = job.kind
    current = packages.unpack(job.current, kind, "in force") if job.current else KINDS[kind].shipped
    attempt = Attempt(current, Path(job.folder), Path(job.datasets) if job.datasets else None)
    cases: dict[verdicts.Part, list[Case]] = {"teaches": [], "judges": []}
    if isinstance(learner := attempt.subject, Learner):
        sites = {name: Path(folder) for name, folder in job.sites.items()}
        for part, labelled in verdicts.gather(sites, kind).items():
            for site, patient, verdict, clip in labelled:
                if case := learner.case(patient, verdict, clip):
                    cases[part].append(case._replace(by=f"{verdict.by} at {site}"))
    if job.offered:
        offered = packages.unpack(job.offered, kind, "that was offered")
        return Result(attempt.offer(offered, cases["judges"]))
    files, trial = attempt.learn(cases["teaches"], cases["judges"])
    return Result(trial, files)


def main() -> None:
    if sys.platform != "win32":
        os.nice(10)
    job = msgpack.decode(sys.stdin.buffer.read(), type=Job)
    try:
        with redirect_stdout(sys.stderr), threadpool_limits(1):
            result = work(job)
    except FogwardError as error:
        result = Result(f"{str(error)[:1].upper()}{str(error)[1:]}.")
    sys.stdout.buffer.write(msgpack.encode(result))


if __name__ == "__main__":
    main()
