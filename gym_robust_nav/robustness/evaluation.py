"""`evaluate`: checks the whole plan, runs it, and reports."""

import dataclasses
import importlib
import os
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import gymnasium as gym

from gym_robust_nav.robustness.cases import Case
from gym_robust_nav.robustness.conditions import MAX_BATCH_SIZE, MAX_STEPS, read_wrappers
from gym_robust_nav.robustness.episodes import Execution, complete, run_case
from gym_robust_nav.robustness.outside import OutsideTask, inspect
from gym_robust_nav.robustness.planning import Home, plan
from gym_robust_nav.robustness.policy import as_policy, check_name, name_policies
from gym_robust_nav.robustness.report import Report
from gym_robust_nav.robustness.report.files import check_unused
from gym_robust_nav.robustness.trajectories import Trajectory
from gym_robust_nav.seeds import Purpose, derive_seeds, seed_word
from gym_robust_nav.settings import thread_count, whole_number
from gym_robust_nav.task import TASKS, bare_id

BATCH_SIZE = 2_048
MAX_ROWS = 10_000_000


def evaluate(
    policy: Any,
    env_id: str | Callable[..., Any] | None = None,
    suite: Any = None,
    episodes: int | None = None,
    seed: int = 0,
    *,
    wrappers: Sequence[Callable[[Any], Any]] = (),
    metrics: Mapping[str, Callable[[Trajectory], float]] | None = None,
    trajectories: int = 0,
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
            Or a list of these, or a dict of them by name. A list in such a dict holds the training
            seeds of one method.
        env_id: A registered id, or a function that makes an env or a vector env. By default, the
            id that the policies name.
        suite: A built-in suite's name, "all", a TOML file, a `Suite`, a `Condition`, or a list
            of these. By default "disturbance" in navigation, and otherwise "dead-sensors".
            Where nothing can move, it is all that apply.
        episodes: For each condition. By default 2,000 in navigation, and otherwise 200.
        seed: Picks the episodes.
        wrappers: Functions that each take the env, and return it wrapped.
        metrics: By name, functions that give a number for an episode's `Trajectory`.
        trajectories: How many of each condition's episodes to keep, step by step.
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

    named, methods = name_policies(policy)
    policies = {name: as_policy(given) for name, given in named.items()}
    batch_size, threads = read_speed(batch_size, threads)
    seed_word(seed)
    if out is not None:
        check_unused(out)
    metrics = _read_metrics(metrics or {})
    homes, name = find_homes(named, env_id, env_settings, max_episode_steps, wrappers)
    cases, notes = plan(homes, suite, None if data is None else Path(data).expanduser())
    if episodes is None:
        episodes = max(case.suite.episodes or case.task.test_episodes for case in cases)
    episodes = whole_number("episodes", episodes, 1, MAX_ROWS)
    trajectories = whole_number("trajectories", trajectories, 0, episodes)
    _check_effect(env_settings, max_episode_steps, cases)
    remarks = {each: getattr(policies[each], "note", "") for each in named}
    for method, runs in (methods or {each: [each] for each in named}).items():
        said = {remarks[run] for run in runs}
        shown = {method: said.pop()} if len(said) == 1 else {run: remarks[run] for run in runs}
        notes += [f"{each}: {note}" for each, note in shown.items() if note]
    if (rows := len(cases) * episodes) > MAX_ROWS:
        raise ValueError(f"the report would have {rows:,} episodes; the limit is {MAX_ROWS:,}")

    seeds = derive_seeds(Purpose.TEST, episodes, int(seed))
    execution = Execution(batch_size, threads, bool(path_ratio), metrics, trajectories)
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not progress) as bar:
        job = bar.add_task(f"{rows:,} episodes", total=rows)
        done = partial(bar.advance, job)
        trials = [run_case(case, policies[case.policy], seeds, execution, done) for case in cases]
    steps = {each: getattr(policies[each], "training_steps", None) for each in named}
    report = Report(name, int(seed), seeds, complete(trials), tuple(notes), methods, steps)
    if out is not None:
        report.save(out)
    return report


