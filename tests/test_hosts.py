"""Other processes and awkward machines, and the pool of threads."""

import os
import subprocess
import sys
import textwrap
import threading

import pytest

from gym_robust_nav.threads import run_threads

CHILDREN = """
    import hashlib
    import multiprocessing
    import sys

    import gymnasium as gym
    import numpy as np

    def episode():
        digest = hashlib.sha256()
        tasks = {"KheperaWallFollow": {"disturbance": 1}, "LidarNav": {"people": 2}}
        for name, keywords in tasks.items():
            envs = gym.make_vec(f"gym_robust_nav:{name}-v0", 2_048, threads=2, **keywords)
            envs.reset(seed=0)
            for _ in range(5):
                digest.update(envs.step(np.ones((2_048, 2)))[0])
        return digest.hexdigest()

    if __name__ == "__main__":
        print(episode())
        for method in multiprocessing.get_all_start_methods():
            with multiprocessing.get_context(method).Pool(1) as pool:
                print(pool.apply_async(episode).get(timeout=240))
        assert not {"torch", "pygame", "matplotlib", "shapely", "tensorboard"} & set(sys.modules)
"""
# The cache treats all kernels alike, and these compile in a moment.
CALLEE = """
    from gym_robust_nav._native import inline

    @inline
    def scaled(x):
        return {factor} * x
"""
CALLER = """
    import sys

    from callee import scaled
    from gym_robust_nav._native import kernel

    @kernel
    def answer(x):
        return scaled(x)

    for x in sys.argv[1:]:
        print(x, answer(float(x) if "." in x else int(x)))
    print("compiled", sum(answer.stats.cache_misses.values()))
"""
# Permissions do not stop root, so the script itself refuses to write in the cache.
READ_ONLY = """
    import os
    import sys

    def refuse_writes(event, arguments):
        writes = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
        if writes and str(arguments[0]).startswith(os.environ["NUMBA_CACHE_DIR"]):
            raise PermissionError(arguments[0])

    if "READ_ONLY" in os.environ:
        sys.addaudithook(refuse_writes)
"""


def start(script, *arguments, **variables):
    """Run a script with no display."""
    environment = {name: value for name, value in os.environ.items() if "DISPLAY" not in name}
    command = [sys.executable, "-B", script, *arguments]
    return subprocess.Popen(command, env=environment | variables, stdout=subprocess.PIPE, text=True)


def lines(process):
    output, _ = process.communicate()
    assert process.returncode == 0
    return output.splitlines()


@pytest.fixture
def caller(tmp_path):
    (tmp_path / "callee.py").write_text(textwrap.dedent(CALLEE.format(factor=2)))
    (tmp_path / "caller.py").write_text(textwrap.dedent(CALLER))
    return tmp_path / "caller.py"


def test_children_of_every_kind_agree_with_a_parent_that_used_threads(tmp_path):
    (script := tmp_path / "children.py").write_text(textwrap.dedent(CHILDREN))
    parent, *children = lines(start(script))
    assert set(children) == {parent}


def test_four_processes_share_a_cold_cache_which_notices_an_edited_callee(caller, tmp_path):
    def run(*arguments):
        return start(caller, *arguments, NUMBA_CACHE_DIR=str(tmp_path / "cache"))

    for process in [run("1", "1.5"), run("1.5", "1"), run("1", "1.5"), run("1.5", "1")]:
        assert sorted(lines(process)[:2]) == ["1 2", "1.5 3.0"]
    assert lines(run("1", "1.5")) == ["1 2", "1.5 3.0", "compiled 0"]
    (tmp_path / "callee.py").write_text(textwrap.dedent(CALLEE.format(factor=3)))
    assert lines(run("1")) == ["1 3", "compiled 1"]


def test_kernels_run_with_nowhere_to_cache_them(caller, tmp_path):
    nowhere = str(caller / "cache")  # not even root can make a folder inside a file
    assert lines(start(caller, "1", NUMBA_CACHE_DIR=nowhere, HOME=nowhere)) == ["1 2", "compiled 1"]
    assert {path.name for path in tmp_path.iterdir()} == {"caller.py", "callee.py"}


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[: len(data) // 2],
        lambda data: data[:200] + bytes(len(data) // 2) + data[200 + len(data) // 2 :],
    ],
    ids=["empty", "cut off", "partly zeroed"],
)
def test_a_damaged_cache_is_compiled_again_and_mended(caller, tmp_path, damage):
    def run():
        return lines(start(caller, "1", NUMBA_CACHE_DIR=str(tmp_path / "cache")))

    run()
    for file in (tmp_path / "cache").rglob("*.nb?"):
        file.write_bytes(damage(file.read_bytes()))
    assert [run(), run()] == [["1 2", "compiled 1"], ["1 2", "compiled 0"]]


def test_kernels_run_when_the_disk_fills_up(caller, tmp_path):
    pytest.importorskip("resource")
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))"
    caller.write_text(limit + caller.read_text())
    cache = tmp_path / "cache"
    assert lines(start(caller, "1", NUMBA_CACHE_DIR=str(cache))) == ["1 2", "compiled 1"]
    assert not [path for path in cache.rglob("*") if path.is_file()]


def test_a_warm_cache_is_used_though_it_is_read_only(caller, tmp_path):
    caller.write_text(textwrap.dedent(READ_ONLY) + caller.read_text())
    cache = {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    lines(start(caller, "1", **cache))
    for _ in range(2):  # the second run shows that the first could not save what it compiled
        seen = lines(start(caller, "1", "1.5", READ_ONLY="1", **cache))
        assert seen == ["1 2", "1.5 3.0", "compiled 1"]


def test_threads_run_at_once():
    barrier, done = threading.Barrier(3, timeout=60), []
    run_threads(3, lambda thread: done.append((thread, barrier.wait())))
    assert sorted(thread for thread, _ in done) == [0, 1, 2]


def test_an_error_in_another_thread_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        run_threads(2, lambda thread: 1 / (thread - 1))
