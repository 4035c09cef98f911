"""Breeds clusters of posts that trap a policy, in a task that generates shapes.

Each try is another of the env's own episodes, with a cluster between the start and the target.
A cluster becomes a parent only if the robot fails there along a path that no earlier failure took.
So the search spreads over many ways to fail, and does not repeat the easiest.
"""

import dataclasses
import math
from typing import Any

import numpy as np

from gym_robust_nav._native import Array, kernel
from gym_robust_nav._native.packed import Packed, unpack
from gym_robust_nav.geometry.crowds import robot_at
from gym_robust_nav.geometry.robots import forget_surroundings, world_of
from gym_robust_nav.geometry.scene import new_shapes
from gym_robust_nav.geometry.world import add_disc, gap
from gym_robust_nav.maps import Disc
from gym_robust_nav.robustness.search.changes import Failure, keywords_for, original_world
from gym_robust_nav.robustness.search.tester import Tester
from gym_robust_nav.sim.controller import ControllerPolicy
from gym_robust_nav.sim.reset import HEADING
from gym_robust_nav.sim.scenario import Scenario
from gym_robust_nav.sim.simulation import Simulation

# Lengths are in robot radii. A place is a complex number: towards the target, and to the left.
_POSTS, _POST_RADIUS = 20, 0.25
_NEAREST, _FARTHEST = 3.0, 10.0  # A cluster's centre lies between these.
_DEPTH, _WIDTH = 1.3, 3.0  # These are the standard deviations of a new cluster.
_JITTER, _SHIFT, _TURN = 0.05, 1.0, 1.2  # A mutation moves each post, the whole, and the heading.
_ELBOW_ROOM = 0.5  # No post comes nearer to a robot at the start or at the target.
_PAST = 3.0  # A robot that is so far beyond a cluster's centre has got through.
_NEW_SHARE = 0.1  # So many clusters have no parent.
_RIVALS = 6  # A parent is the most fruitful of so many.
_BATCH = 32
# A robot is stuck if it stays within one radius for as long as it would need to drive so many.
_STUCK_RADII, _LEAST_PATIENCE = 7, 20
_PATIENCES = 5  # No try lasts longer than so many times that.
_WAYPOINTS = 9


@dataclasses.dataclass
class Cluster:
    posts: Array
    heading: float  # It is the robot's, from the target's bearing, where the env leaves that open.
    parent: "Cluster | None" = None
    children: int = 0
    hits: int = 0  # So many of those became parents.


