"""Train a Khepera with TorchRL's PPO loss, on the native vector env."""

import gymnasium as gym
import torch
import tyro
from tensordict.nn import AddStateIndependentNormalScale, TensorDictModule
from torchrl.envs import ExplorationType, GymWrapper
from torchrl.modules import MLP, IndependentNormal, ProbabilisticActor, ValueOperator
from torchrl.objectives import ClipPPOLoss
from torchrl.objectives.value import GAE


def main(seed: int = 0, rounds: int = 20) -> None:
    torch.set_num_threads(1)
    torch.manual_seed(seed)
    # TorchRL resets the lanes itself, through `reset_mask`.
    lanes = gym.make_vec("gym_robust_nav:KheperaWallFollow-v1", 64, autoreset_mode="Disabled")
    env = GymWrapper(lanes)
    env.set_seed(seed)

    network = torch.nn.Sequential(MLP(8, 2, num_cells=[64, 64]), AddStateIndependentNormalScale(2))
    actor = ProbabilisticActor(
        TensorDictModule(network, ["observation"], ["loc", "scale"]),
        ["loc", "scale"],
        distribution_class=IndependentNormal,
        default_interaction_type=ExplorationType.RANDOM,
        return_log_prob=True,
    )
    critic = ValueOperator(MLP(8, 1, num_cells=[64, 64]))
    estimate_advantage = GAE(gamma=0.99, lmbda=0.95, value_network=critic)
    ppo = ClipPPOLoss(actor, critic, entropy_bonus=False, normalize_advantage=True)
    optimiser = torch.optim.Adam(ppo.parameters(), 1e-3)

    for number in range(rounds):
        with torch.no_grad():
            steps = estimate_advantage(env.rollout(250, actor, break_when_any_done=False)).reshape(
                -1
            )
        for _ in range(4):
            for batch in torch.randperm(len(steps)).split(1_000):
                losses = ppo(steps[batch])
                optimiser.zero_grad()
                (losses["loss_objective"] + losses["loss_critic"]).backward()
                optimiser.step()
        print(f"round {number}: {steps['next', 'reward'].mean():.3f} reward a step")


if __name__ == "__main__":
    tyro.cli(main, description=__doc__)
