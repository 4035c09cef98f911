"""Whole episodes of programs, compiled."""

import math
from typing import Any

import numpy as np

from gym_robust_nav.jit import Array, Record, inline, kernel
from gym_robust_nav.sim.navigation import MOVE_COST
from gym_robust_nav.sim.replaying import copy_lane
from gym_robust_nav.sim.state import State
from gym_robust_nav.sim.stepping import step_robot
from trainers.gp.controller import ACTION, JumpTables, ProgramPolicy, jump_tables, next_row


class Programs:
    """Trees as `Contestants`."""

    def __init__(self, trees: Array) -> None:
        self.tables = jump_tables(trees)

    def roll_out(
        self,
        state: State,
        observations: Array,
        episode: int,
        lane: int,
        who: Array,
        outcomes: Array,
    ) -> None:
        _roll_out(state, observations, episode, lane, self.tables, who, outcomes)

    def policy(self, who: Array) -> ProgramPolicy:
        return ProgramPolicy(self.tables, who)

    def finish(self, episode: int, who: Array, policy: Any) -> None:
        """Programs do not learn."""


@kernel
def _roll_out(
    state: State,
    observations: Array,
    episode: int,
    lane: int,
    tables: JumpTables,
    who: Array,
    outcomes: Array,
) -> None:
    robot = state.robots[lane]
    for i in range(len(who)):
        copy_lane(state, observations, episode, lane)
        skipped = _run(state, observations, lane, tables.rows[tables.starts[who[i]] :])
        outcome = outcomes[i]
        outcome.score = -(math.sqrt(robot.remaining) + MOVE_COST * robot.moves)
        outcome.steps, outcome.simulated = robot.steps, robot.steps - skipped
        outcome.success = robot.arrived


@inline
def _run(state: State, observations: Array, lane: int, table: Array) -> int:
    """Run a program to the end of its episode. Returns how many steps were skipped as a cycle.

    With no drift and no fault, a robot that is back in an earlier state repeats itself for ever.
    Brent's method finds that, by comparing with a state that is saved ever more rarely.
    """
    robot = state.robots[np.uint64(lane)]
    may_cycle = state.drift_every == 0 and state.faults.rows.shape[1] == 0
    row = skipped = 0
    while robot.steps < state.step_limit:
        x, y, rest = robot.x if may_cycle else np.nan, robot.y, _rest_of_state(robot, row)
        steps, moves = robot.steps, robot.moves
        for _ in range(min(steps // 2 + 32, state.step_limit - steps)):
            step_robot(state, lane, table[np.uint64(row), ACTION], observations, lane)
            if robot.arrived:
                return skipped
            row = next_row(table, row, observations, lane)
            if (robot.x == x) & (robot.y == y) & (_rest_of_state(robot, row) == rest):
                period = robot.steps - steps
                cycles = (state.step_limit - robot.steps) // period
                robot.moves += cycles * (robot.moves - moves)
                robot.steps += cycles * period
                skipped += cycles * period
                break
    return skipped


@inline
def _rest_of_state(robot: Record, row: int) -> int:
    return int(row << 8 | robot.heading << 2 | robot.bumped << 1 | robot.nearer)