class Traps:
    def __init__(self, tester: Tester) -> None:
        self._tester, self._generator = tester, np.random.default_rng(tester.new_seeds(1))
        task, healthy = tester.healthy.task, tester.healthy.outcomes
        self._simulation = Simulation(task, _BATCH, step_limit=tester.healthy.steps)
        for scenario in self._simulation.scenarios:
            room, memory = task.room_for_shapes()
            shapes = new_shapes(scenario.variants, room + _POSTS, memory)
            scenario.variants = scenario.variants._replace(shapes=shapes)
        self._physics = Packed([self._simulation.physics])
        speed = max((healthy["path_length"] / healthy["steps"]).max() / task.radius, 1e-6)
        self._patience = max(_LEAST_PATIENCE, round(_STUCK_RADII / speed))
        self._parents: list[Cluster] = []
        self._paths = np.zeros((0, _WAYPOINTS), complex)

    def try_batch(self) -> tuple[int, list[Failure]]:
        """How many worlds were tried, and the solvable ones that failed in a new way."""
        simulation, radius, failures = self._simulation, self._tester.task.radius, []
        observations, seeds = simulation.new_observations(), self._tester.new_seeds(_BATCH)
        simulation.reset(observations, None, seeds)
        clusters, starts = [self._breed() for _ in seeds], self._read("x", "y")
        ahead = np.exp(1j * np.angle(self._read("target_x", "target_y") - starts))
        for env, cluster in enumerate(clusters):
            if math.isnan(simulation.scenario(env).setup.starts[0, HEADING]):
                robot, heading = simulation.robot(env), ahead[env] * np.exp(1j * cluster.heading)
                robot.cos, robot.sin = heading.real, heading.imag
        headings, offsets = self._read("cos", "sin"), np.array([each.posts for each in clusters])
        posts = starts[:, None] + radius * offsets * ahead[:, None]
        _add_posts(self._physics, posts.view(float).reshape(_BATCH, _POSTS, 2), observations)
        places, failed = self._play(observations, seeds, offsets.real.mean(axis=1) + _PAST)
        for env in np.flatnonzero(failed).tolist():
            path = waypoints((places[:, env] - starts[env]) / headings[env] / radius)
            if (abs(self._paths - path).max(axis=1) > 1).all():
                count = int(np.isfinite(posts[env]).sum())
                failure = self._failure(env, starts[env], headings[env], count)
                if self._is_solvable(failure):
                    self._parents.append(clusters[env])
                    if parent := clusters[env].parent:
                        parent.hits += 1
                    self._paths = np.vstack([self._paths, path])
                    failures.append(failure)
        return _BATCH, failures

    def _breed(self) -> Cluster:
        random, parents = self._generator, self._parents

        def normal(ahead: float, left: float, size: int | None = None) -> Any:
            return random.normal(0, ahead, size) + 1j * random.normal(0, left, size)

        if len(parents) * _NEW_SHARE < 1 or random.random() < _NEW_SHARE:
            posts = random.uniform(_NEAREST, _FARTHEST) + normal(_DEPTH, _WIDTH, _POSTS)
            return Cluster(posts, random.uniform(-math.pi, math.pi))
        rivals = (parents[i] for i in random.integers(len(parents), size=_RIVALS))
        parent = max(rivals, key=lambda each: (each.hits + 1) / (each.children + 2))
        parent.children += 1
        posts = parent.posts + normal(_JITTER, _JITTER, _POSTS) + normal(_SHIFT, _SHIFT / 2)
        posts += np.clip(centre := posts.real.mean(), _NEAREST, _FARTHEST) - centre
        return Cluster(posts, parent.heading + random.normal(0, _TURN), parent)

    def _play(self, observations: Array, seeds: Array, through: Array) -> tuple[Array, Array]:
        """The places [step, env], and which robots failed or are stuck. Others stop early too."""
        simulation, policy, radius = self._simulation, self._tester.policy, self._tester.task.radius
        places, rewards = [self._read("x", "y")], np.zeros(_BATCH)
        rest, rested = places[0], np.zeros(_BATCH)
        going, failed = np.ones(_BATCH, bool), np.zeros(_BATCH, bool)
        policy.reset(seeds.copy())
        while going.any() and len(places) <= _PATIENCES * self._patience:
            if isinstance(policy, ControllerPolicy):
                policy.active[:] = going
            (observations, rewards, _), _ = simulation.step(policy.act(observations, rewards))
            places.append(now := self._read("x", "y"))
            stays = abs(now - rest) <= radius
            rest, rested = np.where(stays, rest, now), (rested + 1) * stays
            over = simulation.each("done") | (rested >= self._patience)
            failed |= going & over & ~simulation.each("success")
            is_through = abs(now - places[0]) > radius * through
            for env in np.flatnonzero(going & (over | is_through)).tolist():
                simulation.robot(env).done, going[env] = True, False
        self._tester.charge(simulation.each("steps"), from_python=True)
        return np.array(places), failed

    def _failure(self, env: int, start: complex, heading: complex, posts: int) -> Failure:
        world = original_world(self._simulation, env)
        own, pose = len(world.obstacles) - posts, (start.real, start.imag, np.angle(heading))
        added = [each for each in world.obstacles[own:] if isinstance(each, Disc)]
        return Failure(
            dataclasses.replace(world, obstacles=world.obstacles[:own], start=pose), [*added]
        )

    def _is_solvable(self, failure: Failure) -> bool:
        """An env proves a way for the circle round the robot, which can turn anywhere in it."""
        task, world = self._tester.task, failure.world
        self._tester.spend(self._tester.costs.of_a_map)
        try:
            Scenario(dataclasses.replace(task, **keywords_for(task, world), floor="all"), world, 1)
        except ValueError:
            return False
        return True

    def _read(self, real: str, imaginary: str) -> Array:
        return self._simulation.each(real) + 1j * self._simulation.each(imaginary)


def waypoints(path: Array) -> Array:
    """Evenly spaced points along a path of complex numbers, from its start to its end."""
    driven = np.append(0, abs(np.diff(path)).cumsum())
    return np.asarray(np.interp(np.linspace(0, driven[-1], _WAYPOINTS), driven, path))


@kernel
def _add_posts(packed: Packed, posts: Array, observations: Array) -> None:
    """Add the posts [env, post, xy] that have room, make the others NaN, and observe again.

    The robot can pass between any post and the world's own solids, so few ways are closed.
    """
    physics = unpack(packed, 0)
    for env in range(len(posts)):
        robot = robot_at(physics.state.robots, env)
        world = world_of(physics.state.worlds, robot)
        radius = world.scene.radius
        for post in posts[env]:
            x, y = post[0], post[1]
            nearest_end = min(
                math.hypot(x - robot.x, y - robot.y),
                math.hypot(x - robot.target_x, y - robot.target_y),
            )
            is_apart = nearest_end > (1 + _ELBOW_ROOM + _POST_RADIUS) * radius
            if not (is_apart and gap(world, x, y) > (1 + _POST_RADIUS) * radius):
                post[0] = math.nan
        for post in posts[env]:
            if not math.isnan(post[0]):
                add_disc(world, post[0], post[1], _POST_RADIUS * radius)
        forget_surroundings(robot)
    physics.sense(observations, 0, len(posts))
