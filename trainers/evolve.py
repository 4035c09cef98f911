"""The one generation loop: breed, score, record, checkpoint."""

import dataclasses
import time
from collections.abc import Callable, Mapping

import numpy as np

from gym_robust_nav.board import Board
from gym_robust_nav.task import TASKS
from gym_robust_nav._native import Array
from gym_robust_nav.robustness import evaluate
from gym_robust_nav.robustness.worlds import starts_alike
from gym_robust_nav.seeds import Purpose, derive_seeds
from trainers.algorithms import Trainer
from trainers.champion import Champion
from trainers.runs.checkpoint import Checkpoint
from trainers.runs.config import RunConfig
from trainers.runs.folder import RunFolder
from trainers.runs.portrait import portrait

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
    steps: int,
    progress: Progress,
) -> None:
    """Go on from a checkpoint to the last generation. Any error leaves a run that can resume.

    `steps` is the step limit of its episodes.
    """
    settings = config.trainer_settings()
    total = settings.generations
    with Board(folder.path, latest.generations) as board:
        if not latest.generations:
            board.settings(
                {
                    "algorithm": config.algorithm,
                    "preset": config.preset,
                    **config.settings,
                    **config.env_settings,
                }
            )
        saved_at = pictured_at = time.monotonic()
        for generation in range(latest.generations, total):
            began, simulated = time.perf_counter(), trainer.training.simulated
            generator = np.random.default_rng([settings.seed, generation])
            if generation == 0:
                population = trainer.first_population(generator)
            else:
                population = trainer.breed(latest.ranked, generation, generator)
            ranked, metrics = trainer.rank(population, generation)
            speed = (trainer.training.simulated - simulated) / (time.perf_counter() - began)

            latest, done = Checkpoint(generation + 1, ranked), generation + 1 == total
            folder.record(generation, metrics)
            board.scalars({**metrics, "speed/steps_per_second": speed}, generation)
            if done or generation % -(-total // _REPORTS) == 0:
                champion = _crown(trainer, config, ranked, generation, steps, board)
                champion.save(folder.champion)
                if done or time.monotonic() - pictured_at > _SECONDS_BETWEEN_PICTURES:
                    if (picture := portrait(champion, steps)) is not None:
                        board.image("champion/path", picture, generation)
                    pictured_at = time.monotonic()
            if done or time.monotonic() - saved_at > _SECONDS_BETWEEN_CHECKPOINTS:
                board.flush()
                folder.save(latest)
                saved_at = time.monotonic()
            progress(generation + 1, total, metrics)


def _crown(
    trainer: Trainer, config: RunConfig, ranked: Array, generation: int, steps: int, board: Board
) -> Champion:
    controller = trainer.champion(ranked)
    held_out = trainer.held_out(controller)
    board.scalars({f"held_out/{name}": score for name, score in held_out.items()}, generation)
    board.text("champion/text", controller.text(), generation)
    champion = Champion(
        config.algorithm,
        config.env_id,
        config.env_settings,
        generation + 1,
        held_out,
        controller,
        max_episode_steps=steps,
        planned_generations=config.trainer_settings().generations,
    )
    return dataclasses.replace(champion, held_out_repeats=_has_one_episode(champion))


def _has_one_episode(champion: Champion) -> bool:
    """Whether neither its env nor the champion leaves anything to chance."""
    if champion.env_id not in TASKS:
        return False
    config = TASKS[champion.env_id].from_dict(champion.env_settings)
    if not starts_alike(config, derive_seeds(Purpose.HELD_OUT, _EPISODES_COMPARED)):
        return False  # which spares most runs the episodes below
    report = evaluate(champion.policy(), None, "nominal", _EPISODES_COMPARED, path_ratio=False)
    return report.trials[0].repeats
