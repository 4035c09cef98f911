"""Whole episodes of programs, compiled."""

from typing import Any

import numpy as np

from gym_robust_nav.envs.config import WorldConfig
from gym_robust_nav.jit import Array, Record, inline, int64, kernel, uint64
from gym_robust_nav.sim.navigation import MOVE_COST, turn
from gym_robust_nav.sim.replaying import TRACKS, Replay, begin_replay
from gym_robust_nav.sim.stepping import step_robots
from trainers.gp.controller import ProgramPolicy, Tables, jump_tables
from trainers.gp.strides import ACTION, IDLE, NEVER, NEXT, TURN, outcome_of, stride_tables

_FREE = -1
_TRACK = np.dtype(
    [
        ("game", "i8"),
        ("table", "i8"),  # where its program's strides start
        ("next", "i8"),
        ("skipped", "i8"),
        ("saved_x", "f8"),  # an earlier state, to notice cycles by
        ("saved_y", "f8"),
        ("saved_rest", "i8"),
        ("saved_steps", "i8"),
        ("saved_moves", "i8"),
    ]
)


def is_steady(config: WorldConfig | None) -> bool:
    """Whether the senses change only when the robot tries a move. None is a user's env."""
    return config is not None and not (config.faults or config.drift_every)


class Programs:
    """Trees as `Contestants`."""

    def __init__(self, trees: Array, steady: bool) -> None:
        self._jumps, self._steady = jump_tables(trees), steady
        self.tables = stride_tables(self._jumps, steady)

    def roll_out(self, replay: Replay, games: Array) -> None:
        _roll_out(replay, self.tables, self._steady, games, np.empty(TRACKS, _TRACK))

    def policy(self, who: Array) -> ProgramPolicy:
        return ProgramPolicy(self._jumps, who)

    def finish(self, episode: int, who: Array, policy: Any) -> None:
        """Programs do not learn."""


@kernel
def _roll_out(replay: Replay, tables: Tables, steady: bool, games: Array, tracks: Array) -> None:
    state, begun, running = replay.state, 0, 0
    for i in range(TRACKS):
        tracks[i].game = _FREE
    while running or begun < len(games):
        for i in range(TRACKS):
            lane = uint64(replay.first + i)
            track, robot = tracks[i], state.robots[lane]
            if robot.resting:
                if track.game != _FREE:
                    _note(games[track.game], robot, track.skipped)
                    track.game, running = _FREE, running - 1
                if begun == len(games):
                    continue
                begin_replay(replay, games[begun].lane, int64(lane))
                track.game, track.table = begun, tables.starts[games[begun].who]
                track.next = track.skipped = track.saved_moves = 0
                track.saved_x = np.nan
                begun, running = begun + 1, running + 1
            stride = uint64(
                track.table + track.next + outcome_of(replay.results.observations, lane)
            )
            if steady:
                _skip_cycles(track, robot, int64(stride), state.step_limit)
            track.next, steps = tables.rows[stride, NEXT], robot.steps + tables.rows[stride, IDLE]
            if track.next == NEVER or steps >= state.step_limit:
                track.skipped += state.step_limit - robot.steps
                robot.steps, robot.resting = state.step_limit, True
            else:
                robot.steps, replay.actions[lane] = steps, tables.rows[stride, ACTION]
                turn(robot, tables.rows[stride, TURN])
        step_robots(
            state, replay.actions, replay.results, replay.first, replay.first + TRACKS, None
        )


@inline
def _skip_cycles(track: Record, robot: Record, stride: int, limit: int) -> None:
    """A robot that is back in an earlier state repeats itself until its time is up.

    Brent's method notices that, by comparing with a state that is saved ever more rarely.
    """
    rest = stride << 8 | robot.heading
    if (robot.x == track.saved_x) & (robot.y == track.saved_y) & (rest == track.saved_rest):
        period = robot.steps - track.saved_steps
        cycles = (limit - robot.steps) // period
        robot.moves += cycles * (robot.moves - track.saved_moves)
        robot.steps += cycles * period
        track.skipped += cycles * period
        track.saved_x = np.nan
    elif 2 * robot.moves > 3 * track.saved_moves + 64:
        track.saved_x, track.saved_y, track.saved_rest = robot.x, robot.y, rest
        track.saved_steps, track.saved_moves = robot.steps, robot.moves


@inline
def _note(game: Record, robot: Record, skipped: int) -> None:
    game.score = -(robot.remaining + MOVE_COST * robot.moves)
    game.steps, game.simulated = robot.steps, robot.steps - skipped
    game.success = robot.arrived
