"""A network's weights: how they start, and their way to NumPy arrays and back.

A network is built from zeros, in float32 whatever torch's default is. It then either loads its weights, or draws them
from a generator that it is handed. So building one never touches torch's global generator.
"""

import math
from collections.abc import Callable
from typing import TypeVar

import torch
from torch import Tensor, nn

from rowmint.storage import Arrays

Network = TypeVar("Network", bound=nn.Module)


def zeros(*shape: int) -> Tensor:
    return torch.zeros(shape, dtype=torch.float32)


class Linear(nn.Linear):
    def __init__(self, in_features: int, out_features: int) -> None:
        super().__init__(in_features, out_features, dtype=torch.float32)

    def reset_parameters(self) -> None:
        nn.init.zeros_(self.weight)
        nn.init.zeros_(self.bias)

    def initialise(self, generator: torch.Generator) -> None:
        """As `nn.Linear` starts."""
        bound = 1 / math.sqrt(self.in_features)
        for parameter in (self.weight, self.bias):
            nn.init.uniform_(parameter, -bound, bound, generator)


def weights_of(network: nn.Module) -> Arrays:
    return {name: tensor.detach().cpu().numpy() for name, tensor in network.state_dict().items()}


def rebuild(build: Callable[[], Network], arrays: Arrays) -> Network:
    """A saved network. It is laid out without memory first, so that a file cannot ask for more than it holds."""
    weights = {name: torch.from_numpy(array) for name, array in arrays.items()}
    with torch.device("meta"):
        shapes = {name: tensor.shape for name, tensor in build().state_dict().items()}
    if shapes != {name: tensor.shape for name, tensor in weights.items()}:
        raise ValueError("the weights do not fit the network")
    network = build()
    network.load_state_dict(weights)
    return network.eval()
