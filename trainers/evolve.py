"""The one generation loop: step, record, report, checkpoint."""

import dataclasses
import time
from collections.abc import Callable, Mapping

import numpy as np

from gym_robust_nav._native import Array
from gym_robust_nav.board import Board
from gym_robust_nav.robustness import evaluate
from gym_robust_nav.robustness.worlds import starts_alike
from gym_robust_nav.seeds import Purpose, derive_seeds
from gym_robust_nav.task import TASKS
from trainers.champion import Champion
from trainers.env import TrainingEnv
from trainers.fitness import play_policy
from trainers.runs.checkpoint import Checkpoint
from trainers.runs.config import RunConfig
from trainers.runs.folder import RunFolder
from trainers.trainer import Trainer

# Called after each generation with how many are done, how many there will be, and its metrics.
Progress = Callable[[int, int, Mapping[str, float]], None]

_SECONDS_BETWEEN_CHECKPOINTS = 2.0
_REPORTS = 10  # of the champion, in a run
_SECONDS_BETWEEN_PICTURES = 20.0
_EPISODES_COMPARED = 32


def evolve(
    trainer: Trainer,
    config: RunConfig,
    folder: RunFolder,
    latest: Checkpoint,
    progress: Progress | None,
) -> None:
    """Do the generations after the latest checkpoint. Any error leaves a run that can resume."""
    total, env, first = trainer.settings.generations, trainer.env, latest.generations
    steps = latest.steps if first else 0
    with Board(folder.path, first) as board:
        if not first:
            names = {"algorithm": config.algorithm, "preset": config.preset}
            board.settings(names | config.settings | config.env_settings)
        saved_at = drawn_at = time.monotonic()
        for generation in range(first, total):
            began, simulated, last = time.perf_counter(), env.simulated, generation + 1 == total
            generator = np.random.default_rng([trainer.settings.seed, generation])
            metrics = trainer.step(generation, generator)
            speed = (env.simulated - simulated) / (time.perf_counter() - began)
            steps = None if steps is None else steps + env.simulated - simulated

            folder.record(generation, metrics)
            board.scalars({"speed/steps_per_second": speed, **metrics}, generation)
            if last or generation % -(-total // _REPORTS) == 0:
                champion = _champion(trainer, config, generation + 1)
                champion.save(folder.champion)
                board.scalars(
                    {f"held_out/{k}": v for k, v in champion.held_out.items()}, generation
                )
                board.text("champion/text", champion.controller.text(), generation)
                if last or time.monotonic() - drawn_at > _SECONDS_BETWEEN_PICTURES:
                    if (picture := draw_trajectory(champion, env)) is not None:
                        board.image("champion/path", picture, generation)
                    drawn_at = time.monotonic()
            if last or time.monotonic() - saved_at > _SECONDS_BETWEEN_CHECKPOINTS:
                board.flush()
                folder.save(Checkpoint(generation + 1, trainer.state(), steps))
                saved_at = time.monotonic()
            if progress:
                progress(generation + 1, total, metrics)


def draw_trajectory(champion: Champion, env: TrainingEnv) -> Array | None:
    """The last frame of one held-out episode. A user's own env draws no path."""
    if env.envs is not None:
        return None
    envs = env.vector_env(1, Purpose.HELD_OUT, render_mode="rgb_array")
    play_policy(envs, champion.policy(), derive_seeds(Purpose.HELD_OUT, 1), env.step_limit)
    return np.asarray(envs.render())[0]  # type: ignore[no-any-return]


def _champion(trainer: Trainer, config: RunConfig, generations: int) -> Champion:
    best = trainer.champion()
    scores = {name: float(score) for name, score in trainer.held_out(best).items()}
    origin = config.algorithm, config.env_id, config.env_settings, generations
    champion = Champion(*origin, scores, best, trainer.env.step_limit, trainer.settings.generations)
    return dataclasses.replace(champion, held_out_repeats=_has_one_episode(champion))


def _has_one_episode(champion: Champion) -> bool:
    """Whether neither its env nor the champion leaves anything to chance."""
    if champion.env_id not in TASKS:
        return False
    task = TASKS[str(champion.env_id)].from_dict(champion.env_settings)
    if not starts_alike(task, derive_seeds(Purpose.HELD_OUT, _EPISODES_COMPARED)):
        return False  # This spares most runs the episodes below.
    report = evaluate(champion.policy(), None, "nominal", _EPISODES_COMPARED, path_ratio=False)
    return report.trials[0].repeats
