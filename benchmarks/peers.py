"""Other projects' workloads. Each needs its package: deap, minigrid, mpe2, ir-sim or jaxmarl."""

import functools
import random
import runpy
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
import yaml

from benchmarks.stepping import random_play
from benchmarks.timing import Timing, Workload, timed


def minigrid() -> Workload:
    return random_play(gym.make("minigrid:MiniGrid-FourRooms-v0"), 5_000)


def simple_spread() -> Workload:
    from mpe2 import simple_spread_v4

    env = simple_spread_v4.parallel_env(N=4, max_cycles=500)

    def play() -> None:
        env.reset(seed=0)
        for step in range(500):
            env.step(dict.fromkeys(env.agents, step % 5))

    return lambda: timed(play, 4 * 500)


def irsim_env(scene: dict[str, Any]) -> Any:
    """ir-sim reads its scenes only from files."""
    import irsim

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "world.yaml")
        path.write_text(yaml.safe_dump(scene))
        return irsim.make(
            str(path), display=False, disable_all_plot=True, log_level="CRITICAL", seed=0
        )


def irsim_steps() -> Workload:
    """A robot with 64 beams drives in circles, inside a ring of 10 discs."""
    lidar = {"name": "lidar2d", "range_max": 5, "angle_range": 1.5 * np.pi, "number": 64}
    robot = {"kinematics": {"name": "diff"}, "state": [5, 4, 0], "sensors": [lidar]}
    discs = [
        {"shape": {"name": "circle", "radius": 0.3}, "state": [5 + 3 * z.real, 5 + 3 * z.imag, 0]}
        for z in np.exp(2j * np.pi * np.arange(10) / 10).tolist()
    ]
    env = irsim_env({"world": {"width": 10, "height": 10}, "robot": [robot], "obstacle": discs})
    action = np.array([[0.5], [0.5]])
    return lambda: timed(lambda: [env.step(action) for _ in range(500)], 500)


def jaxnav_steps(envs: int = 256, steps: int = 50) -> Workload:
    """Robots with 64 beams drive in circles, in its own maps and one compiled loop.

    Its usual `step` draws a new map in every step, in case it is needed, so this never resets.
    """
    import jax
    from jaxmarl.environments.jaxnav import JaxNav

    env = JaxNav(num_agents=1, lidar_num_beams=64, lidar_max_range=5.0)
    keys = jax.random.split(jax.random.key(0), envs)
    _, states = jax.vmap(env.reset)(keys)

    def step(state: Any, key: Any) -> tuple[Any, Any]:
        seen, state, *_ = env.step_env(key, state, {"agent_0": jax.numpy.array([0.5, 0.5])})
        return state, seen

    play = jax.jit(
        jax.vmap(lambda key, state: jax.lax.scan(step, state, jax.random.split(key, steps)))
    )
    return lambda: timed(lambda: jax.block_until_ready(play(keys, states)), envs * steps)


def deap_example(source: Path) -> Workload:
    """Actions of the ant among DEAP's examples, over its own first population.

    The examples come only in DEAP's source archive.
    """
    with tempfile.TemporaryDirectory() as folder:
        shutil.unpack_archive(source, folder)
        script = next(Path(folder).glob("*/examples/gp/ant.py"))
        example = runpy.run_path(str(script))
        trail = (script.with_suffix("") / "santafe_trail.txt").read_text()
    ant, toolbox = example["ant"], example["toolbox"]
    ant.parse_matrix(trail.splitlines())
    random.seed(0)
    trees = toolbox.population(n=300)
    return lambda: timed(lambda: [*map(toolbox.evaluate, trees)], len(trees) * ant.max_moves)


class _Ant:
    """Koza's artificial ant on a torus, in plain Python. It does less bookkeeping than DEAP's."""

    SIDE, MOVES = 32, 600

    def run(self, routine: Callable[[], None], food: set[tuple[int, int]]) -> int:
        self.food, self.moves, self.place, self.facing = set(food), 0, (0, 0), (1, 0)
        while self.moves < self.MOVES:
            routine()
        return self.moves

    def ahead(self) -> tuple[int, int]:
        (x, y), (dx, dy) = self.place, self.facing
        return (x + dx) % self.SIDE, (y + dy) % self.SIDE

    def forward(self) -> None:
        self.moves += 1
        self.place = self.ahead()
        self.food.discard(self.place)

    def left(self) -> None:
        self.moves += 1
        self.facing = -self.facing[1], self.facing[0]

    def right(self) -> None:
        self.moves += 1
        self.facing = self.facing[1], -self.facing[0]

    def if_food(self, then: Any, otherwise: Any) -> Any:
        return lambda: then() if self.ahead() in self.food else otherwise()


def _in_turn(*parts: Any) -> None:
    for part in parts:
        part()


@functools.cache
def lean_ant() -> Workload:
    """Actions of random trees, which DEAP compiles and runs."""
    from deap import gp

    ant, symbols = _Ant(), gp.PrimitiveSet("ant", 0)
    symbols.addPrimitive(ant.if_food, 2)
    for arity in 2, 3:
        symbols.addPrimitive(
            lambda *parts: functools.partial(_in_turn, *parts), arity, f"do{arity}"
        )
    for terminal in ant.forward, ant.left, ant.right:
        symbols.addTerminal(terminal)
    random.seed(0)
    food = {(random.randrange(ant.SIDE), random.randrange(ant.SIDE)) for _ in range(89)}
    trees = [gp.PrimitiveTree(gp.genHalfAndHalf(symbols, 2, 4)) for _ in range(500)]

    def run() -> Timing:
        moves: list[int] = []
        _, seconds = timed(
            lambda: moves.extend(ant.run(gp.compile(t, symbols), food) for t in trees)
        )
        return sum(moves), seconds

    return run
