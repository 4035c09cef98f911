import re
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from trainers.cli import main
from trainers.experiments.grid import folder_name, label, read_grid

HEAD = 'algorithm = "gp"\npreset = "paper"\n'


def read(text, path="sweep.toml"):
    Path(path).write_bytes(text.encode())
    return read_grid(Path(path))


def test_a_grid_is_every_combination_with_every_seed():
    grid = read(
        'algorithm = "gp"\nseeds = [3, 7]\n[settings]\nparents = 4\n'
        '[grid]\npreset = ["paper", "robust"]\nlayout = [1, "None"]'
    )
    runs = [
        (run.preset, run.env_settings["layout"], run.settings["seed"], run.settings["parents"])
        for cell in grid.cells
        for run in cell.runs.values()
    ]
    assert runs == [(p, x, s, 4) for p in ("paper", "robust") for x in (1, None) for s in (3, 7)]
    assert next(iter(grid.cells[0].runs)) == "layout=1,preset=paper,seed=3"


def test_a_file_from_windows_finds_its_map_and_suite_beside_it():
    home = Path("my sweeps")
    home.mkdir()
    pixels = np.full((40, 60), 255, np.uint8)
    pixels[15:25, 25:30] = 0
    Image.fromarray(pixels).save(home / "büro.png")
    (home / "wear.toml").write_text('[[conditions]]\nname = "sound"')
    text = HEAD + 'suite = "wear.toml"\n[grid]\nmap = ["büro.png", "box"]\n'
    clean = read(text, home / "clean.toml")
    assert read("\ufeff" + text.replace("\n", "\r\n"), home / "windows.toml") == clean
    maps = [run.env_settings["map"] for cell in clean.cells for run in cell.runs.values()]
    assert isinstance(maps[0], dict)
    assert (maps[1], clean.suite.name) == ("box", "wear")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("seed = 3", "did you mean 'seeds'"),
        ("[grids]", "did you mean 'grid'"),
        ("[grid]\nworlsd = [1]", "did you mean 'worlds'"),
        ("[grid]\nworlds = [1, 0]", "worlds must be from 1"),
        ("[grid]\nworlds = 5", "must list one or more"),
        ("[grid]\nworlds = []", "must list one or more"),
        ("[grid]\nworlds = [2, 2]", "twice"),
        ("[grid]\nseed = [1, 2]", "give seeds above"),
        ('[grid]\npreset = ["robust"]', "both fixed and in the grid"),
        ("[grid]\nstart = [[40, 40], [0, 0]]", "start"),
        ('[grid]\nmap = ["lost.png"]', "lost.png"),
        ("[settings]\nlayout = 2027-01-01", "layout cannot be"),
        ("[settings]\nworlds = 1\n[grid]\nworlds = [2]", "both fixed and in the grid"),
        ("grid = 3", "must be a table"),
        ("seeds = 0", "number of seeds"),
        ("seeds = [-1]", "a seed must be"),
        ("seeds = 9999\n[grid]\nworlds = [1, 2]", "the limit is 10,000"),
        ('suite = "drfit"', "did you mean 'drift'"),
        ('suite = "sensor-model"', "unknown suite 'sensor-model'"),
        ('suite = "disturbance"\n[settings]\nmap = "box"', "nothing on the map can move"),
        ("episodes = 5", "for a suite"),
        ('env = "KheperaWallFollow-v0"', "GP needs"),
        ("worlds = ", "line 3"),
    ],
)
def test_a_bad_file_fails_in_one_line_before_any_run(text, message, capsys):
    Path("bad.toml").write_text(HEAD + text + "\n")
    assert main(["sweep", "bad.toml"]) == 2
    [line] = capsys.readouterr().err.strip().splitlines()
    assert message in line
    assert not Path("runs").exists()


values = st.one_of(st.text(), st.sampled_from(["Box", "box", "../a", "a.", "CON"]), st.floats())


@given(values, values, st.text())
def test_folder_names_are_safe_and_distinct(one, other, key):
    name = folder_name({key: one}, 0)
    assert re.fullmatch(r"[a-z0-9_=+][a-z0-9_.=+,~-]{0,80}seed=0", name)
    assert (name == folder_name({key: other}, 0)) == (label(one) == label(other))
