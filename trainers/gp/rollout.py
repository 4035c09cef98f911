"""Whole episodes of programs, compiled."""

from typing import Any

import numpy as np

from gym_robust_nav.task import Task
from gym_robust_nav._native import Array, Record, inline, kernel, uint64
from gym_robust_nav.sim.moving import move_robots
from gym_robust_nav.tasks.navigation.step import BUMPED, MOVE_COST, NEARER
from gym_robust_nav.sim.replaying import TRACKS, Replay, copy_lane
from gym_robust_nav._native.vector_arrays import gather, put
from gym_robust_nav._native.instructions import claim, rarely
from gym_robust_nav._native.loops import among
from gym_robust_nav.sim.simd.squads import Squad, copy_member, member_at, new_squads, squad_at
from gym_robust_nav._native.vectors import WIDTH, Integer8, bits, slots, sqrt, where
from gym_robust_nav.sim.stepping import observe_robots
from trainers.gp.controller import ProgramPolicy, Tables, is_true, jump_tables
from trainers.gp.strides import ACTION, IDLE, NEVER, NEXT, TURN, outcome_of, part_of, stride_tables

_NO_GAME = -1
_FIRST_SAVE = 32
_TRACK = [
    ("due", "?"),  # for another game
    ("game", "i8"),
    ("table", "i8"),  # where its program's strides start
    ("row", "i8"),  # of the stride that it takes; then, the first of those that may follow
    ("stride", "i8"),  # that row
    ("skipped", "i8"),  # steps
    ("saved_x", "f8"),  # an earlier state, to notice cycles by
    ("saved_y", "f8"),
    ("saved_rest", "i8"),
    ("saved_steps", "i8"),
    ("saved_moves", "i8"),
    ("next_save", "i8"),  # in moves
]


def is_steady(config: Task | None) -> bool:
    """Whether the senses change only when the robot tries a move. None is a user's env."""
    return config is not None and not (config.faults or config.drift_every)


class Programs:
    """Trees as `Contestants`."""

    def __init__(self, trees: Array, steady: bool) -> None:
        self._jumps, self._steady = jump_tables(trees), steady
        self.tables = stride_tables(self._jumps, steady)

    def roll_out(self, replay: Replay, games: Array) -> None:
        words = Tables(self.tables.rows.view(np.int64).ravel(), self.tables.starts)
        _roll_out(replay, words, self._steady, games, new_squads(_TRACK, TRACKS))

    def policy(self, who: Array) -> ProgramPolicy:
        return ProgramPolicy(self._jumps, who)

    def finish(self, episode: int, who: Array, policy: Any) -> None:
        """Programs do not learn."""


@kernel
def _roll_out(replay: Replay, tables: Tables, steady: bool, games: Array, tracks: Array) -> None:
    state, first = replay.state, replay.first
    for at in range(0, TRACKS, WIDTH):
        squad_at(tracks, at).game = _NO_GAME
    used = min(replay.share, TRACKS)
    while used:
        _choose(replay, tables, steady, tracks, used)
        move_robots(state, replay.actions, first, first + used, None)
        if len(state.faults.drawn):
            observe_robots(state, replay.observations, first, first + used, None)
        for i in among(tracks, 0, used).due:
            while i < used and member_at(tracks, i).due:
                used = _change_game(replay, tables, games, tracks, i, used)


@inline
def _change_game(
    replay: Replay, tables: Tables, games: Array, tracks: Array, i: int, used: int
) -> int:
    """Note how a track's game went, and begin another. Returns how many tracks are used then.

    With no game left, the last track's moves here, so that the squads stay full.
    """
    track, lane = member_at(tracks, i), replay.first + i
    if track.game != _NO_GAME:
        _note(games[track.game], member_at(replay.state.robots, lane), track.skipped)
    game, last = claim(replay.taken, 1), used - 1
    copy_lane(replay, games[game].lane if game < len(games) else replay.first + last, lane)
    if game >= len(games):
        copy_member(member_at(tracks, last), track)
        member_at(replay.state.robots, replay.first + last).resting = True
        return last
    track.game, track.due, track.skipped = game, False, 0
    track.table = track.row = tables.starts[games[game].who]
    track.saved_x, track.next_save = np.nan, _FIRST_SAVE
    return used


