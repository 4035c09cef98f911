"""`robust-nav stress`: every env keyword is an option, and replaces the policy's own."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import tyro

from gym_robust_nav.robustness import Findings, stress
from gym_robust_nav.robustness.report.files import check_unused
from gym_robust_nav.robustness.search.findings import PAGE
from gym_robust_nav.robustness.search.stress_test import BUDGET, EPISODES
from trainers.cli.episode_options import EpisodeOptions
from trainers.cli.parsing import read_options
from trainers.policies import describe_source, open_policy, runs_code


@dataclass(frozen=True)
class Options(EpisodeOptions):
    """Find the smallest faults, and the smallest changes of the world, that break a policy."""

    policy: tyro.conf.Positional[str]
    """A run folder, or any other one policy that `robust-nav evaluate` takes."""
    out: Path | None = None
    """A new folder for the page, the suite and the worlds. Without it, only print."""
    budget: float = BUDGET
    """About so many seconds of one core, as estimated from the work, and not by a clock."""
    broken_below: float | None = None
    """A mean of the main metric below this is broken. By default, half the healthy one."""
    episodes: int = EPISODES
    """So many fresh ones confirm each finding."""


def main(arguments: Sequence[str]) -> None:
    options, keywords = read_options(Options, stress, arguments)
    if options.out:
        check_unused(options.out)
    name, switches = options.policy, (options.learning, options.exploring)
    policy = open_policy(name, *switches)
    findings = stress(
        {name: policy},
        budget=options.budget,
        episodes=options.episodes,
        broken_below=options.broken_below,
        **options.arguments(),
        **keywords,
    )
    try:
        if options.out:
            sources = {name: describe_source(name, policy, *switches)}
            findings.save(options.out, sources, _options_to_replay(options, keywords, findings))
            print(f"The page is {options.out / PAGE}.\n")
    finally:
        print(findings)  # It is shown even if the disk is full.


def _options_to_replay(options: Options, keywords: dict[str, object], found: Findings) -> list[str]:
    """A folder never picks code to run, so the command must name it again."""
    words = ["--env", options.env] if options.env and found.tester.home.make else []
    words += ["--wrappers", *options.wrappers] * bool(options.wrappers)
    if found.tester.task.is_simulated:
        return words + ["--policy", options.policy] * runs_code(options.policy)
    words += ["--keywords", json.dumps(keywords)] * bool(keywords)
    for name in "max_episode_steps", "exploring", "seed", "episodes":
        if (value := getattr(options, name)) is not None:
            words += [f"--{name.replace('_', '-')}", str(value)]
    return words + ["--no-learning"] * (not options.learning)
