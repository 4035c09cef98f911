"""`robust-nav evaluate`: every env keyword is an option, and replaces the policies' own."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import tyro

from gym_robust_nav.robustness import evaluate
from gym_robust_nav.robustness.evaluation import BATCH_SIZE
from gym_robust_nav.robustness.files import check_unused
from gym_robust_nav.robustness.suites import SUITES, unversioned
from gym_robust_nav.task import TASKS
from trainers.champion import SHIPPED
from trainers.cli.parsing import options_of, parse_with
from trainers.policies import baselines, describe_source, open_policy

_POLICIES = tyro.conf.arg(
    metavar="POLICY [POLICY ...]",
    help="Run folders, champion files, module:object, zips of Stable-Baselines3 (with a "
    f"VecNormalize, as MODEL.zip,STATS.pkl), or the shipped {', '.join([*SHIPPED, *baselines()])}.",
    help_behavior_hint="",
)
_NAMES = {unversioned(name): None for task in TASKS.values() for name in task().suites({**SUITES})}
_SUITES = tyro.conf.arg(
    metavar="SUITE [SUITE ...]",
    help=f"Any of {', '.join(_NAMES)}, all and FILE.toml.",
    help_behavior_hint="(default: disturbance in navigation, dead-sensors on the Khepera)",
)


@dataclass(frozen=True)
class Options:
    """Test policies in the same unseen episodes, and report how robust they are."""

    policies: tyro.conf.Positional[Annotated[list[str], _POLICIES]]
    out: Path | None = None
    """A new folder for the tables, figures and TensorBoard events. Without it, only print."""
    suite: Annotated[tuple[str, ...], _SUITES] = ()
    data: Path | None = None
    """The folder of a suite that reads one."""
    env: str | None = None
    """RobustNav-v0, or KheperaWallFollow-v1 or -v0. By default, the policies' own."""
    episodes: int | None = None
    """For each condition. By default 2,000 in navigation, and 200 on the Khepera."""
    seed: int = 0
    """Picks the episodes."""
    max_episode_steps: int | None = None
    """The step limit of conditions that set none. By default, that of each policy's run."""
    learning: bool = True
    """Whether GNP networks go on learning by SARSA."""
    exploring: bool | None = None
    """Whether policies make random choices. By default, networks do while they learn, and
    Stable-Baselines3's models do if they have learned probabilities of discrete actions."""
    path_ratio: bool = True
    """Whether to find the shortest paths, which is slow among many obstacles."""
    batch_size: int = BATCH_SIZE
    """How many episodes a policy runs at once."""
    threads: int | None = None
    """By default, one for each core."""


def main(arguments: Sequence[str]) -> None:
    group = options_of(TASKS.values(), hint="(default: the policy's own)")
    options, keywords = parse_with(Options, "evaluate", arguments, environment=group)
    if len(set(options.policies)) < len(options.policies):
        raise ValueError(f"{max(options.policies, key=options.policies.count)} is given twice")
    if options.out:
        check_unused(options.out)
    switches = options.learning, options.exploring
    policies = {name: open_policy(name, *switches) for name in options.policies}
    report = evaluate(
        policies,
        options.env,
        options.suite or None,
        options.episodes,
        options.seed,
        max_episode_steps=options.max_episode_steps,
        batch_size=options.batch_size,
        threads=options.threads,
        path_ratio=options.path_ratio,
        data=options.data,
        progress=sys.stderr.isatty(),
        **keywords,
    )
    try:
        if options.out:
            sources = {name: describe_source(name, policies[name], *switches) for name in policies}
            report.save(options.out, sources)
    finally:
        report.show()  # even if the disk is full
    if options.out:
        print(f"\nThe report is in {options.out}. `robust-nav replay` films any of its episodes.")
