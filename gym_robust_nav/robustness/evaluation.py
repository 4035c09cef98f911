"""`evaluate`: checks the whole plan, runs it, and reports."""

import os
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from gym_robust_nav.robustness.conditions import MAX_BATCH_SIZE, MAX_STEPS
from gym_robust_nav.robustness.episodes import Case, Execution, run_case
from gym_robust_nav.robustness.files import check_unused
from gym_robust_nav.robustness.planning import Home, plan
from gym_robust_nav.robustness.policy import as_policy, name_policies
from gym_robust_nav.robustness.report import Report
from gym_robust_nav.seeds import Purpose, derive_seeds, seed_word
from gym_robust_nav.settings import whole_number
from gym_robust_nav.task import TASKS, bare_id
from gym_robust_nav.threads import MAX_THREADS, available_cores

BATCH_SIZE = 2_048
MAX_ROWS = 10_000_000


def evaluate(
    policy: Any,
    env_id: str | None = None,
    suite: Any = None,
    episodes: int | None = None,
    seed: int = 0,
    *,
    max_episode_steps: int | None = None,
    batch_size: int = BATCH_SIZE,
    threads: int | None = None,
    path_ratio: bool = True,
    data: str | os.PathLike[str] | None = None,
    out: str | os.PathLike[str] | None = None,
    progress: bool = False,
    **env_settings: Any,
) -> Report:
    """Test policies in the same unseen episodes, under each condition of one or more suites.

    Args:
        policy: A `Policy`, a batched function of observations, or a model with `predict`.
            Or a list of these, or a dict of them by name.
        env_id: By default, the one that the policies name.
        suite: A built-in suite's name, "all", a TOML file, a `Suite`, a `Condition`, or a list
            of these. By default "disturbance" in navigation, and "dead-sensors" on the Khepera.
            Where nothing can move, it is all that apply.
        episodes: For each condition. By default 2,000 in navigation, and 200 on the Khepera.
        seed: Picks the episodes.
        max_episode_steps: The step limit of conditions that set none. By default the policy's own,
            which a champion has from its run, and else the env's.
        batch_size: How many episodes a policy runs at once. It does not change the rows.
        threads: By default, one for each core. It does not change the rows.
        path_ratio: Whether to find the shortest paths, which is slow among many obstacles.
        data: The folder of a suite that reads one.
        out: A new folder for the report's files.
        progress: Whether to show a progress bar.
        env_settings: Keywords of the environment. They replace a policy's own `env_settings`,
            and a condition's replace both.
    """
    from rich.console import Console
    from rich.progress import Progress

    named = name_policies(policy)
    policies = {name: as_policy(given) for name, given in named.items()}
    env_id = _choose_env(env_id, named)
    episodes = TASKS[env_id].test_episodes if episodes is None else episodes
    episodes = whole_number("episodes", episodes, 1, MAX_ROWS)
    batch_size = whole_number("batch_size", batch_size, 1, MAX_BATCH_SIZE)
    threads = min(available_cores(), MAX_THREADS) if threads is None else threads
    threads = whole_number("threads", threads, 1, MAX_THREADS)
    seed_word(seed)
    if out is not None:
        check_unused(out)
    if max_episode_steps is not None:
        max_episode_steps = whole_number("max_episode_steps", max_episode_steps, 1, MAX_STEPS)
    homes = {name: _home(named[name], env_id, env_settings, max_episode_steps) for name in named}
    cases, notes = plan(homes, suite, None if data is None else Path(data).expanduser())
    _check_effect(env_settings, max_episode_steps, cases)
    notes += [f"{name}: {note}" for name in named if (note := getattr(policies[name], "note", ""))]
    if (rows := len(cases) * episodes) > MAX_ROWS:
        raise ValueError(f"the report would have {rows:,} episodes; the limit is {MAX_ROWS:,}")

    seeds = derive_seeds(Purpose.TEST, episodes, int(seed))
    execution = Execution(batch_size, threads, bool(path_ratio))
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not progress) as bar:
        job = bar.add_task(f"{rows:,} episodes", total=rows)
        trials = [
            run_case(case, policies[case.policy], seeds, execution, partial(bar.advance, job))
            for case in cases
        ]
    report = Report(env_id, int(seed), seeds, trials, batch_size, tuple(notes))
    if out is not None:
        report.save(out)
    return report


def _choose_env(given: str | None, policies: Mapping[str, Any]) -> str:
    homes = {name: getattr(policy, "env_id", None) for name, policy in policies.items()}
    # Among versions of an env, the latest that a policy was trained in wins.
    trained = [homes[name] for name, each in policies.items() if getattr(each, "env_settings", {})]
    chosen = given or max([*filter(None, trained)] or filter(None, homes.values()), default=None)
    known = " or ".join(TASKS)
    if chosen is None:
        raise ValueError(f"the policy does not name its environment: give env_id (--env), {known}")
    chosen = bare_id(str(chosen))
    if chosen not in TASKS:
        raise ValueError(f"robustness can be measured only in {known}, not in {chosen}")
    for name, home in homes.items():
        if home is not None and (home not in TASKS or TASKS[home].family != TASKS[chosen].family):
            raise ValueError(f"policy {name!r} is for {home}, and cannot be tested in {chosen}")
    return chosen


def _home(policy: Any, env_id: str, given: Mapping[str, Any], steps: int | None) -> Home:
    own = getattr(policy, "env_settings", {})
    if getattr(policy, "env_id", None) not in (None, env_id):  # it is from another version
        shared = TASKS[env_id].__dataclass_fields__.keys() - TASKS[env_id].versioned
        own = {key: value for key, value in own.items() if key in shared}
    return Home(env_id, own, given, steps or getattr(policy, "max_episode_steps", None))


def _check_effect(given: Mapping[str, Any], steps: int | None, cases: list[Case]) -> None:
    unused = [key for key in given if all(key in case.condition.env for case in cases)]
    if steps and all(case.condition.steps for case in cases):
        unused.append("max_episode_steps")
    if unused:
        raise ValueError(f"{unused[0]} would have no effect, because every condition sets its own")
