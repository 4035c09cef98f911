"""One evolved network: how it is stored, shown and run."""

from dataclasses import dataclass
from typing import Any, Self

import msgspec
import numpy as np

from gym_robust_nav._native import Array
from trainers.c_source import CSource
from trainers.fitness import Interface
from trainers.gnp.config import MAX_NODES, MAX_SUB_NODES
from trainers.gnp.controller import NetworkPolicy, network_controller
from trainers.gnp.export import network_source
from trainers.gnp.genome import START, SUB_NODE, Sarsa, check_networks
from trainers.trainer import Individual


class _StoredSubNode(msgspec.Struct, forbid_unknown_fields=True):
    channel: int
    value: float
    next: int
    otherwise: int
    q: float


class _StoredNetwork(msgspec.Struct, forbid_unknown_fields=True):
    ports: Interface
    alpha: float
    gamma: float
    epsilon: float
    start: int
    judgment_nodes: list[list[_StoredSubNode]]
    processing_nodes: list[list[_StoredSubNode]]


@dataclass(frozen=True, eq=False)
class Network(Individual):
    """One evolved network, with the Q values that it begins each episode with."""

    nodes: Array
    judgments: int
    sarsa: Sarsa
    ports: Interface

    def policy(self, learning: bool = True, exploring: bool | None = None) -> Any:
        """By default it explores only while it learns."""
        controller = network_controller(self.nodes[None], self.judgments, self.sarsa)
        policy = NetworkPolicy(controller, self.ports)
        policy.switch(learning, learning if exploring is None else exploring)
        return policy

    def c_source(self, learning: bool = True, exploring: bool | None = None) -> CSource:
        return network_source(self.policy(learning, exploring), self.ports)

    def to_dict(self) -> dict[str, Any]:
        fields = _StoredSubNode.__struct_fields__
        nodes = [
            [{name: sub[name].item() for name in fields} for sub in node] for node in self.nodes
        ]
        return {
            "ports": msgspec.to_builtins(self.ports),
            **{rate: getattr(self.sarsa, rate) for rate in ("alpha", "gamma", "epsilon")},
            "start": nodes[START][0]["next"],
            "judgment_nodes": nodes[: self.judgments],
            "processing_nodes": nodes[self.judgments : START],
        }

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Self:
        stored = msgspec.convert(data, _StoredNetwork)
        listed = stored.judgment_nodes + stored.processing_nodes
        widths = {len(node) for node in listed}
        if len(listed) > 2 * MAX_NODES or len(widths) != 1 or not 1 <= min(widths) <= MAX_SUB_NODES:
            raise ValueError(
                f"a network has 1 to {2 * MAX_NODES:,} nodes, each with the same number of sub "
                f"nodes, from 1 to {MAX_SUB_NODES}"
            )
        listed.append([_StoredSubNode(0, 0, stored.start, stored.start, 0)] * min(widths))
        rows = [[(s.value, s.q, s.channel, s.next, s.otherwise) for s in node] for node in listed]
        try:
            with np.errstate(over="raise"):
                nodes = np.array(rows, SUB_NODE)
        except (OverflowError, FloatingPointError) as error:
            raise ValueError(f"a sub node holds a number out of range ({error})") from None
        sarsa = Sarsa(stored.alpha, stored.gamma, stored.epsilon)
        if not all(0 <= rate <= 1 for rate in sarsa):
            raise ValueError("alpha, gamma and epsilon must be from 0 to 1")
        check_networks(nodes[None], len(stored.judgment_nodes), stored.ports)
        return cls(nodes, len(stored.judgment_nodes), sarsa, stored.ports)

    def text(self) -> str:
        lines = [f"start -> {self._name(self.nodes[START, 0]['next'])}"]
        for node in self.reachable():
            for choice, sub in enumerate(self.nodes[node]):
                after = " else ".join(map(self._name, self._successors(node, sub)))
                name = "" if choice else self._name(node)
                lines.append(
                    f"{name:<5} {self._function(node, sub):<22} -> {after:<15} Q {sub['q']:z.3f}"
                )
        return "\n".join(lines)

    def graphviz(self) -> str:
        lines = ["digraph network {", "  node [fontname=Helvetica]; start [shape=point];"]
        lines.append(
            '  label="Dashed: the sensor is below the threshold. Grey: not the greedy sub node.";'
        )
        lines.append(f"  start -> {self._name(self.nodes[START, 0]['next'])};")
        for node in self.reachable():
            name, subs = self._name(node), self.nodes[node]
            functions = (self._function(node, sub).replace(">=", "&ge;") for sub in subs)
            cells = "|".join(f"<s{i}> {function}" for i, function in enumerate(functions))
            shape = "Mrecord" if node < self.judgments else "record"
            lines.append(f'  {name} [shape={shape}, label="{{{name}|{{{cells}}}}}"];')
            for i, sub in enumerate(subs):
                colour = "black" if i == np.argmax(subs["q"]) else "grey"
                for after, style in zip(
                    self._successors(node, sub), ("solid", "dashed"), strict=False
                ):
                    lines.append(
                        f"  {name}:s{i} -> {self._name(after)} [style={style}, color={colour}];"
                    )
        return "\n".join([*lines, "}"])

    def reachable(self) -> list[int]:
        """The nodes that the start leads to, in the order in which they are reached."""
        found = [int(self.nodes[START, 0]["next"])]
        for node in found:
            after = (n for sub in self.nodes[node] for n in self._successors(node, sub))
            found += [n for n in dict.fromkeys(after) if n not in found]
        return found

    def _successors(self, node: int, sub: Any) -> list[int]:
        return [int(sub["next"]), int(sub["otherwise"])][: 2 if node < self.judgments else 1]

    def _name(self, node: int) -> str:
        return f"J{node}" if node < self.judgments else f"P{node}"

    def _function(self, node: int, sub: Any) -> str:
        if node < self.judgments:
            return f"sensor {sub['channel']} >= {sub['value']:.3g}"
        return f"action {sub['channel']} = {sub['value']:.3g}"
