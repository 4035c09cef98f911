"""What the terminal shows during a run and after it."""

import contextlib
import shlex
from collections.abc import Iterator, Mapping

from rich import progress
from rich.console import Console

from gym_robust_nav._native.compiler import on_compile
from trainers.evolve import Progress
from trainers.imports import command
from trainers.training import Run

_COMPILING = "compiling: 5 to 15 seconds, the first time only"


@contextlib.contextmanager
def progress_bar(unit: str) -> Iterator[Progress]:
    """A bar that leaves no trace before the first report, so that an early error stands alone."""
    console = Console(stderr=True)
    bar = progress.Progress(
        progress.TextColumn(unit),
        progress.MofNCompleteColumn(),
        progress.BarColumn(bar_width=12),
        progress.TimeRemainingColumn(elapsed_when_finished=True),
        progress.TextColumn("{task.description}"),
        console=console,
        refresh_per_second=4,
        transient=True,
    )
    task = bar.add_task("starting", total=None)

    def report(done: int, total: int, metrics: Mapping[str, float]) -> None:
        shown = "/best" if any(tag.endswith("/best") for tag in metrics) else "/mean"
        best = (
            f"{tag.removesuffix(shown).replace('_', ' ')} {_short(value)}"
            for tag, value in metrics.items()
            if tag.endswith(shown)
        )
        bar.update(task, completed=done, total=total, description="  ".join(best))
        bar.live.transient = False

    compiling = on_compile(lambda: bar.update(task, description=_COMPILING, refresh=True))
    try:
        with bar.live, compiling:
            yield report
    finally:
        if not (console.is_interactive or bar.live.transient):
            console.line()  # in a log, rich leaves the bar's line unended


def _short(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1_000 else f"{value:.2f}"


def print_result(run: Run) -> None:
    folder = shlex.quote(str(run.folder))
    print(f"Champion's held-out score: {run.champion.describe_scores()}")
    print(f"  Its curves: tensorboard --logdir {folder}")
    print(f"  Read it:    {command('show', run.folder)}")
    print(f"  Test it:    {command('evaluate', run.folder)}")
    print(f"  Break it:   {command('stress', run.folder)}")
