"""The one way that many runs are done: into one folder, here or on a cluster."""

import contextlib
import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import CancelledError, Executor, Future, as_completed
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gym_robust_nav.robustness.report.files import write_table
from gym_robust_nav.settings import whole_number
from gym_robust_nav.threads import MAX_THREADS, available_cores
from trainers.evolve import Progress
from trainers.experiments.cluster import dask_workers
from trainers.experiments.jobs import Job, Outcome, check_folder, do_job, failure
from trainers.experiments.local import LocalWorkers
from trainers.imports import imported
from trainers.runs.lock import holding_lock

MAX_RUNS = 10_000
_MARK = ".experiment"  # says what the folder is for, and so whose files may be replaced


@dataclass(frozen=True)
class Compute:
    """Where the runs are done. None of it changes a result."""

    workers: int | None = None
    """How many local processes train at once. By default, enough to fill the cores."""
    threads: int = 1
    """For each run."""
    scheduler: str | None = None
    """The address of a Dask scheduler. Its workers must see the output folder at the same path."""

    def __post_init__(self) -> None:
        whole_number("threads", self.threads, 1, MAX_THREADS)
        if self.workers is not None:
            whole_number("workers", self.workers, 1, 1_024)
            if self.scheduler is not None:
                raise ValueError("workers counts local processes: a scheduler has its own")


def run_jobs(
    kind: str, jobs: Sequence[Job], out: Path, compute: Compute, progress: Progress | None = None
) -> dict[str, Outcome]:
    """Each job's outcome by its name. `out` is new, or from an experiment of the same kind."""
    report = progress or (lambda *_: None)
    out = out.absolute()
    with _claimed(out, kind) as flag:
        for job in jobs:
            check_folder(job, out / "runs" / job.name)
        with _executor(compute, flag) as executor:
            shared = flag, compute.threads, tuple(imported)
            futures = {
                job.name: executor.submit(do_job, job, out / "runs" / job.name, *shared)
                for job in jobs
            }
            report(0, len(jobs), {})
            for done, _ in enumerate(as_completed(futures.values()), 1):
                report(done, len(jobs), {})
            return {name: _outcome(future) for name, future in futures.items()}


def replace_table(path: Path, rows: Iterable[Mapping[str, Any]]) -> None:
    """Tables are made again from the runs each time."""
    path.unlink(missing_ok=True)
    write_table(path, rows)


@contextlib.contextmanager
def _claimed(out: Path, kind: str) -> Iterator[Path]:
    """Yields a file of a new name, which exists for as long as this experiment goes on."""
    mark = out / _MARK
    if not out.exists() or (out.is_dir() and not any(out.iterdir())):
        out.mkdir(parents=True, exist_ok=True)
        mark.write_text(kind, "utf-8")
    if not mark.is_file() or mark.read_text("utf-8") != kind:
        raise ValueError(f"{out} holds something other than a {kind}: choose another output folder")
    with holding_lock(out / ".lock", f"another {kind} is running in {out}"):
        for stale in out.glob(".running-*"):
            stale.unlink()
        flag = out / f".running-{uuid.uuid4().hex}"
        flag.touch()
        try:
            yield flag
        except KeyboardInterrupt as interruption:
            interruption.add_note("To go on, give the same command again.")
            raise
        finally:
            flag.unlink(missing_ok=True)


def _executor(compute: Compute, flag: Path) -> contextlib.AbstractContextManager[Executor]:
    if compute.scheduler is not None:
        return dask_workers(compute.scheduler, flag)
    return LocalWorkers(compute.workers or max(1, available_cores() // compute.threads))


def _outcome(future: Future[Outcome]) -> Outcome:
    try:
        return future.result()
    except CancelledError:
        return failure(OSError("the scheduler dropped it, or was lost"))
    except Exception as error:  # its workers kept dying
        return failure(error)
