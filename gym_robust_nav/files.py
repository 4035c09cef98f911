"""Writes files whole or not at all, and checks the versions of their formats."""

import os
import uuid
from pathlib import Path


def write_whole(path: Path, data: bytes) -> None:
    """A crash or a full disk leaves any old file as it was."""
    draft = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with draft.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        draft.unlink(missing_ok=True)


def check_version(found: object, newest: int) -> None:
    if isinstance(found, bool) or not isinstance(found, int | float) or found % 1 or found < 1:
        raise ValueError(f"its format has no known version: {found!r:.20}")
    if found > newest:
        raise ValueError(
            f"its format is version {found}, and this release reads up to {newest}: "
            "upgrade gym-robust-nav"
        )
