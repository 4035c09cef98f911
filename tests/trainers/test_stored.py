"""Stored files: old ones open, and damaged ones are refused by name."""

import contextlib
import io
import json
import shutil
import zipfile
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gym_robust_nav import LIDAR
from gym_robust_nav.maps import Disc, Map
from gym_robust_nav.seeds import Purpose, derive_seeds
from tests.odd import fuzzing, put, spoil
from tests.trainers.small import SMALL, TRAINERS, each_algorithm, needs_sb3, play, result, small_run
from trainers import load_champion, load_policy, resume
from trainers.runs.checkpoint import Checkpoint

FIXTURES = Path(__file__).parents[1] / "fixtures"
FILES = "config.json", "checkpoint.npz", "metrics.csv", "champion.json"
TINY = {
    "gp": {"depth": 3, "map": Map((120, 80), obstacles=[Disc((60, 40), 8)]), "start": (20, 40)},
    "gnp": {"population": 6, "judgment_nodes": 4, "processing_nodes": 2},
}


def tiny_run(algorithm, out, generations=2):
    faults = [{"kind": "dropout", "sensor": 1, "probability": 0.1}]
    return small_run(algorithm, out, generations=generations, faults=faults, **TINY[algorithm])


def stored_run(algorithm):
    [folder] = FIXTURES.glob(f"{algorithm}-run-v?")
    return Path(shutil.copytree(folder, "run", dirs_exist_ok=True))


def contents(folder):
    return {name: (folder / name).read_bytes() for name in FILES if (folder / name).exists()}


@each_algorithm
def test_a_run_of_the_first_format_opens_and_resumes(algorithm):
    folder = stored_run(algorithm)
    champion, metrics = result(folder)
    policy = load_policy(folder)
    assert play(policy, gym.make(policy.env_id, 5, **policy.env_settings), 0)[1] == 5
    load_champion(folder).save(Path("again.json"))
    again = json.loads(Path("again.json").read_text())
    assert again.items() >= (json.loads(champion) | {"version": 2}).items()
    assert policy.max_episode_steps == SMALL[algorithm]["max_episode_steps"]

    assert resume(folder, generations=4).generations_run == 2
    assert result(folder)[1].startswith(metrics)
    assert [line.count(",") for line in result(folder)[1].splitlines()] == [
        metrics.split("\n")[0].count(",")
    ] * 5


@pytest.mark.parametrize("name", ["gp", "gnp", "gp-map", "gnp-map", "gp-own-env"])
def test_a_run_of_the_first_release_goes_on_as_it_did_there(name):
    """That release wrote `resumed.json`. The imported maps have a sealed room."""
    env = gym.make_vec("RobustNav-v0", 16, size=(140, 120), coverage=0.1) if "own" in name else None
    folder = stored_run(name)
    resume(folder, generations=3, env=env)
    assert np.load(io.BytesIO((folder / "checkpoint.npz").read_bytes()))["version"] == 2
    champion, metrics = result(resume(folder, generations=4, env=env).folder)
    found = json.loads(champion) | {"metrics": metrics}
    assert found.items() >= json.loads((folder / "resumed.json").read_text()).items()


@pytest.mark.parametrize("algorithm", ["cma", pytest.param("ppo", marks=needs_sb3)])
def test_a_stored_run_of_a_network_resumes(algorithm):
    """Rounding may differ on another machine, and so may torch's random numbers."""
    metrics = result(folder := stored_run(algorithm))[1]
    assert resume(folder, generations=3).generations_run == 1
    assert result(folder)[1].startswith(metrics)
    if algorithm == "cma":
        found, stored = (
            np.loadtxt(folder / name, delimiter=",", skiprows=1)
            for name in ("metrics.csv", "resumed.csv")
        )
        assert found == pytest.approx(stored, rel=1e-4)


@pytest.mark.parametrize("algorithm", ["cma", "ppo"])
def test_a_stored_network_repeats_its_held_out_score(algorithm):
    policy = load_policy(stored_run(algorithm))
    env = gym.make(policy.env_id, policy.max_episode_steps, **policy.env_settings)
    seeds = derive_seeds(Purpose.HELD_OUT, {"cma": 100, "ppo": 200}[algorithm], 0).tolist()
    mean = np.mean([play(policy, env, seed)[0] for seed in seeds])
    assert policy.champion.held_out["return"] == pytest.approx(mean, rel=1e-4)


def newer(data):
    if data.startswith(b"{"):
        return data.replace(b'"version": 1', b'"version": 9', 1)
    return with_arrays(data, version=9)


def with_arrays(data, **changes):
    np.savez(changed := io.BytesIO(), **{**np.load(io.BytesIO(data)), **changes})
    return changed.getvalue()


