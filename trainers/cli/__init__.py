"""The `robust-nav` command. Each subcommand is a module with a `main(arguments)`."""

import importlib
import os
import sys
from collections.abc import Sequence

COMMANDS = {
    "train": "Evolve a controller with GP or GNP-SARSA.",
    "resume": "Continue a run from its checkpoint.",
    "show": "Print a controller, as text or as Graphviz.",
    "evaluate": "Measure how robust one or more policies are.",
    "replay": "Turn an episode of a report into a GIF.",
    "reproduce": "Draw a paper's figures, beside its claims.",
    "sweep": "Train a grid of settings and seeds.",
    "map": "Draw a map as the environments read it.",
    "play": "Drive a robot with the keyboard.",
}


def main(argv: Sequence[str] | None = None) -> int:
    name, *arguments = (sys.argv[1:] if argv is None else argv) or ["--help"]
    if name in ("-h", "--help"):
        print(_overview())
        return 0
    try:
        if name not in COMMANDS:
            raise ValueError(f"unknown command {name!r}: choose from {', '.join(COMMANDS)}")
        # Imported late, so that a command loads only what it uses.
        importlib.import_module(f"trainers.cli.{name}").main(arguments)
        sys.stdout.flush()
    except BrokenPipeError:  # as in `robust-nav show RUN | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (ValueError, OSError, MemoryError) as error:
        _complain(str(error) or "out of memory", error)
        return 2
    except KeyboardInterrupt as interruption:
        _complain("stopped.", interruption)
        return 130
    return 0


def _complain(message: str, error: BaseException) -> None:
    """One line, whatever a file's name or content has put into the message."""
    if notes := getattr(error, "__notes__", []):
        message = " ".join([message.rstrip(".") + ".", *notes])
    line = "".join(c if c.isprintable() else repr(c)[1:-1] for c in message)
    print(f"robust-nav: {line}", file=sys.stderr)


def _overview() -> str:
    rows = "".join(f"  {name:<10} {summary}\n" for name, summary in COMMANDS.items())
    return (
        "usage: robust-nav COMMAND [OPTIONS]\n\n"
        "Train and test robot controllers that survive a changed world or a broken sensor.\n\n"
        f"{rows}\nRun `robust-nav COMMAND --help` for a command's options."
    )
