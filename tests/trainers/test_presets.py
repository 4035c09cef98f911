"""A preset suits any map, and never overrides what the user asked for."""

from trainers import load_champion
from trainers.cli import main

TRAIN = ["train", "gp", "--map", "box", "--generations", "1", "--parents", "3", "--worlds", "2"]


def test_the_default_preset_trains_where_nothing_can_move(tmp_path):
    assert main([*TRAIN, "--out", str(tmp_path)]) == 0
    assert load_champion(tmp_path).env_settings["disturbance"] is None


def test_a_disturbance_that_was_asked_for_is_still_refused_there(tmp_path, capsys):
    assert main([*TRAIN, "--disturbance", "1.0", "--out", str(tmp_path)]) == 2
    assert "movable obstacles" in capsys.readouterr().err
