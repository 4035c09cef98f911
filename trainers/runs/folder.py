"""A run's folder, which one process at a time may write to."""

import contextlib
import csv
import io
import itertools
import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from gym_robust_nav.files import write_whole
from trainers.runs.checkpoint import Checkpoint
from trainers.runs.config import RunConfig
from trainers.runs.lock import holding_lock

CHAMPION = "champion.json"


class RunFolder:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)
        self.config = self.path / "config.json"
        self.metrics = self.path / "metrics.csv"
        self.champion = self.path / CHAMPION
        self.checkpoint = self.path / "checkpoint.npz"
        self._lock = self.path / ".lock"
        self._rows = io.StringIO()  # It holds the metrics since the last checkpoint.
        self._columns: list[str] = []

    def holds_run(self) -> bool:
        return self.config.exists()

    def check_unused(self) -> None:
        if self.holds_run():
            raise ValueError(
                f"{self.path} already holds a run: resume it, or train into another folder"
            )
        if self.path.is_file():
            raise ValueError(f"{self.path} is a file, not a folder")
        for file in self.metrics, self.champion, self.checkpoint:
            if file.exists():
                raise ValueError(f"training would overwrite {file}: choose another folder")

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        self.path.mkdir(parents=True, exist_ok=True)
        with holding_lock(self._lock, f"another process is training in {self.path}"):
            yield

    def create(self, config: RunConfig) -> None:
        self.check_unused()
        config.save(self.config)

    def load_checkpoint(self) -> Checkpoint:
        """A run that was stopped before it saved anything has a checkpoint of no generations."""
        if not (self.checkpoint.exists() or self.metrics.exists()):
            return Checkpoint(0, {})
        return Checkpoint.load(self.checkpoint)

    def rewind(self, checkpoint: Checkpoint) -> None:
        """Forget the metrics of generations that came after a checkpoint."""
        if not checkpoint.generations:
            checkpoint.save(self.checkpoint)
            write_whole(self.metrics, b"")
            return
        lines = self.metrics.read_bytes().splitlines(keepends=True)[: 1 + checkpoint.generations]
        if len(lines) <= checkpoint.generations or not lines[-1].endswith(b"\n"):
            raise ValueError(f"{self.metrics} has fewer generations than the checkpoint")
        self._columns = next(csv.reader([lines[0].decode()]))[1:]
        write_whole(self.metrics, b"".join(lines))

    def record(self, generation: int, metrics: Mapping[str, float]) -> None:
        writer = csv.writer(self._rows, lineterminator="\n")
        if generation == 0:
            self._columns = list(metrics)
            writer.writerow(["generation", *metrics])
        if set(metrics) != set(self._columns):
            raise ValueError(f"each generation must have the metrics {self._columns}")
        writer.writerow([generation, *(float(metrics[name]) for name in self._columns)])

    def save(self, checkpoint: Checkpoint) -> None:
        """The metrics go first, so that they always reach as far as the checkpoint."""
        rows, self._rows = self._rows.getvalue(), io.StringIO()
        with self.metrics.open("ab") as file:
            file.write(rows.encode())
            file.flush()
            os.fsync(file.fileno())
        checkpoint.save(self.checkpoint)


def claim_path(stem: Path) -> Path:
    """Make the folder `stem` or, if that exists, the first of `stem-2`, `stem-3` and so on."""
    stem.parent.mkdir(parents=True, exist_ok=True)
    path, numbers = stem, itertools.count(2)
    while True:
        try:
            path.mkdir()
        except FileExistsError:
            path = stem.with_name(f"{stem.name}-{next(numbers)}")
        else:
            return path
