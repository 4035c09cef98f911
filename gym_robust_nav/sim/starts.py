"""Plans where robots start, hands that to the reset kernel, and explains a reset that failed."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from gym_robust_nav._native import Record
from gym_robust_nav._native.packed import Bound, Packed
from gym_robust_nav.geometry.neighbours import neighbour_list
from gym_robust_nav.geometry.reachability import new_search
from gym_robust_nav.geometry.scene import HOME, Scene
from gym_robust_nav.maps.base import read_pose
from gym_robust_nav.sim.reset import (
    HEADING,
    NO_LAYOUT,
    NO_VARIANT,
    TARGET_X,
    VARIANTS_TRIED,
    Resetting,
    Setup,
    X,
    reset_env,
)
from gym_robust_nav.sim.scenario import Scenario
from gym_robust_nav.sim.state import State


def plan_starts(
    scenarios: list[Scenario], options: Mapping[str, Any], names: Sequence[str]
) -> list[Setup] | None:
    """Each map's setup for the reset options "pose" and "target", if either is given."""
    poses, targets = (_by_robot(name, options.get(name), names) for name in ("pose", "target"))
    if targets and not scenarios[0].task.has_target:
        raise ValueError(f"target is not a reset option: {scenarios[0].task.env_id} has no target")
    setups = []
    for scenario in scenarios if poses or targets else ():
        starts = scenario.setup.starts.copy()
        for robot, pose in poses.items():
            starts[robot, :TARGET_X] = scenario.from_user(pose)
        for robot, target in targets.items():
            starts[robot, TARGET_X:] = scenario.from_user(target[:HEADING])
        setups.append(scenario.plan(starts, names))
    return setups or None


def bind_reset(state: State, scenarios: list[Scenario], setups: list[Setup], threads: int) -> Bound:
    """`reset_env`, with room for each thread's searches."""
    task, scenes = type(scenarios[0].task), [each.scene for each in scenarios]
    floors = [*map(Scenario.own_floors, scenarios, setups)]
    by_robot = [
        scene._replace(floor=own.get(robot, scene.floor))
        for scene, own in zip(scenes, floors, strict=True)
        for robot in range(state.robots_per_env if any(floors) else 0)
    ]
    first = _of_one_type(setups, scenes)
    by_thread = [first, *([*map(_for_another_thread, first, scenes)] for _ in range(threads - 1))]
    shared = state, task.generate, task.begin, Packed(by_robot, like=scenes[0])
    jobs = [Resetting(*shared, Packed(each)) for each in by_thread]
    return Bound(reset_env, [Packed(jobs)], 0, 0, 0, 0)


def explain_failure(
    scenario: Scenario, setup: Setup, env: Record, outcome: int, names: Sequence[str]
) -> None:
    """Raise the error for what `reset_env` returned."""
    if outcome == NO_LAYOUT:
        scenario.lay_out(setup, int(env["seed"]), -1 - int(env["episode"]))
    if outcome == NO_VARIANT and (cause := scenario.task.why_generate_fails()):
        scenario.check(setup, HOME, names)  # A given place may be inside the map's own shapes.
        raise ValueError(f"none of {VARIANTS_TRIED:,} generated worlds would do: {cause}")
    if outcome == NO_VARIANT:
        raise ValueError(
            f"none of {VARIANTS_TRIED:,} variants had room for the obstacles to move and left "
            "a way to the target: lower disturbance or displacement, or move the start"
        )
    scenario.check(setup, int(env["variant"]), names)
    task, starts, row = scenario.task, setup.starts, setup.starts[outcome]
    distances = np.hypot(*(starts[:outcome, :HEADING] - row[:HEADING]).T)
    if (distances < 2.001 * task.radius).any():
        raise ValueError(f"the pose of {names[outcome]} overlaps another robot's")
    if not np.isnan(row).any():
        raise scenario.walled_off(row, row[TARGET_X:], f" of {names[outcome]}" if names else "")
    is_given = ~np.isnan(starts[:, X])
    if not is_given[outcome] and (placed := is_given.sum() + (~is_given[:outcome]).sum()):
        raise ValueError(
            f"only {placed:,} of {len(starts):,} robots found room to start: use fewer"
        )
    raise ValueError(
        f"the map has no room for the robot, {2 * task.radius:.3g} across, to start"
        f"{' with a way to a target' if task.has_target else ''} ({scenario.units}): "
        "try another start, or a larger scale"
    )


def _by_robot(option: str, given: Any, names: Sequence[str]) -> dict[int, tuple[float, ...]]:
    if given is None:
        return {}
    if not names:
        return {0: read_pose(option, given)}
    return {names.index(name): read_pose(f"{name}: {option}", each) for name, each in given.items()}


def _of_one_type(setups: list[Setup], scenes: list[Scene]) -> list[Setup]:
    """Packed values must have one type, so if one map has a search, all get one."""
    fixed, free = any(each.search for each in setups), any(each.any_search for each in setups)
    return [
        setup._replace(
            search=setup.search or (new_search(scene) if fixed else None),
            any_search=setup.any_search or (new_search(scene) if free else None),
        )
        for setup, scene in zip(setups, scenes, strict=True)
    ]


def _for_another_thread(setup: Setup, scene: Scene) -> Setup:
    return setup._replace(
        search=setup.search and setup.search.for_another_thread(),
        any_search=setup.any_search and new_search(scene),
        clutter=setup.clutter and setup.clutter._replace(found=neighbour_list(scene)),
    )
