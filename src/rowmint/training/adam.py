"""AdamW through torch's fused kernel. `torch.optim.AdamW` itself takes a second to import its compiler hooks."""

from collections.abc import Iterable

import torch
from torch.optim.adamw import adamw


class Adam:
    def __init__(
        self,
        parameters: Iterable[torch.Tensor],
        rate: float,
        betas: tuple[float, float] = (0.9, 0.98),
        decay: float = 0.0,
        clip: float | None = None,
    ) -> None:
        self.betas, self.decay, self.clip = betas, decay, clip
        self.groups: list[tuple[slice, float]] = []
        self.parameters, self.means, self.squares, self.counts = (list[torch.Tensor]() for _ in range(4))
        self.add(parameters, rate)

    def add(self, parameters: Iterable[torch.Tensor], rate: float) -> None:
        """More parameters, with a learning rate of their own."""
        new = list(parameters)
        self.groups.append((slice(len(self.parameters), len(self.parameters) + len(new)), rate))
        self.parameters += new
        self.means += [torch.zeros_like(each) for each in new]
        self.squares += [torch.zeros_like(each) for each in new]
        self.counts += [torch.zeros((), device=each.device) for each in new]

    @property
    def state(self) -> list[torch.Tensor]:
        return self.means + self.squares + self.counts

    def gradients(self, loss: torch.Tensor) -> list[torch.Tensor]:
        found = torch.autograd.grad(loss, self.parameters, materialize_grads=True)
        return [gradient.contiguous() for gradient in found]  # the fused kernel takes the layout for granted

    @torch.no_grad()
    def step(self, gradients: list[torch.Tensor], pace: float) -> None:
        excess = None
        if self.clip:
            excess = (
                torch.stack([each.flatten() @ each.flatten() for each in gradients]).sum().sqrt() / self.clip
            ).clamp_min(1)
        for part, rate in self.groups:
            adamw(
                self.parameters[part],
                gradients[part],
                self.means[part],
                self.squares[part],
                [],
                self.counts[part],
                fused=True,
                grad_scale=excess,
                amsgrad=False,
                beta1=self.betas[0],
                beta2=self.betas[1],
                lr=rate * pace,
                weight_decay=self.decay,
                eps=1e-8,
                maximize=False,
            )
