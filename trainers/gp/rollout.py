"""Whole episodes of programs, compiled."""

from typing import Any

import numpy as np

from gym_robust_nav.envs.config import WorldConfig
from gym_robust_nav.jit import Array, Record, inline, kernel, uint64
from gym_robust_nav.sim.navigation import MOVE_COST
from gym_robust_nav.sim.replaying import TRACKS, Replay, begin_replay
from gym_robust_nav.sim.simd.arrays import aligned_zeros, put, take
from gym_robust_nav.sim.simd.instructions import claim, set_bits
from gym_robust_nav.sim.simd.squads import Squad, member_at, new_squads, squad_at
from gym_robust_nav.sim.simd.vectors import WIDTH, Int8, bits, mask_of, where
from gym_robust_nav.sim.stepping import awake, step_robots
from trainers.gp.controller import ProgramPolicy, Tables, jump_tables
from trainers.gp.strides import ACTION, IDLE, NEVER, NEXT, TURN, outcomes_at, part_of, stride_tables

_TRACK = [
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


def is_steady(config: WorldConfig | None) -> bool:
    """Whether the senses change only when the robot tries a move. None is a user's env."""
    return config is not None and not (config.faults or config.drift_every)


class Programs:
    """Trees as `Contestants`."""

    def __init__(self, trees: Array, steady: bool) -> None:
        self._jumps, self._steady = jump_tables(trees), steady
        self.tables = stride_tables(self._jumps, steady)

    def roll_out(self, replay: Replay, games: Array) -> None:
        words = Tables(self.tables.rows.view(np.int64).ravel(), self.tables.starts)
        room = aligned_zeros((2, TRACKS), np.int64)
        _roll_out(replay, words, self._steady, games, new_squads(_TRACK, TRACKS), room)

    def policy(self, who: Array) -> ProgramPolicy:
        return ProgramPolicy(self._jumps, who)

    def finish(self, episode: int, who: Array, policy: Any) -> None:
        """Programs do not learn."""


@kernel
def _roll_out(
    replay: Replay, tables: Tables, steady: bool, games: Array, tracks: Array, room: Array
) -> None:
    state, first = replay.state, replay.first
    rows, strides = room[0], room[1]  # [track]
    playing, more = 0, True  # a bit of `playing` for each track with a game
    while playing or more:
        running = awake(state.robots, first, first + TRACKS)
        for i in set_bits(playing & ~running):
            track = member_at(tracks, i)
            _note(games[track.game], member_at(state.robots, first + i), track.skipped)
        playing = running
        for i in set_bits(~playing if more else 0):
            game = claim(replay.taken, 1)
            more = game < len(games)
            if not more:
                break
            begin_replay(replay, games[game].lane, first + i)
            track = member_at(tracks, i)
            track.game, track.table = game, tables.starts[games[game].who]
            track.next = track.skipped = track.saved_moves = 0
            track.saved_x = np.nan
            playing |= 1 << i

        for at in range(0, TRACKS, WIDTH):
            if bits(mask_of(playing >> at)):
                some = squad_at(tracks, at)
                put(rows, at, some.table + some.next + outcomes_at(replay.observations, first + at))
        for i in range(TRACKS):
            strides[i] = tables.rows[uint64(rows[i])]
        for at in range(0, TRACKS, WIDTH):
            if bits(mask_of(playing >> at)):
                row, stride = take(rows, at), take(strides, at)
                _prepare(replay, steady, squad_at(tracks, at), first + at, row, stride)
        step_robots(state, replay.actions, replay.observations, first, first + TRACKS, None)


@inline
def _prepare(
    replay: Replay, steady: bool, tracks: Squad, first: int, row: Int8, strides: Int8
) -> None:
    """Take each program's next stride, up to its action."""
    robots, limit = squad_at(replay.state.robots, first), replay.state.step_limit
    tracks.next = part_of(strides, NEXT)
    put(replay.actions, first, part_of(strides, ACTION))
    if steady:
        _skip_cycles(tracks, robots, row, limit)
        steps = robots.steps + part_of(strides, IDLE)
        over = (tracks.next == NEVER) | (steps >= limit)
        tracks.skipped += where(over, limit - robots.steps, 0)
        robots.steps = where(over, limit, steps)
        robots.heading += part_of(strides, TURN)
        robots.resting |= over


@inline
def _skip_cycles(tracks: Squad, robots: Squad, row: Int8, limit: int) -> None:
    """A robot that is back in an earlier state repeats itself until its time is up.

    Brent's method notices that, by comparing with a state that is saved ever more rarely.
    """
    rest = row << 8 | robots.heading
    back = (robots.x == tracks.saved_x) & (robots.y == tracks.saved_y) & (rest == tracks.saved_rest)
    back &= ~robots.resting
    due = ~back & (2 * robots.moves > 3 * tracks.saved_moves + 64)
    if bits(back):
        period = where(back, robots.steps - tracks.saved_steps, 1)
        cycles = where(back, limit - robots.steps, 0) // period
        robots.moves += cycles * (robots.moves - tracks.saved_moves)
        robots.steps += cycles * period
        tracks.skipped += cycles * period
        tracks.saved_x = where(back, np.nan, tracks.saved_x)
    if bits(due):
        tracks.saved_x = where(due, robots.x, tracks.saved_x)
        tracks.saved_y = where(due, robots.y, tracks.saved_y)
        tracks.saved_rest = where(due, rest, tracks.saved_rest)
        tracks.saved_steps = where(due, robots.steps, tracks.saved_steps)
        tracks.saved_moves = where(due, robots.moves, tracks.saved_moves)


@inline
def _note(game: Record, robot: Record, skipped: int) -> None:
    game.score = -(robot.remaining + MOVE_COST * robot.moves)
    game.steps, game.simulated = robot.steps, robot.steps - skipped
    game.success = robot.arrived
