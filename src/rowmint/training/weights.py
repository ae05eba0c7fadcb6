"""A network's weights as plain arrays, and back."""

from collections.abc import Callable
from typing import TypeVar

import torch
from torch import nn

from rowmint.storage import Arrays

Network = TypeVar("Network", bound=nn.Module)


def weights_of(network: nn.Module) -> Arrays:
    return {name: tensor.detach().cpu().numpy() for name, tensor in network.state_dict().items()}


def rebuild(build: Callable[[], Network], arrays: Arrays) -> Network:
    """A saved network. It is laid out without memory first, so that a file cannot ask for more than it holds.

    Drawing normal numbers in `build` makes that import torch's compiler, which takes a second.
    """
    weights = {name: torch.from_numpy(array) for name, array in arrays.items()}
    with torch.device("meta"):
        shapes = {name: tensor.shape for name, tensor in build().state_dict().items()}
    if shapes != {name: tensor.shape for name, tensor in weights.items()}:
        raise ValueError("the weights do not fit the network")
    with torch.random.fork_rng([]):
        network = build()
    network.load_state_dict(weights)
    return network.eval()
