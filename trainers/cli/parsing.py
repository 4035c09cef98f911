"""Reads a command's options into its dataclass."""

import contextlib
import io
import re
from collections.abc import Sequence
from typing import TypeVar

import tyro

Options = TypeVar("Options")

_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_ROW = re.compile(r"^│(.*)│$", re.MULTILINE)


def parse(options: type[Options], command: str, arguments: Sequence[str]) -> Options:
    """Bad arguments raise a `ValueError` of one line, where tyro would draw a box and exit."""
    program, box = f"robust-nav {command}", io.StringIO()
    try:
        with contextlib.redirect_stderr(box):
            return tyro.cli(options, prog=program, args=arguments)
    except SystemExit as stop:
        if not stop.code:  # after --help
            raise
        raise ValueError(f"{_gist(box.getvalue())} See `{program} --help`.") from None


def _gist(box: str) -> str:
    """The box's first paragraph, and its best guess at a misspelt option."""
    text = " ".join(" ".join(_ROW.findall(_COLOUR.sub("", box)) or [box]).split())
    text = re.sub(r"no type matching .*>: ", "", text)  # of a union's many errors, the last
    guess = re.search(r"Perhaps you meant: (-[\w-]+)", text)
    return text.split(" ─")[0].rstrip(".") + (f". Did you mean {guess[1]}?" if guess else ".")
