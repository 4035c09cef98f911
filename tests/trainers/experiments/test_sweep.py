import shutil
import threading
import time
from functools import partial
from pathlib import Path

import filelock
import pytest
from distributed import Client, LocalCluster

from gym_robust_nav import evaluate
from tests.trainers.experiments import mishaps
from tests.trainers.small import read, result, steps_shown, stop_after
from trainers import load_policy, train
from trainers.cli import main
from trainers.experiments import cluster, jobs
from trainers.experiments.experiment import Compute, run_jobs
from trainers.experiments.sweep import sweep
from trainers.runs.config import RunConfig

SMALL = {"generations": 6, "parents": 12, "max_episode_steps": 3000}
FILE = """algorithm = "gp"
preset = "paper"
seeds = 2
suite = "layouts"
episodes = 10
[settings]
generations = 6
parents = 12
max_episode_steps = 3000
[grid]
worlds = [1, 3]
"""
NAMES = [f"worlds={worlds},seed={seed}" for worlds in (1, 3) for seed in (0, 1)]


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    home = tmp_path_factory.mktemp("local")
    (home / "sweep.toml").write_text(FILE)
    return sweep(home / "sweep.toml", home / "out", Compute(workers=2))


@pytest.fixture
def copy(local):
    Path("sweep.toml").write_text(FILE)
    return Path(shutil.copytree(local.folder, "runs/sweep"))


@pytest.fixture(scope="module")
def client():
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            processes=True,
            host="127.0.0.1",
            protocol="tcp://",
            dashboard_address="127.0.0.1:0",
        ) as workers,
        Client(workers, set_as_default=False) as client,
    ):
        yield client


def job(name, measure=mishaps.held_out, **options):
    config = RunConfig.create("gp", "paper", None, SMALL | {"worlds": 1} | options)
    return jobs.Job(name, config, measure)


def assert_equal_sweeps(one, other):
    for name in NAMES:
        assert result(one / "runs" / name) == result(other / "runs" / name)
        assert steps_shown(one / "runs" / name) == list(range(6))
    for table in "results.csv", "summary.csv":
        assert read(one / table) == read(other / table)


def test_a_row_is_what_train_and_evaluate_give(local):
    run = train("gp", preset="paper", worlds=3, seed=1, **SMALL)
    assert result(run.folder) == result(local.folder / "runs" / NAMES[3])
    report = evaluate(load_policy(run.folder), suite="layouts", episodes=10, path_ratio=False)
    rates = [report.estimate(trial).mean for trial in report.trials]
    *_, other, row = read(local.folder / "results.csv")
    assert (row["worlds"], row["seed"]) == ("3", "1")
    assert float(row["held_out/success_rate"]) == run.champion.held_out["success_rate"]
    assert [float(row[f"condition/{name}"]) for name in ("own layout", "new layouts")] == rates
    [cell] = [it for it in read(local.folder / "summary.csv") if it["metric"] == "suite/worst"][1:]
    assert float(cell["mean"]) == pytest.approx((min(rates) + float(other["suite/worst"])) / 2)


def test_finished_runs_are_skipped_and_broken_ones_resumed(local, copy, every_checkpoint, capsys):
    finished = {file: file.stat().st_mtime_ns for file in (copy / "runs" / NAMES[0]).glob("[!.]*")}
    for name in NAMES[2:]:
        shutil.rmtree(copy / "runs" / name)
    with pytest.raises(KeyboardInterrupt):
        broken = copy / "runs" / NAMES[2]
        train("gp", preset="paper", worlds=3, out=broken, progress=stop_after(2), **SMALL)
    assert main(["sweep", "sweep.toml", "--workers", "1"]) == 0
    assert "2 skipped, 1 resumed, 1 trained" in capsys.readouterr().out
    assert finished == {file: file.stat().st_mtime_ns for file in finished}
    assert_equal_sweeps(copy, local.folder)


