import numpy as np
import pytest
from PIL import Image

from gym_robust_nav.maps import Map
from gym_robust_nav.maps.picture import FLOOR
from tests.maps.grids import cells, image, outlines, write, write_ros
from trainers.cli import main


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path, "[b]lab.png", image(cells()))
    return tmp_path


@pytest.mark.parametrize(("env", "scale"), [("RobustNav-v0", 25), ("KheperaWallFollow-v0", 140)])
def test_it_draws_and_reports_what_the_env_reads(capsys, env, scale):
    assert main(["map", "[b]lab.png", "--env", env, "--save", "lab.json"]) == 0
    arena, said = Map.load("lab.json"), " ".join(capsys.readouterr().out.split())
    assert np.array_equal(arena.occupancy(scale), cells())
    assert f"[b]lab.png, for {env} scale {scale} " in said
    assert "start ({:g}, {:g})".format(*arena.start) in said
    with Image.open("[b]lab-picture.png") as picture:
        assert picture.width > picture.height > 300


def test_it_shades_the_floor_and_gives_the_robots_real_width(folder, capsys):
    write_ros(folder, outlines(60, 8), origin=(-1.5, -1.5, 0))
    assert main(["map", "lab.yaml", "--scale", "10"]) == 0
    assert "10 across, or 0.05 m" in capsys.readouterr().out
    with Image.open("lab-picture.png") as picture:
        inside, outside = picture.getpixel((330, 330)), picture.getpixel((50, 330))
    assert outside == FLOOR != inside
    assert min(inside) > 200


def test_it_draws_a_gazebo_world_in_metres_for_the_lidar_robot(folder, capsys):
    box = "<geometry><box><size>1 1 1</size></box></geometry>"
    write(folder, "a.sdf", f"<sdf><model><link><collision>{box}</collision></link></model></sdf>")
    assert main(["map", "a.sdf", "--env", "LidarNav-v0", "--start", "-1", "-1"]) == 0
    said = " ".join(capsys.readouterr().out.split())
    assert "size 21 x 21 m" in said and "0.21 m across" in said and "start (-1, -1)" in said


def test_options_reach_the_map():
    options = "--scale 50 --start 30 150 1 --target 550 150 --coverage 0.05 --save lab.json"
    assert main(["map", "[b]lab.png", *options.split()]) == 0
    arena = Map.load("lab.json")
    assert (arena.size, arena.start, arena.target) == ((600, 350), (30, 150, 1), (550, 150))
    assert len(arena.obstacles) > 20


def test_it_replaces_a_file_only_when_told_to(folder, capsys):
    path = write(folder, "mine.png", "precious")
    assert main(["map", "box", "--out", "mine.png"]) == 2
    assert "--force" in capsys.readouterr().err
    assert path.read_text() == "precious"
    assert main(["map", "field", "--out", "mine.png", "--force"]) == 0
    assert path.read_bytes().startswith(b"\x89PNG")


def test_it_takes_any_registered_task(scanner, capsys):
    assert main(["map", "box", "--scale", "0.01", "--env", f"tests.scanner:{scanner}"]) == 0
    assert "places are in metres" in capsys.readouterr().out
    for env_id, cause in ("CartPole-v1", "unknown env_id"), ("nowhere:A-v0", "cannot be loaded"):
        assert main(["map", "maze", "--env", env_id]) == 2
        assert cause in capsys.readouterr().err
