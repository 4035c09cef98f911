import gymnasium as gym
import pytest
from hypothesis import settings

from gym_robust_nav.tasks import register_task
from tests.scanner import Scanner

settings.register_profile("repeatable", derandomize=True, deadline=None, database=None)
settings.load_profile("repeatable")


@pytest.fixture
def scanner():
    """The id of a user's task, which is registered for one test."""
    yield register_task(Scanner).env_id
    del gym.registry[Scanner.env_id]