def test_a_failed_run_spares_the_rest_and_shows_in_the_exit_code(local, copy, capsys):
    (copy / "runs" / NAMES[1] / "checkpoint.npz").write_bytes(b"cut off")
    assert main(["sweep", "sweep.toml", "--workers", "1"]) == 2
    assert "1 of 4 runs failed" in capsys.readouterr().err
    rows, whole = read(copy / "results.csv"), read(local.folder / "results.csv")
    assert "damaged" in rows[1]["error"]
    assert rows[1]["suite/mean"] == ""
    assert rows[:1] + rows[2:] == whole[:1] + whole[2:]


def test_other_settings_and_other_folders_are_refused(local, copy):
    Path("sweep.toml").write_text(FILE.replace("parents = 12", "parents = 11"))
    with pytest.raises(ValueError, match=r"differs in parents \(12, not 11\)"):
        sweep("sweep.toml")
    with pytest.raises(ValueError, match="something other than a sweep"):
        sweep("sweep.toml", out=".")
    with filelock.FileLock(copy / ".lock"), pytest.raises(ValueError, match="is running in"):
        sweep("sweep.toml")
    assert_equal_sweeps(copy, local.folder)


def test_dead_processes_lose_only_the_job_that_keeps_killing_them():
    planned = [
        job("once", partial(mishaps.die_once, Path("died").absolute())),
        job("always", mishaps.die_always),
        job("error", mishaps.raise_an_error),
        job("sound"),
    ]
    outcomes = run_jobs("test", planned, Path("out"), Compute(workers=2))
    assert Path("died").exists()
    assert outcomes["once"].measured == outcomes["sound"].measured is not None
    assert "died 3 times" in outcomes["always"].error
    assert outcomes["error"].error == "KeyError: '[bold]odd'"


def test_a_retry_waits_for_the_lock_of_the_attempt_before():
    Path("run").mkdir()
    Path("flag").touch()
    held = filelock.FileLock("run/.job.lock", thread_local=False)
    held.acquire()
    untouched = []

    def let_go():
        untouched.append(not Path("run/config.json").exists())
        held.release()

    threading.Timer(0.3, let_go).start()
    assert jobs.do_job(job("run"), Path("run"), Path("flag"), 1).status == "trained"
    assert untouched == [True]


@pytest.mark.parametrize("on_dask", [False, True])
def test_ctrl_c_ends_runs_that_would_take_days(on_dask, request):
    compute = Compute(workers=1)
    if on_dask:
        compute = Compute(scheduler=request.getfixturevalue("client").scheduler.address)
    folder = Path("out/runs/long")

    def interrupt(*_):
        while not (folder / "champion.json").exists():
            time.sleep(0.05)
        raise KeyboardInterrupt

    planned = [job("long", generations=10_000_000)]
    with pytest.raises(KeyboardInterrupt):
        run_jobs("test", planned, Path("out"), compute, interrupt)
    with filelock.FileLock(folder / ".job.lock", timeout=60):
        assert (folder / "checkpoint.npz").exists()


def test_dask_equals_local(local, client):
    Path("sweep.toml").write_text(FILE)
    assert main(["sweep", "sweep.toml", "--scheduler", client.scheduler.address]) == 0
    assert_equal_sweeps(Path("runs/sweep"), local.folder)


def test_workers_that_cannot_see_the_folder_say_so(client):
    flag = Path("not-mounted/flag").absolute()
    with (
        pytest.raises(ValueError, match=r"workers tcp://127.0.0.1.* cannot see .*not-mounted"),
        cluster.dask_workers(client.scheduler.address, flag),
    ):
        pass
    late = client.submit(jobs.do_job, job("run"), flag.parent / "run", flag, 1).result()
    assert "cannot see" in late.error
    assert not flag.parent.exists()


def test_dask_equals_local_when_a_worker_is_killed(local, client):
    Path("sweep.toml").write_text(FILE)
    client.run(mishaps.die_in_mid_run, Path("died").absolute(), NAMES[2], 3)
    findings = sweep("sweep.toml", compute=Compute(scheduler=client.scheduler.address))
    assert Path("died").exists()
    assert findings.outcomes[NAMES[2]].status == "resumed"
    assert_equal_sweeps(findings.folder, local.folder)
