"""`robust-nav evaluate`: every env keyword is an option, and replaces the policies' own."""

import glob
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import tyro

from gym_robust_nav.robustness import evaluate
from gym_robust_nav.robustness.policy import name_policies
from gym_robust_nav.robustness.report.files import check_unused
from gym_robust_nav.robustness.suites import SUITES, unversioned
from gym_robust_nav.task import TASKS
from trainers.champion import SHIPPED
from trainers.cli.episode_options import EpisodeOptions
from trainers.cli.parsing import read_options
from trainers.imports import import_named
from trainers.policies import baselines, describe_source, open_policy, sweep_runs

_NAMES = {unversioned(name): 0 for task in TASKS.values() for name in task().suites({**SUITES})}
_POLICIES = tyro.conf.arg(
    metavar="POLICY [POLICY ...]",
    help="Run folders, champion files, module:object, zips of Stable-Baselines3 (with a "
    f"VecNormalize, as MODEL.zip,STATS.pkl), or the shipped {', '.join([*SHIPPED, *baselines()])}. "
    "To compare methods over their seeds, give a sweep's folder, or METHOD=POLICY for each run, "
    "where * matches any name.",
    help_behavior_hint="",
)
_SUITES = tyro.conf.arg(
    metavar="SUITE [SUITE ...]",
    help=f"Any of {', '.join(_NAMES)}, all and FILE.toml.",
    help_behavior_hint="(default: disturbance in navigation, and otherwise dead-sensors)",
)


@dataclass(frozen=True)
class Options(EpisodeOptions):
    """Test policies in the same unseen episodes, and report how robust they are."""

    policies: tyro.conf.Positional[Annotated[list[str], _POLICIES]]
    out: Path | None = None
    """A new folder for the tables, figures and TensorBoard events. Without it, only print."""
    suite: Annotated[tuple[str, ...], _SUITES] = ()
    data: Path | None = None
    """The folder of a suite that reads one."""
    metrics: tuple[str, ...] = ()
    """Each is a module:function that gives a number for an episode's trajectory."""
    trajectories: int = 0
    """How many of each condition's episodes to save, step by step."""
    episodes: int | None = None
    """For each condition. By default 2,000 in navigation, and otherwise 200."""
    path_ratio: bool = True
    """Whether to find the shortest paths, which is slow among many obstacles."""


def main(arguments: Sequence[str]) -> None:
    options, keywords = read_options(Options, evaluate, arguments)
    if options.out:
        check_unused(options.out)
    elif options.trajectories:
        raise ValueError("--trajectories needs a folder to save them in: give --out")
    switches, sources = (options.learning, options.exploring), _find_sources(options.policies)
    policies = {
        name: [open_policy(run, *switches) for run in given]
        if isinstance(given, list)
        else open_policy(given, *switches)
        for name, given in sources.items()
    }
    report = evaluate(
        policies,
        suite=options.suite or None,
        episodes=options.episodes,
        metrics={each.rpartition(":")[2]: import_named("metric", each) for each in options.metrics},
        trajectories=options.trajectories,
        path_ratio=options.path_ratio,
        data=options.data,
        **options.arguments(),
        **keywords,
    )
    try:
        if options.out:
            runs, paths = name_policies(policies)[0], name_policies(sources)[0]
            report.save(
                options.out, {n: describe_source(paths[n], runs[n], *switches) for n in runs}
            )
    finally:
        report.show()  # It is shown even if the disk is full.
    if options.out:
        filmed = " `robust-nav replay` films any of its episodes." * (report.env_id in TASKS)
        print(f"\nThe report is in {options.out}.{filmed}")


def _find_sources(words: list[str]) -> dict[str, Any]:
    """By name, the source of a policy, or a list of the sources of a method's runs."""
    sources: dict[str, Any] = {}
    seen: set[Path] = set()
    for word in words:
        found: dict[str, Any] = sweep_runs(Path(word)) or {word: word}
        method, _, pattern = word.partition("=")
        if pattern and not Path(word).exists() and "/" not in method:
            runs = sorted(glob.glob(str(Path(pattern).expanduser())))  # noqa: PTH207
            found = {method: [pattern] if Path(pattern).exists() else runs or [pattern]}
        elif clash := sources.keys() & found.keys():
            raise ValueError(f"{min(clash)} is given twice")
        for name, given in found.items():
            for run in given if isinstance(given, list) else [given]:
                if Path(run).resolve() in seen or isinstance(sources.get(name), str):
                    raise ValueError(
                        f"{run if Path(run).resolve() in seen else name} is given twice"
                    )
                seen.add(Path(run).resolve())
            sources[name] = sources.get(name, []) + given if isinstance(given, list) else given
    return sources
