"""A job brings one run to its end, from wherever it stands, and then measures its champion.

Doing a job twice is harmless, so any executor may retry it.
"""

import json
import socket
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple

import msgspec

from trainers.imports import import_module
from trainers.runs.config import RunConfig
from trainers.runs.folder import RunFolder
from trainers.runs.lock import holding_lock
from trainers.training import Run, resume, start

SHARE_THE_FOLDER = "every worker must have that folder at the same path, as on a network drive"

_SECONDS_FOR_A_LOCK = 300  # a lost worker may hold it until the file server gives up on it
_SECONDS_BETWEEN_LOOKS = 0.5


@dataclass(frozen=True)
class Job:
    name: str  # of its folder
    config: RunConfig
    measure: Callable[[Run, int], Any]  # of the finished run and a thread count; it must pickle


class Outcome(NamedTuple):
    status: Literal["trained", "resumed", "skipped", "failed"]
    measured: Any = None
    error: str = ""


def do_job(
    job: Job, folder: Path, flag: Path, threads: int, modules: Sequence[str] = ()
) -> Outcome:
    """Work only while the file `flag` exists: Dask has no other way to stop a running task."""
    try:
        if not flag.exists():
            raise ValueError(
                f"a worker on {socket.gethostname()} cannot see {flag.parent}: {SHARE_THE_FOLDER}"
            )
        for module in modules:
            import_module(module)
        folder.mkdir(parents=True, exist_ok=True)
        with holding_lock(
            folder / ".job.lock", f"another worker has {folder}", _SECONDS_FOR_A_LOCK
        ):
            check_folder(job, folder)
            run_folder, watch = RunFolder(folder), _watcher(flag)
            if not run_folder.holds_run():
                run = start(job.config, run_folder, threads=threads, progress=watch)
                return Outcome("trained", job.measure(run, threads))
            run = resume(folder, threads=threads, progress=watch)
            status: Any = "resumed" if run.generations_run else "skipped"
            return Outcome(status, job.measure(run, threads))
    except Exception as error:  # as text, since not every error survives the trip home
        return failure(error)


def failure(error: BaseException) -> Outcome:
    expected = isinstance(error, ValueError | OSError)
    return Outcome("failed", error=str(error) if expected else f"{type(error).__name__}: {error}")


def check_folder(job: Job, folder: Path) -> None:
    """Raise if the folder holds some other run. A damaged one fails later, and alone."""
    try:
        found = _flatten(RunConfig.load(RunFolder(folder).config))
    except ValueError:
        return
    wanted = _flatten(job.config)
    for name in {**wanted, **found}:
        if (old := found.get(name)) != (new := wanted.get(name)):
            detail = (
                "" if isinstance(old, dict) or isinstance(new, dict) else f" ({old}, not {new})"
            )
            raise ValueError(
                f"{folder} holds a run that differs in {name}{detail}: "
                "choose another output folder, or delete that run"
            )


def _flatten(config: RunConfig) -> dict[str, Any]:
    fields: dict[str, Any] = json.loads(json.dumps(msgspec.structs.asdict(config)))
    settings = fields.pop("settings") | fields.pop("env_settings")
    return {**fields, **settings}


def _watcher(flag: Path) -> Callable[..., None]:
    looked_at = time.monotonic()

    def watch(*_: object) -> None:
        nonlocal looked_at
        if time.monotonic() - looked_at >= _SECONDS_BETWEEN_LOOKS:
            if not flag.exists():
                raise ValueError("the experiment was stopped")
            looked_at = time.monotonic()

    return watch
