"""Things that go wrong inside workers, which import them from here."""

import os
import time

import psutil

from trainers import evolve
from trainers.runs.folder import RunFolder


def held_out(run, threads):
    return run.champion.held_out


def die_once(marker, run, threads):
    if not marker.exists():
        die(marker)
    return held_out(run, threads)


def die_always(run, threads):
    os._exit(1)


def die(marker):
    marker.touch()
    psutil.Process().kill()
    time.sleep(60)


def raise_an_error(run, threads):
    raise KeyError("[bold]odd")


def die_in_mid_run(marker, name, generation):
    """The worker that first trains this run is killed with its locks held."""
    record = RunFolder.record

    def record_or_die(folder, now, metrics):
        if (folder.path.name, now) == (name, generation) and not marker.exists():
            die(marker)
        record(folder, now, metrics)

    RunFolder.record = record_or_die
    evolve._SECONDS_BETWEEN_CHECKPOINTS = -1
