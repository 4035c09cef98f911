from pathlib import Path

from PIL import Image

from examples import demo


def test_the_demo_can_run_again_and_keeps_the_first(monkeypatch, capsys):
    for name in "SEEDS", "GP_GENERATIONS", "GNP_GENERATIONS":
        monkeypatch.setattr(demo, name, 1)
    Path("runs/demo").mkdir(parents=True)
    Path("runs/demo/robustness.png").write_text("the first")
    demo.main()
    assert Path("runs/demo/robustness.png").read_text() == "the first"
    with Image.open("runs/demo-2/robustness.png") as picture:
        assert picture.width > 500
    assert len(list(Path("runs/demo-2/runs").glob("*/champion.json"))) == 3
    assert "tensorboard --logdir" in capsys.readouterr().out
