"""A greedy GNP-SARSA network, run one node at a time from its JSON data."""

import copy

import numpy as np


class NaiveNetwork:
    def __init__(self, data):
        self.nodes = copy.deepcopy(data["judgment_nodes"] + data["processing_nodes"])
        self.judgments = len(data["judgment_nodes"])
        # Single precision, or near ties between Q values would go another way.
        self.alpha, self.gamma = np.float32(data["alpha"]), np.float32(data["gamma"])
        self.node, self.last, self.actions = data["start"], None, list(data["ports"]["idle"])

    def act(self, sensors, reward):
        """`reward` is the previous step's, and goes to that step's last node."""
        time = 0
        while time < 10:
            sub = max(self.nodes[self.node], key=lambda each: each["q"])  # ties go to the first
            if self.last is not None:
                q, following = np.float32(self.last["q"]), np.float32(sub["q"])
                q += self.alpha * (np.float32(reward) + self.gamma * following - q)
                self.last["q"] = float(q) if abs(q) > 1e-30 else 0.0
            self.last, reward = sub, 0
            if self.node < self.judgments:
                reached = sensors[sub["channel"]] >= sub["value"]
                self.node, time = sub["next" if reached else "otherwise"], time + 1
            else:
                self.actions[sub["channel"]] = sub["value"]
                self.node, time = sub["next"], time + 5
        return list(self.actions)

    def q(self):
        return [[sub["q"] for sub in node] for node in self.nodes]
