"""Reads the lists of faults that users give."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from gym_robust_nav.faults.base import KINDS, Fault, register_fault
from gym_robust_nav.settings import REQUIRED, setting, unregistered

MAX_FAULTS = 256
FaultLike: TypeAlias = Fault | Mapping[str, Any]
Faults: TypeAlias = FaultLike | Sequence[FaultLike] | None


@register_fault
@dataclass(frozen=True)
class OneOf(Fault):
    """One of some faults in each episode, each as likely as the others."""

    kind = "one_of"
    faults: Any = setting(REQUIRED, "A list of faults.")

    def __post_init__(self) -> None:
        super().__post_init__()
        self._keep("faults", read_faults(self.faults))
        if not self.faults:
            raise ValueError("faults must list one or more")
        if (self.start, self.stop) != (0, None):
            raise ValueError("start and stop belong to each of the faults that it chooses among")
        if any(fault.stream is not None for fault in self.faults):
            raise ValueError(
                "stream belongs to one_of, and not to the faults that it chooses among"
            )

    def choices(self) -> list[tuple[Fault, float, float]]:
        share = self.chance / len(self.faults)
        return [
            (choice, (i + low) * share, (i + high) * share)
            for i, fault in enumerate(self.faults)
            for choice, low, high in fault.choices()
        ]


def read_faults(faults: Faults) -> tuple[Fault, ...]:
    """Faults from one or several, given as dataclasses or as dicts."""
    if faults is None:
        return ()
    listed = faults if isinstance(faults, list | tuple) else [faults]
    read = tuple(_read_fault(index, fault) for index, fault in enumerate(listed[: MAX_FAULTS + 1]))
    if (count := max(len(listed), sum(len(fault.choices()) for fault in read))) > MAX_FAULTS:
        raise ValueError(f"faults lists {count:,} faults; the limit is {MAX_FAULTS}")
    return read


def _read_fault(index: int, fault: Any) -> Fault:
    try:
        if isinstance(fault, Fault):
            known = KINDS.get(getattr(fault, "kind", ""))
            if known is None or known.__qualname__ != type(fault).__qualname__:
                raise ValueError(f"{type(fault).__name__} needs the decorator @register_fault")
            return fault
        if not isinstance(fault, Mapping) or "kind" not in fault:
            raise ValueError(
                f'expected a dict such as {{"kind": "stuck", "sensor": 0}}, not {fault!r}'
            )
        fields = dict(fault)
        kind = str(fields.pop("kind"))
        if kind not in KINDS:
            raise ValueError(unregistered("kind", kind, list(KINDS)))
        return KINDS[kind].from_dict(fields)
    except ValueError as error:
        raise ValueError(f"faults[{index}]: {error}") from None