@inline
def _choose(replay: Replay, tables: Tables, steady: bool, tracks: Array, used: int) -> None:
    """Take each program's next stride, up to its action."""
    for at in range(0, used, WIDTH):
        squad_at(tracks, at).row += _outcomes(replay, replay.first + at)
    for at in range(0, used, WIDTH):
        for slot in range(WIDTH):
            track = member_at(tracks, at + slot)
            track.stride = tables.rows[uint64(track.row)]
    for at in range(0, used, WIDTH):
        some, robots = squad_at(tracks, at), squad_at(replay.state.robots, replay.first + at)
        put(replay.actions, replay.first + at, part_of(some.stride, ACTION))
        if steady:
            _skip_cycles(some, robots, replay.state.step_limit)
            _turn_and_idle(some, robots, replay.state.step_limit)
        some.row, some.due = some.table + part_of(some.stride, NEXT), robots.resting


@inline
def _outcomes(replay: Replay, first: int) -> Integer8:
    """With no faults, what the robots would observe is known without asking their sensors."""
    if not rarely(len(replay.state.faults.drawn)):
        robots = squad_at(replay.state.robots, first)
        return outcome_of(robots.bumped, robots.nearer)
    seen = replay.observations
    rows = (first + slots()) * seen.shape[1]
    return outcome_of(is_true(gather(seen, rows + BUMPED)), is_true(gather(seen, rows + NEARER)))


@inline
def _turn_and_idle(tracks: Squad, robots: Squad, limit: int) -> None:
    steps = robots.steps + part_of(tracks.stride, IDLE)
    over = ~robots.resting & ((part_of(tracks.stride, NEXT) == NEVER) | (steps >= limit))
    if rarely(bits(over)):
        tracks.skipped += where(over, limit - robots.steps, 0)
        steps = where(over, limit, steps)
        robots.resting |= over
    robots.steps = where(robots.resting & ~over, robots.steps, steps)
    robots.heading += part_of(tracks.stride, TURN)


@inline
def _skip_cycles(tracks: Squad, robots: Squad, limit: int) -> None:
    """A robot that is back in an earlier state repeats itself until its time is up.

    Brent's method notices that, by comparing with a state that is saved ever more rarely.
    """
    in_place = (robots.x == tracks.saved_x) & (robots.y == tracks.saved_y) & ~robots.resting
    saving = robots.moves > tracks.next_save
    if not rarely(bits(in_place | saving)):
        return
    rest = tracks.row << 8 | robots.heading
    back = in_place & (rest == tracks.saved_rest)
    saving &= ~back
    if bits(back):
        period = where(back, robots.steps - tracks.saved_steps, 1)
        cycles = where(back, limit - robots.steps, 0) // period
        robots.moves += cycles * (robots.moves - tracks.saved_moves)
        robots.steps += cycles * period
        tracks.skipped += cycles * period
        tracks.saved_x = where(back, np.nan, tracks.saved_x)
    if bits(saving):
        tracks.next_save = where(saving, 3 * robots.moves // 2 + _FIRST_SAVE, tracks.next_save)
        tracks.saved_x = where(saving, robots.x, tracks.saved_x)
        tracks.saved_y = where(saving, robots.y, tracks.saved_y)
        tracks.saved_rest = where(saving, rest, tracks.saved_rest)
        tracks.saved_steps = where(saving, robots.steps, tracks.saved_steps)
        tracks.saved_moves = where(saving, robots.moves, tracks.saved_moves)


@inline
def _note(game: Record, robot: Record, skipped: int) -> None:
    game.score = -(sqrt(robot.squared) + MOVE_COST * robot.moves)
    game.steps, game.simulated = robot.steps, robot.steps - skipped
    game.success = robot.arrived
