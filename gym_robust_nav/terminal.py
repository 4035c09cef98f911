"""Prints on terminals and into pipes whose encoding lacks some characters."""

import contextlib
import io
import sys
from collections.abc import Iterator

_ESCAPE = "backslashreplace"  # as Python does on stderr


@contextlib.contextmanager
def escaping_stdout() -> Iterator[None]:
    """Within this, stdout escapes the characters that it cannot encode, and does not raise."""
    stream = sys.stdout
    if not isinstance(stream, io.TextIOWrapper):  # a notebook's stream takes any character
        yield
        return
    before = stream.errors
    stream.reconfigure(errors=_ESCAPE)
    try:
        yield
    finally:
        stream.reconfigure(errors=before)


def printable(text: str) -> str:
    """The text, with escapes for the characters that stdout cannot encode."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    return text.encode(encoding, _ESCAPE).decode(encoding)
