"""What the terminal shows during a run and after it."""

import contextlib
import shlex
from collections.abc import Iterator, Mapping

from rich import progress
from rich.console import Console

from trainers.evolve import Progress
from trainers.training import Run


@contextlib.contextmanager
def progress_bar(unit: str) -> Iterator[Progress]:
    """A bar that appears with the first report, so that an early error stands alone."""
    console = Console(stderr=True)
    bar = progress.Progress(
        progress.TextColumn(unit),
        progress.MofNCompleteColumn(),
        progress.BarColumn(bar_width=20),
        progress.TimeRemainingColumn(elapsed_when_finished=True),
        progress.TextColumn("{task.description}"),
        console=console,
        refresh_per_second=4,
    )
    task = bar.add_task("")

    def report(done: int, total: int, metrics: Mapping[str, float]) -> None:
        best = [
            f"{tag[:-5]} {value:,.2f}" for tag, value in metrics.items() if tag.endswith("/best")
        ]
        bar.update(task, completed=done, total=total, description="  ".join(best))
        bar.start()

    try:
        yield report
    finally:
        if bar.live.is_started:
            bar.stop()


def print_result(run: Run) -> None:
    scores = (
        f"{name.replace('_', ' ')} {value:.3f}" for name, value in run.champion.held_out.items()
    )
    folder = shlex.quote(str(run.folder))
    print(f"Champion's held-out score: {', '.join(scores)}")
    print(f"  Read it:    robust-nav show {folder}")
    print(f"  Its curves: tensorboard --logdir {folder}")
