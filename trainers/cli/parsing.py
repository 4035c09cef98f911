"""Reads a command's options into its dataclass."""

from collections.abc import Sequence
from typing import TypeVar

import tyro

Options = TypeVar("Options")


def parse(options: type[Options], command: str, arguments: Sequence[str]) -> Options:
    return tyro.cli(options, prog=f"robust-nav {command}", args=arguments)
