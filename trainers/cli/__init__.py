"""The `robust-nav` command. Each subcommand is a module with a `main(arguments)`."""

import argparse
import atexit
import gc
import importlib
import os
import sys
from collections.abc import Sequence

from gym_robust_nav.terminal import escaping_stdout
from trainers.cli.stopping import INTERRUPTED, complain, exit_at_once_on_ctrl_c
from trainers.imports import import_module

COMMANDS = {
    "train": "Train a controller with GP, GNP-SARSA, CMA-ES, PPO or your own trainer.",
    "resume": "Continue a run from its checkpoint.",
    "show": "Print a controller, as text or as Graphviz.",
    "export": "Write a controller as C or as ONNX, for a robot.",
    "evaluate": "Measure how robust one or more policies are.",
    "stress": "Find the smallest faults and changes of the world that break a policy.",
    "replay": "Turn an episode of a report into a GIF.",
    "reproduce": "Draw a paper's figures, beside its claims.",
    "sweep": "Train a grid of settings and seeds.",
    "map": "Draw a map as the environments read it.",
    "play": "Drive a robot with the keyboard.",
}


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser("robust-nav", add_help=False, allow_abbrev=False)
    parser.add_argument("--import", action="append", default=[], dest="modules", metavar="MODULE")
    imports, rest = parser.parse_known_args(argv)
    name, *arguments = rest or ["--help"]
    if argv is None:  # the process is ours
        gc.set_threshold(100_000)  # combing numba's objects for garbage took a fifth of start-up
        atexit.register(gc.freeze)
        if name in ("train", "resume"):
            exit_at_once_on_ctrl_c()
    if name in ("-h", "--help"):
        print(_overview())
        return 0
    try:
        if name not in COMMANDS:
            raise ValueError(f"unknown command {name!r}: choose from {', '.join(COMMANDS)}")
        for module in imports.modules:
            import_module(module)
        # Imported late, so that a command loads only what it uses.
        with escaping_stdout():
            importlib.import_module(f"trainers.cli.{name}").main(arguments)
        sys.stdout.flush()
    except BrokenPipeError:  # as in `robust-nav show RUN | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (ValueError, OSError, MemoryError) as error:
        complain(str(error) or "out of memory", getattr(error, "__notes__", []), sys.stderr)
        return 2
    except KeyboardInterrupt as interruption:
        complain("stopped.", getattr(interruption, "__notes__", []), sys.stderr)
        return INTERRUPTED
    return 0


def _overview() -> str:
    rows = "".join(f"  {name:<10} {summary}\n" for name, summary in COMMANDS.items())
    return (
        "usage: robust-nav [--import MODULE] COMMAND [OPTIONS]\n\n"
        "Train and test robot controllers that survive a changed world or a broken sensor.\n\n"
        f"{rows}\n--import loads a module or a .py file that registers your own tasks, faults or "
        "trainers.\nRun `robust-nav COMMAND --help` for a command's options."
    )
