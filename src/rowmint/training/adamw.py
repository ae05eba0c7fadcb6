"""AdamW through torch's fused kernel. `torch.optim.AdamW` itself takes a second to import its compiler hooks."""

from collections.abc import Iterable

import torch
from torch import Tensor
from torch.optim.adamw import adamw


class AdamW:
    """Takes the steps of `clip_grad_norm_` followed by `torch.optim.AdamW`."""

    def __init__(
        self,
        parameters: Iterable[Tensor],
        lr: float,
        betas: tuple[float, float],
        weight_decay: float = 0.0,
        max_grad_norm: float | None = None,
    ) -> None:
        self.betas, self.weight_decay, self.max_grad_norm = betas, weight_decay, max_grad_norm
        self.groups: list[tuple[slice, float]] = []  # some of the parameters, and their learning rate
        self.parameters: list[Tensor] = []
        self.exp_avgs: list[Tensor] = []
        self.exp_avg_sqs: list[Tensor] = []
        self.steps: list[Tensor] = []
        self.add_group(parameters, lr)

    def add_group(self, parameters: Iterable[Tensor], lr: float) -> None:
        """More parameters, with a learning rate of their own."""
        new = list(parameters)
        self.groups.append((slice(len(self.parameters), len(self.parameters) + len(new)), lr))
        self.parameters += new
        self.exp_avgs += [torch.zeros_like(each) for each in new]
        self.exp_avg_sqs += [torch.zeros_like(each) for each in new]
        self.steps += [each.new_zeros(()) for each in new]

    @property
    def state(self) -> list[Tensor]:
        return self.exp_avgs + self.exp_avg_sqs + self.steps

    def gradients(self, loss: Tensor) -> list[Tensor]:
        found = torch.autograd.grad(loss, self.parameters, materialize_grads=True)
        return [gradient.contiguous() for gradient in found]  # the fused kernel takes the strides for granted

    @torch.no_grad()
    def step(self, gradients: list[Tensor], lr_scale: float) -> None:
        divisor = None
        if self.max_grad_norm:
            norm = torch.stack([each.flatten() @ each.flatten() for each in gradients]).sum().sqrt()
            divisor = (norm / self.max_grad_norm).clamp_min(1)
        for group, lr in self.groups:
            adamw(
                self.parameters[group],
                gradients[group],
                self.exp_avgs[group],
                self.exp_avg_sqs[group],
                [],
                self.steps[group],
                fused=True,
                grad_scale=divisor,
                amsgrad=False,
                beta1=self.betas[0],
                beta2=self.betas[1],
                lr=lr * lr_scale,
                weight_decay=self.weight_decay,
                eps=1e-8,
                maximize=False,
            )
