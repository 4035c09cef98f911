"""Runs a paper's experiment over several seeds, and writes what came of it."""

import io
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from matplotlib.figure import Figure
from rich.console import Console, RenderableType
from rich.text import Text

from gym_robust_nav.board import Board
from gym_robust_nav.robustness.style import figure_pixels, paper_style, save_figure
from gym_robust_nav.settings import unknown_name, whole_number
from trainers.evolve import Progress
from trainers.experiments import gnp_paper, gp_paper
from trainers.experiments.claims import Verdict, describe
from trainers.experiments.experiment import Compute, replace_table, run_jobs
from trainers.experiments.findings import Findings, Row
from trainers.experiments.jobs import Job

Seeds = Sequence[dict[Any, Any]]  # for each seed, what was measured of each of its runs


class Paper(Protocol):
    EPISODES: int

    def jobs(self, seed: int, preset: str, episodes: int, **options: Any) -> dict[Any, Job]: ...
    def rows(self, measured: dict[Any, Any]) -> list[Row]: ...
    def tables(self, seeds: Seeds) -> list[RenderableType]: ...
    def claims(self, seeds: Seeds) -> list[Verdict]: ...
    def figures(self, seeds: Seeds) -> dict[str, Figure]: ...


PAPERS: dict[str, Paper] = {"gp": gp_paper, "gnp": gnp_paper}


@dataclass(frozen=True)
class Design:
    """The defaults are the full experiment."""

    preset: str = "paper"
    """The recipe that trains the controllers: paper or robust."""
    seeds: int = 10
    """How many times everything is repeated."""
    first_seed: int = 0
    """The seeds count up from this one."""
    generations: int | None = None
    """By default, the preset's."""
    episodes: int | None = None
    """Test episodes for each point. By default 2,000 for gp, and 200 for gnp."""

    def __post_init__(self) -> None:
        whole_number("seeds", self.seeds, 1, 1_000)
        if self.episodes is not None:
            whole_number("episodes", self.episodes, 1, 1_000_000)


def reproduce(
    algorithm: str,
    out: str | os.PathLike[str] | None = None,
    design: Design | None = None,
    compute: Compute | None = None,
    progress: Progress | None = None,
) -> Findings:
    """Comparisons are paired by seed, so a seed with a failed run is left out whole."""
    if algorithm not in PAPERS:
        raise ValueError(unknown_name("paper", algorithm, list(PAPERS)))
    paper, design = PAPERS[algorithm], design or Design()
    folder = Path("runs", f"reproduce-{algorithm}-{design.preset}") if out is None else Path(out)
    options = {} if design.generations is None else {"generations": design.generations}
    episodes = design.episodes or paper.EPISODES
    chosen = range(design.first_seed, design.first_seed + design.seeds)
    plan = [paper.jobs(seed, design.preset, episodes, **options) for seed in chosen]
    jobs = [job for runs in plan for job in runs.values()]
    kind = f"reproduction of {algorithm}"
    outcomes = run_jobs(kind, jobs, folder, compute or Compute(), progress)

    whole = {
        seed: {key: outcomes[job.name].measured for key, job in runs.items()}
        for seed, runs in enumerate(plan, design.first_seed)
        if all(outcomes[job.name].status != "failed" for job in runs.values())
    }
    if not whole:
        return Findings(folder, outcomes, [], [])
    seeds = list(whole.values())
    rows = [{"seed": seed, **row} for seed in whole for row in paper.rows(whole[seed])]
    verdicts = paper.claims(seeds)
    heading = Text(
        f"{algorithm}, preset {design.preset}: seeds {len(seeds)}, generations "
        f"{jobs[0].config.settings['generations']:,}, episodes {episodes:,}"
    )
    findings = Findings(folder, outcomes, rows, [heading, *paper.tables(seeds), describe(verdicts)])
    replace_table(folder / "results.csv", rows)
    replace_table(folder / "claims.csv", (verdict._asdict() for verdict in verdicts))
    findings.show(Console(file=(text := io.StringIO()), width=100, color_system=None))
    (folder / "summary.txt").write_text(text.getvalue(), "utf-8")
    with paper_style(), Board(folder / "tensorboard") as board:
        board.text("summary", text.getvalue(), 0)
        for name, figure in paper.figures(seeds).items():
            save_figure(figure, folder / name)
            board.image(name, figure_pixels(figure), 0)
    return findings
