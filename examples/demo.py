"""Train both papers' controllers under runs/, and draw how robust GP's programs are.

These runs are shortened. `robust-nav reproduce gp` and `reproduce gnp` are the full experiments.
"""

import shlex
from pathlib import Path

from rich.console import Console

from gym_robust_nav.robustness.style import paper_style
from trainers.cli.progress import progress_bar
from trainers.experiments import gp_paper
from trainers.experiments.experiment import Compute, run_jobs
from trainers.experiments.findings import Findings, table
from trainers.experiments.jobs import Job
from trainers.experiments.measures import suite_scores
from trainers.runs.config import RunConfig
from trainers.runs.folder import claim_path
from trainers.training import Run

SEEDS = 4  # a single GP run can stall
GP_GENERATIONS, GNP_GENERATIONS = 100, 400


def accident_test(run: Run, threads: int) -> dict[str, float]:
    return suite_scores(run.champion, "dead-sensors", 50, threads)


def main() -> None:
    out, console = claim_path(Path("runs", "demo")), Console()
    config = RunConfig.create("gnp", "paper", None, {"generations": GNP_GENERATIONS})
    gnp = Job("gnp-sarsa", config, accident_test)
    episodes, shortened = {gp_paper.DISTURBANCE: 500}, {"generations": GP_GENERATIONS}
    gp = [
        {n: gp_paper.job(seed, "paper", n, episodes, shortened) for n in (1, 20)}
        for seed in range(SEEDS)
    ]
    print(f"Training short runs of both papers into {out}. It takes under a minute.")
    print(f"To watch: tensorboard --logdir {shlex.quote(str(out))}\n", flush=True)

    # Two processes, with GNP's long run first: each then compiles only its own task's kernels.
    jobs = [gnp, *(job for pair in gp for job in pair.values())]
    with progress_bar("run") as progress:
        outcomes = run_jobs("demo", jobs, out, Compute(workers=2), progress)
    if (findings := Findings(out, outcomes, [], [])).failures:
        findings.show()
        raise SystemExit(1)

    seeds = [{n: outcomes[job.name].measured for n, job in pair.items()} for pair in gp]
    with paper_style():
        gp_paper.disturbance_figure(seeds).savefig(out / "robustness.png", dpi=200)
    scores = dict(outcomes[gnp.name].measured)
    healthy, worst = scores.pop("healthy"), min(scores, key=scores.__getitem__)
    rows = [["healthy", f"{healthy:.2f}"], [f"{worst} (the worst)", f"{scores[worst]:.2f}"]]
    console.print("", gp_paper.disturbance_table(seeds), "")
    console.print(table("GNP-SARSA: following walls, in one run", ["", "reward a step"], rows))
    print(f"\nThe curves: {out / 'robustness.png'}")
    print(f"The training: tensorboard --logdir {shlex.quote(str(out))}")


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        raise SystemExit(130) from None
