import pytest

from trainers import evolve, imports


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True)
def forget_imports():
    yield
    imports.imported.clear()


@pytest.fixture(autouse=True)
def pictures(request, monkeypatch):
    """A picture takes longer than a small run, so only tests that name this fixture draw one."""
    if "pictures" not in request.function.__code__.co_varnames:
        monkeypatch.setattr(evolve, "draw_trajectory", lambda *_: None)


@pytest.fixture
def every_checkpoint(monkeypatch):
    monkeypatch.setattr(evolve, "_SECONDS_BETWEEN_CHECKPOINTS", -1)
