"""The one TensorBoard writer, for training and for evaluation."""

import io
import os
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.plugins.hparams import summary_v2 as hparams
from tensorboard.plugins.text.summary_v2 import text_pb
from tensorboard.summary.writer.record_writer import RecordWriter

from gym_robust_nav._native import Array

_STEM = "events.out.tfevents"


class Board:
    """Writes events into a folder. TensorBoard forgets earlier ones from `first_step` on."""

    def __init__(self, folder: str | os.PathLike[str], first_step: int = 0) -> None:
        # TensorBoard reads files in the order of their names. Its own writer's names sort by
        # process within a second, and its thread hides a full disk.
        self._folder = folder = Path(folder).absolute()
        folder.mkdir(parents=True, exist_ok=True)
        stamps = (file.suffix[1:] for file in folder.glob(f"{_STEM}.*"))
        stamp = max([int(time.time()), *(int(each) + 1 for each in stamps if each.isdecimal())])
        self._writer = RecordWriter((folder / f"{_STEM}.{stamp}").open("xb"))
        self._add(0, file_version="brain.Event:2")
        self._add(first_step, session_log=SessionLog(status=SessionLog.START))

    def scalars(self, values: Mapping[str, float], step: int) -> None:
        entries = [Summary.Value(tag=tag, simple_value=value) for tag, value in values.items()]
        self._add(step, summary=Summary(value=entries))

    def text(self, tag: str, text: str, step: int) -> None:
        """Shown as it is: indenting makes it a code block, which Markdown leaves alone."""
        block = "\n".join("    " + line for line in text.splitlines())
        self._add(step, summary=text_pb(tag, block))

    def image(self, tag: str, pixels: Array, step: int) -> None:
        """An RGB picture [y, x, 3]. A palette keeps it small: the writer's checksum is slow."""
        from PIL import Image

        png = io.BytesIO()
        Image.fromarray(pixels).quantize(method=Image.Quantize.FASTOCTREE).save(png, "PNG")
        height, width, _ = pixels.shape
        image = Summary.Image(height=height, width=width, encoded_image_string=png.getvalue())
        self._add(step, summary=Summary(value=[Summary.Value(tag=tag, image=image)]))

    def settings(self, values: Mapping[str, Any]) -> None:
        """A row of the HParams tab."""
        name = f"{self._folder.name} in {self._folder.parent}"  # rows with one name would merge
        name = name.encode(errors="replace").decode()
        simple = {
            key: value if isinstance(value, bool | int | float) else str(value)[:200]
            for key, value in values.items()
            if value is not None  # TensorBoard sorts a gap among numbers, but not a word
        }
        self._add(0, summary=hparams.hparams_pb(simple, trial_id=name))

    def flush(self) -> None:
        self._writer.flush()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._writer.close()

    def _add(self, step: int, **content: Any) -> None:
        self._writer.write(Event(wall_time=time.time(), step=step, **content).SerializeToString())