DAMAGE = {
    "no such file": None,
    "is empty": lambda data: b"",
    "cut off": lambda data: data[: len(data) // 2],
    "version 9.*upgrade": newer,
}


@pytest.mark.parametrize("message", DAMAGE)
@pytest.mark.parametrize("name", ["config.json", "checkpoint.npz", "champion.json"])
def test_a_damaged_file_is_named_and_nothing_is_overwritten(name, message):
    folder = stored_run("gp")
    if DAMAGE[message]:
        (folder / name).write_bytes(DAMAGE[message]((folder / name).read_bytes()))
    else:
        (folder / name).unlink()
    before = contents(folder)
    with pytest.raises(ValueError, match=f"{name}.*{message}|has no {name}"):
        load_champion(folder) if name == "champion.json" else resume(folder, generations=4)
    with pytest.raises(ValueError, match=r"already holds a run|would overwrite"):
        tiny_run("gp", folder)
    assert contents(folder) == before


def test_metrics_that_fall_short_of_the_checkpoint_are_refused():
    folder = stored_run("gp")
    (folder / "metrics.csv").write_text("generation\n0\n")
    before = contents(folder)
    with pytest.raises(ValueError, match=r"metrics\.csv has fewer generations"):
        resume(folder, generations=4)
    assert contents(folder) == before


@pytest.mark.parametrize(
    ("algorithm", "path", "text", "message"),
    [
        ("gp", ("controller", "tree"), '["if-not",' * 5_000 + '"move"' + "]" * 5_000, "deep|level"),
        (
            "gp",
            ("controller", "tree"),
            '["if-not",' * 6 + '"move"' + ',"left","left"]' * 6,
            "level",
        ),
        ("gp", ("controller", "tree"), '["if-or", "move"]', "takes 4 arguments"),
        ("gp", ("format",), '"gym-robust-nav run"', "not a champion"),
        ("gp", ("env_settings", "disturbance"), "20", "disturbance"),
        ("gp", ("env_settings", "render_mode"), '"human"', "render_mode"),
        ("gp", ("env_settings", "map"), '"lab.png"', "its map must be"),
        ("gp", ("held_out",), '{"\\u001b[2J": 1}', "held_out"),
        ("gnp", ("controller", "start"), "6", "not among the 6"),
        ("gnp", ("controller", "judgment_nodes", 0, 1, "next"), "65536", "out of range"),
        ("gnp", ("controller", "judgment_nodes", 0, 1, "channel"), "8", "sensor"),
        ("gnp", ("controller", "processing_nodes", 0, 1, "channel"), "2", "action"),
        ("gnp", ("controller", "processing_nodes", 0, 1, "q"), "NaN", "finite|NaN"),
        ("gnp", ("controller", "ports", "idle", 0), "NaN", "finite|NaN"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_an_impossible_champion_is_refused(algorithm, path, text, message):
    file = stored_run(algorithm) / "champion.json"
    put(data := json.loads(file.read_text()), path, "@")
    file.write_text(json.dumps(data).replace('"@"', text))
    with pytest.raises(ValueError, match=rf"champion\.json: .*({message})"):
        load_champion(file)


@each_algorithm
def test_a_checkpoint_is_checked_before_kernels_read_it(algorithm):
    file = stored_run(algorithm) / "checkpoint.npz"
    ranked = Checkpoint.load(file).state["ranked"]
    wild = ranked.copy()
    (wild if algorithm == "gp" else wild["otherwise"])[-1, 0] = 200
    for population in wild, ranked[1:], ranked[0], np.zeros(ranked.shape), np.array("text"):
        Checkpoint(2, {"ranked": population}).save(file)
        with pytest.raises(ValueError, match=r"checkpoint\.npz"):
            resume("run", generations=4)


def test_a_checkpoint_is_never_unpickled_or_unpacked_without_limit(monkeypatch):
    file = stored_run("gp") / "checkpoint.npz"
    file.write_bytes(with_arrays(file.read_bytes(), ranked=np.array([print], object)))
    with pytest.raises(ValueError, match="allow_pickle"):
        Checkpoint.load(file)
    monkeypatch.setattr("trainers.runs.checkpoint.MAX_BYTES", 1 << 20)
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("ranked.npy", bytes(2 << 20))
    with pytest.raises(ValueError, match="unpacks to more than 1 MB"):
        Checkpoint.load(file)


@fuzzing
@given(st.sampled_from([*TRAINERS, "cma", "ppo"]), st.data())
def test_an_edited_champion_runs_or_raises_a_value_error(algorithm, data):
    spoil(stored_run(algorithm) / "champion.json", data)
    with contextlib.suppress(ValueError):
        champion = load_champion("run")
        assert champion.controller.text()
        assert algorithm not in TRAINERS or champion.controller.graphviz()
        env = gym.make(
            TRAINERS[algorithm].env_id if algorithm in TRAINERS else LIDAR,
            3,
            **champion.env_settings,
        )
        play(champion.policy(), env, 0)


@fuzzing
@given(st.sampled_from([*TRAINERS, "cma"]), st.data())
def test_an_edited_config_resumes_or_raises_a_value_error(algorithm, data):
    spoil(stored_run(algorithm) / "config.json", data)
    with contextlib.suppress(ValueError):
        assert resume("run", generations=3).champion.generations == 3


@fuzzing
@given(st.sampled_from(list(TRAINERS)), st.integers(0), st.integers(1, 255))
def test_a_changed_byte_never_changes_what_a_checkpoint_holds(algorithm, place, bits):
    file = stored_run(algorithm) / "checkpoint.npz"
    before, data = Checkpoint.load(file), bytearray(file.read_bytes())
    data[place % len(data)] ^= bits
    file.write_bytes(data)
    with contextlib.suppress(ValueError):
        after = Checkpoint.load(file)
        assert after.generations == before.generations
        assert np.array_equal(after.state["ranked"], before.state["ranked"])
