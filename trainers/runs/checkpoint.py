"""A checkpoint: the last scored population, best first. It is all that a run needs to go on."""

import io
import zipfile
import zlib
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from gym_robust_nav.jit import Array
from trainers.runs.files import check_version, reading, write_whole

VERSION = 1


class Checkpoint(NamedTuple):
    generations: int  # how many have been scored
    ranked: Array

    @classmethod
    def load(cls, path: Path) -> Self:
        with reading(path):
            try:
                with path.open("rb") as file, np.lib.npyio.NpzFile(file) as stored:
                    check_version(stored["version"].tolist(), VERSION)
                    generations, ranked = stored["generations"].tolist(), stored["ranked"]
            except (
                zipfile.BadZipFile,
                zlib.error,
                EOFError,
                KeyError,
                OSError,
                RuntimeError,
                MemoryError,
            ) as error:
                raise ValueError(f"it is cut off or damaged ({error})") from None
            if not isinstance(generations, int) or generations < 0:
                raise ValueError(f"it counts {generations!r} generations")
            return cls(generations, ranked)

    def save(self, path: Path) -> None:
        data = io.BytesIO()
        np.savez(data, version=VERSION, generations=self.generations, ranked=self.ranked)
        write_whole(path, data.getvalue())