def read_speed(batch_size: int, threads: int | None) -> tuple[int, int]:
    return whole_number("batch_size", batch_size, 1, MAX_BATCH_SIZE), thread_count(threads)


def find_homes(
    named: Mapping[str, Any],
    env_id: Any,
    env_settings: Mapping[str, Any],
    max_episode_steps: int | None,
    wrappers: Any,
) -> tuple[dict[str, Home], str]:
    """Where each policy is tested, and the name of the env."""
    if max_episode_steps is not None:
        max_episode_steps = whole_number("max_episode_steps", max_episode_steps, 1, MAX_STEPS)
    shared, name = _find_env(env_id or _named_env(named), env_settings, max_episode_steps)
    shared = dataclasses.replace(shared, wrappers=read_wrappers(wrappers))
    homes = {each: _home(shared, name, each, named[each]) for each in named}
    # A policy that adapts to any robot and world is compared with the others in theirs.
    first = next((home for home in homes.values() if home.own), shared)
    adapting = [each for each in named if hasattr(named[each], "adapt") and not homes[each].own]
    return homes | dict.fromkeys(adapting, first), name


def _read_metrics(given: Any) -> dict[str, Any]:
    if not (isinstance(given, Mapping) and all(map(callable, given.values()))):
        raise ValueError(f"metrics must be a dict of functions of a trajectory, not {given!r}")
    for name in given:
        check_name("a metric", name)
    return dict(given)


def _named_env(policies: Mapping[str, Any]) -> str:
    """Among versions of an env, the latest that a policy was trained in wins."""
    named = [each for each in policies.values() if getattr(each, "env_id", None)]
    if not named:
        raise ValueError("the policy does not name its environment: give env_id (--env)")
    trained = [each for each in named if getattr(each, "env_settings", {})]
    env_id = str(max(each.env_id for each in trained or named))
    if ":" in bare_id(env_id):  # A stored policy must not pick a module to import.
        raise ValueError(f"{env_id} imports a module, so you must ask for it with env_id (--env)")
    return env_id


def _find_env(env: Any, given: Mapping[str, Any], steps: int | None) -> tuple[Home, str]:
    """What all the policies' homes share, and the name of the env."""
    if isinstance(env, str):
        module, _, env_id = env.rpartition(":")
        try:
            importlib.import_module(module or __name__)
        except ImportError as error:
            raise ValueError(f"cannot import the module of {env}: {error}") from None
        if env_id in TASKS:
            return Home(env_id, {}, given, steps), env_id
        make: Any = partial(gym.make, env_id)
    elif not callable(make := env):
        raise ValueError(f"env_id must be an id or a function that makes an env, not {env!r}")
    task, limit = inspect(make, {})
    steps = steps if isinstance(env, str) else steps or limit  # A function's own limit is meant.
    if isinstance(task, OutsideTask):
        return Home(None, {}, given, steps, make, limit), task.name
    return Home(task.env_id, vars(task), given, steps, make, limit), task.env_id


def _home(shared: Home, env_id: str, name: str, policy: Any) -> Home:
    own, home = getattr(policy, "env_settings", {}), getattr(policy, "env_id", None)
    if home is not None and (home := home.rpartition(":")[2]) != env_id:
        if home in TASKS and env_id in TASKS and TASKS[home].family == TASKS[env_id].family:
            kept = TASKS[env_id].__dataclass_fields__.keys() - TASKS[env_id].versioned
            own = {key: value for key, value in own.items() if key in kept}
        elif home in TASKS or shared.make is None:
            raise ValueError(f"policy {name!r} is for {home}, and cannot be tested in {env_id}")
    steps = shared.max_episode_steps or getattr(policy, "max_episode_steps", None)
    own = own if shared.make is None else shared.own
    return dataclasses.replace(shared, own=own, max_episode_steps=steps)


def _check_effect(given: Mapping[str, Any], steps: int | None, cases: list[Case]) -> None:
    unused = [key for key in given if all(key in case.condition.env for case in cases)]
    if steps and all(case.condition.steps for case in cases):
        unused.append("max_episode_steps")
    if unused:
        raise ValueError(f"{unused[0]} would have no effect, because every condition sets its own")
