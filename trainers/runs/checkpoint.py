"""A checkpoint: a trainer's state after some generations, as named arrays and JSON data."""

import io
import json
import zipfile
from pathlib import Path
from typing import Any, NamedTuple, Self

import msgspec
import numpy as np
from numpy.lib.format import read_array

from gym_robust_nav._native import Array
from gym_robust_nav.files import check_version, write_whole
from trainers.runs.files import MAX_BYTES, reading

VERSION = 2
_ARRAY = "state/"  # The name of each of the state's arrays begins with this.


class Checkpoint(NamedTuple):
    generations: int  # So many have been done.
    state: dict[str, Any]
    steps: int | None = None  # Those generations simulated so many. Version 1 does not say.

    @classmethod
    def load(cls, path: Path) -> Self:
        with reading(path):
            stored = _read_arrays(path)
            check_version(version := stored.pop("version", np.array(None)).tolist(), VERSION)
            if version == 1:  # It held only a ranked population.
                stored = {k.replace("ranked", _ARRAY + "ranked"): v for k, v in stored.items()}
                stored["json"] = np.array("{}")
            steps = msgspec.convert(stored.pop("steps", np.array(None)).tolist(), int | None)
            if {name for name in stored if not name.startswith(_ARRAY)} != {"generations", "json"}:
                raise ValueError("it is not a checkpoint")
            generations, text = stored.pop("generations").tolist(), str(stored.pop("json")[()])
            if type(generations) is not int or generations < 0:
                raise ValueError("its count of generations is not a whole number, 0 or more")
            arrays = {name.removeprefix(_ARRAY): array[()] for name, array in stored.items()}
            state = msgspec.convert(json.loads(text), dict[str, Any]) | arrays
            return cls(generations, state, steps)

    def save(self, path: Path) -> None:
        members: dict[str, Any] = {"version": VERSION, "generations": self.generations}
        members |= {} if self.steps is None else {"steps": self.steps}
        data = {}
        for name, value in self.state.items():
            if isinstance(value, np.ndarray | np.generic) and not value.dtype.hasobject:
                members[_ARRAY + name] = value
            else:
                data[name] = value
        try:
            np.savez(file := io.BytesIO(), json=json.dumps(data), **members)
        except TypeError as error:
            raise ValueError(f"a trainer's state must be arrays or JSON data: {error}") from None
        if file.tell() > MAX_BYTES:
            raise ValueError(f"{path} would be larger than {MAX_BYTES >> 20} MB")
        write_whole(path, file.getvalue())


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
