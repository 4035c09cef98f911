"""Starts and resumes runs."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from gym_robust_nav.robustness.worlds import moving_something
from gym_robust_nav.settings import thread_count
from gym_robust_nav.task import Task
from trainers.champion import Champion, load_champion
from trainers.env import OwnEnv, TrainingEnv
from trainers.evolve import Progress, evolve
from trainers.runs.advice import saying_how_to_resume
from trainers.runs.checkpoint import Checkpoint
from trainers.runs.config import RunConfig, completed, portable
from trainers.runs.files import reading
from trainers.runs.folder import RunFolder, claim_path
from trainers.trainer import Trainer, trainer_named


class Run(NamedTuple):
    """A finished run."""

    folder: Path
    champion: Champion
    generations_run: int  # by this call: 0 if the run was already finished


def train(
    algorithm: str,
    *,
    preset: str | None = None,
    env: str | OwnEnv | None = None,
    out: str | os.PathLike[str] | None = None,
    against: str | os.PathLike[str] | None = None,
    threads: int | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Run:
    """Run "gp", "gnp" or any registered trainer into `out`, by default a new folder in runs/.

    `options` are the algorithm's settings and the env's keywords, and override the preset. `env`
    is an id, or a user's own env, vector env or function that makes an env. `against` is the folder
    of a stress search, whose faults and worlds join the training episodes.
    """
    config = RunConfig.create(algorithm, preset, env, options | {"against": against})
    return start(config, None if out is None else RunFolder(out), env, threads, progress)


def start(
    config: RunConfig,
    folder: RunFolder | None,
    env: str | OwnEnv | None = None,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Run:
    """Nothing is written until the settings and the env have proved sound."""
    if folder is not None:
        folder.check_unused()
    with trainer_for(config, env, threads) as (trainer, config):
        _check_disturbance(trainer.env.task)
        name = f"{config.algorithm}-{config.preset}-seed{config.settings['seed']}"
        folder = folder or RunFolder(claim_path(Path("runs", name)))
        with folder.locked():
            folder.create(config)
            with saying_how_to_resume(folder.path, config.own_env):
                folder.rewind(latest := folder.load_checkpoint())
                return _finish(trainer, config, folder, latest, progress)


def resume(
    folder: str | os.PathLike[str],
    *,
    generations: int | None = None,
    env: OwnEnv | None = None,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Run:
    """Continue a run, to `generations` in all if given, with the result of an unbroken one.

    A run on a user's own env needs that `env` again.
    """
    run = RunFolder(folder)
    if not run.holds_run():
        raise ValueError(f"{run.path} holds no run: it has no {run.config.name}")
    with run.locked():
        stored, latest = RunConfig.load(run.config), run.load_checkpoint()
        config = stored if generations is None else stored.with_generations(generations)
        if latest.generations >= config.trainer_settings().generations:
            if latest.generations < stored.trainer_settings().generations:
                raise ValueError(
                    f"{run.path} is unfinished, and already at generation {latest.generations}: "
                    "generations must be more than that"
                )
            return Run(run.path, load_champion(run.champion), 0)
        if config.own_env != (env is not None):
            raise ValueError(
                f"{run.path} was trained on a user's own env: call trainers.resume(folder, env=...)"
                if config.own_env
                else f"{run.path} was trained on {config.env_id}, and cannot go on in another env"
            )
        with (
            saying_how_to_resume(run.path, config.own_env),
            trainer_for(config, env, threads) as (trainer, found),
        ):
            if config.own_env and (task := trainer.env.task):
                keywords = completed(config.env_settings, type(task))
                config = msgspec.structs.replace(config, env_settings=keywords)
            if found != config:
                raise ValueError(f"{run.path} was trained on an env with other keywords")
            if latest.generations:
                with reading(run.checkpoint):
                    trainer.restore(latest.state)
            run.rewind(latest)
            config.save(run.config)
            return _finish(trainer, config, run, latest, progress)


@contextlib.contextmanager
def trainer_for(
    config: RunConfig, env: Any, threads: int | None
) -> Iterator[tuple[Trainer, RunConfig]]:
    """Also gives the config, with the keywords of the task if a user's own env holds one."""
    threads, settings = thread_count(threads), config.trainer_settings()
    env = env if config.own_env else config.env_id
    made = TrainingEnv(env, config.env_settings, settings.max_episode_steps, threads, settings.seed)
    with contextlib.closing(made):
        if config.own_env:
            made.disturb(config.env_settings.get("disturbance"))
            keywords = portable(made.task) if made.task else {}
            config = msgspec.structs.replace(config, env_settings=keywords)
        made.add_findings(config.added_faults, config.added_worlds)
        yield trainer_named(config.algorithm)(settings, made), config


def _check_disturbance(task: Task | None) -> None:
    """A user's own env is not ours to change, so a disturbance that moves nothing is refused."""
    share = task and task.disturbance
    if task and share and (least := moving_something(task).disturbance) != share:
        raise ValueError(
            f"the env's disturbance of {share:g} rounds to no obstacle on its map: "
            f"make it with disturbance={least:.3g} to move one, or with 0"
        )


def _finish(
    trainer: Trainer,
    config: RunConfig,
    folder: RunFolder,
    latest: Checkpoint,
    progress: Progress | None,
) -> Run:
    evolve(trainer, config, folder, latest, progress)
    champion = load_champion(folder.champion)
    return Run(folder.path, champion, champion.generations - latest.generations)
