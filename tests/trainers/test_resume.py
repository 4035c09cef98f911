"""A run that is stopped in any way goes on to the result of an unbroken one."""

import errno
import itertools
import json
import multiprocessing
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import filelock
import pytest

from tests.trainers.small import (
    arguments,
    each_algorithm,
    each_preset,
    result,
    small_run,
    steps_shown,
    stop_after,
)
from trainers import resume
from trainers.cli import main
from trainers.runs.checkpoint import Checkpoint
from trainers.runs.folder import RunFolder

COMMAND = [sys.executable, "-m", "trainers.cli"]
needs_fork = pytest.mark.skipif(not hasattr(os, "fork"), reason="no fork")
# Python 3.12 warns of any fork after threads; that it works is what these tests show.
pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")


def exit_code_of(function, *given):
    child = multiprocessing.get_context("fork").Process(target=function, args=given)
    child.start()
    child.join(240)
    child.kill()
    return child.exitcode


@each_preset
def test_two_resumes_equal_an_unbroken_run_even_within_one_second(algorithm, preset, monkeypatch):
    monkeypatch.setattr(time, "time", lambda: 1_800_000_000.0)
    whole = small_run(algorithm, "whole", preset, 10, threads=1)
    small_run(algorithm, "part", preset, 4, threads=2)
    with pytest.raises(KeyboardInterrupt) as stop:
        resume("part", generations=10, progress=stop_after(8))
    assert stop.value.__notes__ == ["To go on: robust-nav resume part"]
    run = resume("part", threads=3)
    assert result(run.folder) == result(whole.folder)
    assert (run.folder / "config.json").read_text() == (whole.folder / "config.json").read_text()
    assert steps_shown(run.folder) == list(range(10))
    assert resume("part").generations_run == resume("part", generations=2).generations_run == 0
    assert result(run.folder) == result(whole.folder)


@each_preset
def test_a_break_after_every_generation_changes_nothing(algorithm, preset):
    whole = small_run(algorithm, "whole", preset, 4)
    part = small_run(algorithm, "part", preset, 1)
    for generations in 2, 3, 4:
        resume("part", generations=generations)
    assert result(part.folder) == result(whole.folder)


def fail_at_write(number, failure, patch):
    """Each file is synced before it counts, so this fails between any two of a run's writes."""
    calls = itertools.count()

    def sync(descriptor):
        if next(calls) == number:
            os.ftruncate(descriptor, max(os.fstat(descriptor).st_size - 5, 0))
            failure()

    patch(os, "fsync", sync)


def check_it_recovers(folder, whole):
    if (folder / "config.json").exists():
        resume(folder)
    else:
        small_run("gp", folder)
    assert result(folder) == result(whole)
    assert steps_shown(folder) == [0, 1, 2]


@needs_fork
def test_sigkill_in_any_write(every_checkpoint):
    def killed_run(number):
        fail_at_write(number, lambda: os.kill(os.getpid(), signal.SIGKILL), setattr)
        small_run("gp", str(number))

    whole = small_run("gp", "whole").folder
    for number in itertools.count():
        if not (code := exit_code_of(killed_run, number)):
            break
        assert code == -signal.SIGKILL
        check_it_recovers(Path(str(number)), whole)
    assert number >= 10


def test_a_full_disk_in_any_write(every_checkpoint, capsys):
    def no_space():
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    whole = small_run("gp", "whole").folder
    command = ["train", "gp", "--preset=paper", "--generations=3", *arguments("gp")]
    for number in itertools.count():
        with pytest.MonkeyPatch.context() as patch:
            fail_at_write(number, no_space, patch.setattr)
            if not main([*command, f"--out={number}"]):
                break
        complaint = capsys.readouterr().err.splitlines()[-1]
        assert os.strerror(errno.ENOSPC) in complaint
        assert complaint.endswith(f"robust-nav resume {number}") == (number > 0)
        check_it_recovers(Path(str(number)), whole)
    assert number >= 10


def test_an_event_file_that_was_cut_off_hides_nothing(every_checkpoint):
    with pytest.raises(KeyboardInterrupt):
        small_run("gp", "run", generations=6, progress=stop_after(3))
    (file,) = Path("run").glob("events.*")
    file.write_bytes(file.read_bytes() + file.read_bytes()[:20])
    assert steps_shown(resume("run").folder) == list(range(6))


@pytest.mark.skipif(sys.platform == "win32", reason="no SIGINT for one process")
@each_algorithm
def test_ctrl_c_on_the_real_command_which_meanwhile_keeps_others_out(algorithm):
    checkpoint = Path("my run/checkpoint.npz")
    command = ["train", algorithm, "--out=my run", "--generations=9999999", *arguments(algorithm)]
    with subprocess.Popen(
        [*COMMAND, *command],
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # CI may ignore it
    ) as process:
        try:
            while not (checkpoint.exists() and Checkpoint.load(checkpoint).generations):
                assert process.poll() is None, process.stderr.read()
                time.sleep(0.05)
            with pytest.raises(ValueError, match="another process is training in my run"):
                resume("my run")
            with pytest.raises(ValueError, match="already holds a run"):
                small_run(algorithm, "my run")
            process.send_signal(signal.SIGINT)
            said = process.communicate(timeout=120)[1]
        finally:
            process.kill()
    assert process.returncode == 130
    assert said == "robust-nav: stopped. To go on: robust-nav resume 'my run'\n"
    total = Checkpoint.load(checkpoint).generations + 2
    assert resume("my run", generations=total).generations_run == 2
    assert steps_shown(checkpoint.parent) == list(range(total))


@each_algorithm
def test_a_new_process_with_other_threads_resumes_to_the_same_result(algorithm):
    whole = small_run(algorithm, "whole", None, 10, threads=1)
    part = small_run(algorithm, "part", None, 4, threads=1)
    command = [*COMMAND, "resume", "part", "--generations=10", "--threads=2"]
    subprocess.run(command, check=True, capture_output=True)
    assert result(part.folder) == result(whole.folder)


@needs_fork
@each_algorithm
def test_a_fork_after_training_trains_alike(algorithm):
    parent = small_run(algorithm, "parent", threads=2)
    assert exit_code_of(lambda: small_run(algorithm, "child", threads=2)) == 0
    assert result(Path("child")) == result(parent.folder)


def test_of_two_that_start_into_one_folder_the_second_is_refused():
    with RunFolder("run").locked(), pytest.raises(ValueError, match="another process"):
        small_run("gp", "run")
    assert not Path("run/config.json").exists()


def test_an_unfinished_run_cannot_be_cut_short_of_its_checkpoint(every_checkpoint):
    with pytest.raises(KeyboardInterrupt):
        small_run("gp", "run", generations=100, progress=stop_after(5))
    with pytest.raises(ValueError, match="unfinished, and already at generation 5"):
        resume("run", generations=5)
    assert json.loads(Path("run/config.json").read_text())["settings"]["generations"] == 100


def test_a_lock_left_by_another_host_is_named(monkeypatch):
    small_run("gp", "run")
    monkeypatch.setattr("filelock.FileLock", filelock.SoftFileLock)  # as where flock is lacking
    Path("run/.lock").write_text("4242\nnode-7\n")
    with pytest.raises(ValueError, match=r"process 4242 on the host node-7 left run.\.lock"):
        resume("run", generations=4)
