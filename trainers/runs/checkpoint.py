"""A checkpoint: the last scored population, best first. It is all that a run needs to go on."""

import io
import zipfile
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from numpy.lib.format import read_array

from gym_robust_nav._native import Array
from gym_robust_nav.files import write_whole
from trainers.runs.files import MAX_BYTES, check_version, reading

VERSION = 1


class Checkpoint(NamedTuple):
    generations: int  # how many have been scored
    ranked: Array

    @classmethod
    def load(cls, path: Path) -> Self:
        with reading(path):
            stored = _read_arrays(path)
            check_version(stored["version"].tolist() if "version" in stored else None, VERSION)
            if stored.keys() != {"version", "generations", "ranked"}:
                raise ValueError("it is not a checkpoint")
            generations = stored["generations"].tolist()
            if type(generations) is not int or generations < 0:
                raise ValueError("its count of generations is not a whole number, 0 or more")
            return cls(generations, stored["ranked"])

    def save(self, path: Path) -> None:
        data = io.BytesIO()
        np.savez(data, version=VERSION, generations=self.generations, ranked=self.ranked)
        write_whole(path, data.getvalue())


def _read_arrays(path: Path) -> dict[str, Array]:
    """Each member is read whole, so that its checksum is tested before its header is believed."""
    with path.open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                if sum(member.file_size for member in archive.filelist) > MAX_BYTES:
                    raise ValueError(f"it unpacks to more than {MAX_BYTES >> 20} MB")
                return {
                    name.removesuffix(".npy"): read_array(io.BytesIO(archive.read(name)))
                    for name in archive.namelist()
                }
        except Exception as error:  # the readers have a dozen types of error between them
            raise ValueError(f"it is cut off or damaged ({error!s:.100})") from None
