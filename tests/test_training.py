"""The optimiser and the training loop, on a small regression."""

import copy

import pytest
import torch
from torch import nn

from rowmint.training import AdamW, Hardware, Run, Task, train

BETAS = (0.8, 0.95)


def make_problem():
    generator = torch.Generator().manual_seed(0)
    network = nn.Sequential(nn.Linear(3, 5), nn.Tanh(), nn.Linear(5, 1))
    for parameter in network.parameters():
        nn.init.normal_(parameter, generator=generator)
    inputs = torch.randn(32, 3, generator=generator)
    return network, lambda network: (network(inputs)[:, 0] - inputs.sum(1)).square().mean()


@pytest.mark.parametrize("max_grad_norm", [None, 0.5, 1000])
def test_the_optimiser_takes_the_steps_of_torchs(max_grad_norm):
    network, loss = make_problem()
    twin = copy.deepcopy(network)
    ours = AdamW(network[0].parameters(), 0.05, BETAS, 0.1, max_grad_norm)
    ours.add_group(network[2].parameters(), 0.01)
    groups = [{"params": twin[0].parameters(), "lr": 0.05}, {"params": twin[2].parameters(), "lr": 0.01}]
    theirs = torch.optim.AdamW(groups, betas=BETAS, weight_decay=0.1)
    schedule = torch.optim.lr_scheduler.LambdaLR(theirs, lambda step: 1 - step / 40)
    for step in range(30):
        ours.step(ours.gradients(loss(network)), 1 - step / 40)
        theirs.zero_grad()
        loss(twin).backward()
        if max_grad_norm:
            nn.utils.clip_grad_norm_(twin.parameters(), max_grad_norm)
        theirs.step()
        schedule.step()
    torch.testing.assert_close(network.state_dict(), twin.state_dict())


class Scripted(Task):
    """Its scores are given, and it remembers the weights that each was for."""

    steps, check_every, patience = 100, 2, 2

    def __init__(self, scores, average_steps):
        self.network, self.loss = make_problem()
        self.optimisers, self.average_steps = [AdamW(self.network.parameters(), 0.05, BETAS)], average_steps
        self.scores, self.scored = iter(scores), []

    def losses(self, step, rng):
        yield self.loss(self.network), self.optimisers[0]

    def score(self, network):
        self.scored.append(copy.deepcopy(network.state_dict()))
        return next(self.scores)


@pytest.mark.parametrize("average_steps", [1, 5])
def test_training_stops_when_patience_runs_out_and_keeps_the_best_weights(average_steps):
    task = Scripted([5, 6, 3, 4, 4, 1], average_steps)
    train(task, Run(Hardware.choose("cpu", "float32"), seed=0))
    assert len(task.scored) == 5
    torch.testing.assert_close(task.network.state_dict(), task.scored[2], atol=0, rtol=0)
    assert not torch.equal(task.scored[2]["0.weight"], task.scored[4]["0.weight"])
