"""Reads what users give as a dict by agent."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias, TypeVar

from gym_robust_nav.faults import Fault, Faults, read_faults
from gym_robust_nav.settings import unknown_name
from gym_robust_nav.sim.actions import ActionFormat

AgentFaults: TypeAlias = Faults | Mapping[Any, Faults]
Value = TypeVar("Value")


def faults_by_agent(given: AgentFaults, agents: Sequence[Any]) -> dict[Any, tuple[Fault, ...]]:
    """Every agent's faults. Those that a dict leaves out have none."""
    if not isinstance(given, Mapping) or "kind" in given:
        return dict.fromkeys(agents, read_faults(given))
    return dict.fromkeys(agents, ()) | by_agent(given, agents, lambda _, each: read_faults(each))


def by_agent(
    given: Mapping[Any, Any], agents: Sequence[Any], read: Callable[[Any, Any], Value]
) -> dict[Any, Value]:
    """`read(agent, value)` for each entry of a dict, with errors that name the agent."""
    values, known = {}, set(agents)
    for agent, value in given.items():
        if agent not in known:
            raise ValueError(unknown_name("agent", agent, [str(each) for each in agents]))
        try:
            values[agent] = read(agent, value)
        except ValueError as error:
            raise ValueError(f"{agent}: {error}") from None
    return values


def what_is_wrong(actions: Any, live: list[str], agents: list[str], form: ActionFormat) -> str:
    """The message for actions that were refused."""
    if not isinstance(actions, Mapping):
        return f"actions must be a dict by agent, not a {type(actions).__name__}"
    for agent in actions.keys() - set(agents):
        return unknown_name("agent", agent, agents)
    for agent in live:
        if agent not in actions:
            return f"the action of {agent} is missing"
        if not form.is_valid(actions[agent]):
            return f"the action of {agent} must be {form.rule}, not {actions[agent]!r}"
    return f"each action must be {form.rule}"
