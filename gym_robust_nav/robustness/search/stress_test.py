"""`stress`: shares a budget among the searches, and gathers what they find."""

import math
import os
from collections.abc import Callable, Sequence
from typing import Any

from gym_robust_nav.robustness.episodes import Execution
from gym_robust_nav.robustness.evaluation import BATCH_SIZE, find_homes, read_speed
from gym_robust_nav.robustness.policy import as_policy, name_policies
from gym_robust_nav.robustness.report.files import check_unused
from gym_robust_nav.robustness.search.findings import Findings
from gym_robust_nav.robustness.search.pairs import search_pairs
from gym_robust_nav.robustness.search.severities import scales_of, search_severities
from gym_robust_nav.robustness.search.tester import Tester
from gym_robust_nav.robustness.search.worlds import search_worlds
from gym_robust_nav.seeds import seed_word
from gym_robust_nav.settings import whole_number

BUDGET, EPISODES = 60.0, 50
_MOST_SECONDS = 86_400
_SHARES = {"fault": 5, "pair": 1, "world": 4}


def stress(
    policy: Any,
    env_id: str | Callable[..., Any] | None = None,
    budget: float = BUDGET,
    episodes: int = EPISODES,
    seed: int = 0,
    *,
    broken_below: float | None = None,
    wrappers: Sequence[Callable[[Any], Any]] = (),
    max_episode_steps: int | None = None,
    batch_size: int = BATCH_SIZE,
    threads: int | None = None,
    out: str | os.PathLike[str] | None = None,
    progress: bool = False,
    **env_settings: Any,
) -> Findings:
    """Look for the smallest faults, and the smallest changes of the world, that break one policy.

    Args:
        budget: About so many seconds of one core, as estimated from the work, and not by a clock.
        episodes: So many fresh ones confirm each finding.
        broken_below: A mean of the main metric below this is broken. By default, half the healthy.

    The other arguments are those of `evaluate`.
    """
    from rich.console import Console
    from rich.progress import Progress

    named = name_policies(policy)[0]
    if len(named) > 1:
        raise ValueError(f"a stress search takes one policy, not {len(named)}")
    if not (_is_number(budget) and 0 < budget <= _MOST_SECONDS):
        raise ValueError(f"budget must be above 0 and at most {_MOST_SECONDS:,}, not {budget!r}")
    if not (broken_below is None or _is_number(broken_below)):
        raise ValueError(f"broken_below must be a finite number, not {broken_below!r}")
    if "faults" in env_settings:
        raise ValueError("faults would have no effect, because the search sets its own")
    episodes, _ = whole_number("episodes", episodes, 10, 10_000), seed_word(seed)
    execution = Execution(*read_speed(batch_size, threads), False, {}, 0, watching=False)
    if out is not None:
        check_unused(out)
    homes, env_name = find_homes(named, env_id, env_settings, max_episode_steps, wrappers)
    [(name, home)], actor = homes.items(), as_policy(*named.values())

    with Progress(console=Console(stderr=True), transient=True, disable=not progress) as bar:
        job = bar.add_task("Searching", total=budget)
        judging = int(seed), episodes, broken_below, max_episode_steps is not None
        tester = Tester(name, actor, home, execution, *judging)
        tester.on_spending = lambda spent: bar.update(job, completed=spent)
        findings = _search(tester, budget, env_name)
    if out is not None:
        findings.save(out)
    return findings


def _search(tester: Tester, budget: float, env_name: str) -> Findings:
    shares = {name: n for name, n in _SHARES.items() if name != "world" or tester.task.has_target}
    healthy, scales = tester.estimate(tester.healthy), scales_of(tester.task)
    if healthy.mean <= tester.threshold:
        raise ValueError(
            f"there is nothing to break: with no fault, the policy's {tester.healthy.main} is "
            f"{healthy.mean:.3g}, and broken means below {tester.threshold:.3g} (broken_below)"
        )

    def allow(search: str) -> Tester:
        """What one search leaves unspent goes to the later ones."""
        left = sum(shares.values())
        tester.allowed = tester.spent + (budget - tester.spent) * shares.pop(search) / left
        return tester

    tried = {"fault": search_severities(allow("fault"), scales)}
    tried["pair"], matrix = search_pairs(allow("pair"), scales)
    if "world" in shares:
        tried["world"] = search_worlds(allow("world"))
    return Findings(tester, env_name, tried, scales, matrix)


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and math.isfinite(value)
