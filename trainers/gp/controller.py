"""Runs programs, with exact shortcuts where the task allows them."""

import numpy as np

from gym_robust_nav._native import Array, Record, inline, uint64, vectorised
from gym_robust_nav._native.loops import true_indices
from gym_robust_nav._native.records import BATCH, padded, record_at
from gym_robust_nav.geometry.robots import new_flags
from gym_robust_nav.sim.controller import Agent, Agents, Compiled, Controller, ControllerPolicy
from gym_robust_nav.sim.rollout import Slots
from gym_robust_nav.task import Task
from gym_robust_nav.tasks.navigation import Navigation
from gym_robust_nav.tasks.navigation.step import BUMPED, MOVE_COST, NEARER
from trainers.gp.jumps import is_true, jump_tables
from trainers.gp.transitions import (
    ACTION,
    IDLE,
    NEVER,
    NEXT,
    TURN,
    outcome_of,
    part_of,
    transition_tables,
)

_FIRST_SAVE = 32
_STATE = {
    "table": "i8",  # Its program's transitions begin at this row.
    "row": "i8",  # It is the first of the transitions that may follow.
    "transition": "i8",
    "skipped": "i8",  # It counts steps.
    "saved_x": "f8",  # These hold an earlier state, to notice cycles by.
    "saved_y": "f8",
    "saved_rest": "i8",
    "saved_steps": "i8",
    "saved_moves": "i8",
    "next_save": "i8",  # It is a count of moves.
}


def is_papers_task(task: Task | None) -> bool:
    """Whether a compiled task moves, senses and rewards as `RobustNav-v0` does."""
    names = "begin", "steer", "after_move", "animate", "observe", "reward"
    return task is not None and all(
        getattr(type(task), name) is getattr(Navigation, name) for name in names
    )


class Programs:
    """Trees with their `controller`, for a compiled task or, given None, in any env.

    In the paper's task, a score is minus the paper's fitness over 10,000, and else the return.
    """

    def __init__(self, trees: Array, task: Task | None, fold: bool = True) -> None:
        senses_are_known = task is not None and is_papers_task(task) and not task.faults
        steady = bool(senses_are_known and fold and task and not task.drift_every)
        self.tables = transition_tables(jump_tables(trees), steady)
        self.controller = Controller(
            _act,
            self.tables.starts[:-1, None],
            (self.tables.rows.view(np.int64).ravel(), steady),
            state_fields=_STATE,
            begin=_begin,
            end=_end if is_papers_task(task) else None,
            advance=_advance if senses_are_known else None,
        )


class ProgramPolicy(ControllerPolicy):
    def _fits(self, shape: tuple[int, ...]) -> bool:
        """A program reads the first two values, and there may be more."""
        return len(shape) == 2 and shape[0] == len(self.active) and shape[1] > NEARER


@inline
def _begin(agent: Agent) -> None:
    state = agent.state
    state.table = state.row = agent.genome[0]
    state.saved_x, state.next_save = np.nan, _FIRST_SAVE


@inline
def _act(agent: Agent, observation: Array, reward: float, action: Array) -> None:
    outcome = outcome_of(is_true(observation[BUMPED]), is_true(observation[NEARER]))
    transition = agent.params[0][uint64(agent.state.row + outcome)]
    action[0] = part_of(transition, ACTION)
    agent.state.row = agent.state.table + part_of(transition, NEXT)


@inline
def _end(agent: Agent, robot: Record, episode: Record) -> None:
    episode.score = -(np.sqrt(robot.squared) + MOVE_COST * robot.moves)
    episode.simulated -= agent.state.skipped


@vectorised
def _advance(slots: Slots, controller: Compiled, agents: Agents, used: int) -> None:
    """With no faults, what the robots would observe is known without asking their sensors."""
    (rows, steady), states = controller.params, agents.states[0]
    limit = slots.physics.state.step_limit
    robots, actions = slots.physics.state.robots[slots.first // BATCH], slots.actions[slots.first :]
    notable = new_flags()
    for i in range(padded(used)):
        state, robot = record_at(states, i), record_at(robots, i)
        state.row += outcome_of(robot.last_bumped, robot.last_nearer)
    _look_up(rows, states, used)
    for i in range(BATCH if steady else 0):
        notable[i] = _may_be_cycle(record_at(states, i), record_at(robots, i)) & (i < used)
    if steady:
        for i in true_indices(notable):
            _skip_cycles(record_at(states, i), record_at(robots, i), limit)
    for i in range(padded(used)):
        actions[i] = part_of(record_at(states, i).transition, ACTION)
    for i in range(padded(used)):
        state = record_at(states, i)
        _turn_and_wait(state, record_at(robots, i), limit)
        state.row = state.table + part_of(state.transition, NEXT)
    slots.physics.move(slots.actions, slots.first, slots.first + used)


@inline
def _look_up(rows: Array, states: Record, used: int) -> None:
    """One at a time, which is quicker than a vector gather."""
    for i in range(0, used, 4):
        for j in range(i, i + 4):
            record_at(states, j).transition = rows[uint64(record_at(states, j).row)]


@inline
def _turn_and_wait(state: Record, robot: Record, limit: int) -> None:
    """Take the steps that were folded into a transition."""
    steps = robot.steps + part_of(state.transition, IDLE)
    robot.done = (part_of(state.transition, NEXT) == NEVER) | (steps >= limit)
    state.skipped += limit - robot.steps if robot.done else 0
    robot.steps = limit if robot.done else steps
    robot.heading += part_of(state.transition, TURN)


@inline
def _may_be_cycle(state: Record, robot: Record) -> bool:
    return bool(
        (robot.x == state.saved_x) & (robot.y == state.saved_y) | (robot.moves > state.next_save)
    )


@inline
def _skip_cycles(state: Record, robot: Record, limit: int) -> None:
    """A robot that is back in an earlier state repeats itself until its time is up.

    Brent's method notices that, by comparing with a state that is saved ever more rarely.
    """
    rest = state.row << 8 | robot.heading
    if (robot.x, robot.y, rest) == (state.saved_x, state.saved_y, state.saved_rest):
        period = robot.steps - state.saved_steps
        cycles = (limit - robot.steps) // period
        robot.moves += cycles * (robot.moves - state.saved_moves)
        robot.steps += cycles * period
        state.skipped, state.saved_x = state.skipped + cycles * period, np.nan
    elif robot.moves > state.next_save:
        state.next_save = 3 * robot.moves // 2 + _FIRST_SAVE
        state.saved_x, state.saved_y, state.saved_rest = robot.x, robot.y, rest
        state.saved_steps, state.saved_moves = robot.steps, robot.moves
