"""A kind of fault of your own: dust that builds up on a sensor, until it is shaken off."""

from dataclasses import dataclass

import trainers
from gym_robust_nav import evaluate, rng
from gym_robust_nav.faults import SensorFault, register_fault
from gym_robust_nav.robustness import Condition
from gym_robust_nav.tasks import setting


@register_fault
@dataclass(frozen=True)
class Dust(SensorFault):
    kind = "dust"
    memory_size = 1  # Each sensor remembers how dusty it is.
    rate: float = setting(0.01, "The share of the signal that is lost in each step.", 0, 1)
    shake: float = setting(0.005, "The chance in each step that the dust falls off.", 0, 1)

    @staticmethod
    def effect(reading, fault, now):
        if now.age > 0:  # With a memory, it also sees the steps before the fault.
            dust = now.memory[0] + fault.rate * (1 - now.memory[0])
            now.memory[0] = 0.0 if rng.uniform(now.key) < fault.shake else dust
        return reading * (1 - now.memory[0])


if __name__ == "__main__":
    dusty = Condition("dusty", {"faults": [Dust("all", rate=(0.001, 0.02), start=200)]})
    evaluate(trainers.load_policy("gnp-robust"), suite=[Condition("clean"), dusty]).show()
