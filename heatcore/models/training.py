"""The one training loop, and the random crops that feed it."""

import math
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Any

import numpy as np
import torch
from torch import Tensor

from heatcore.io.grid import Array

Progress = Callable[[float, str], None]


def quiet(share_done: float, doing: str) -> None:
    """The progress callback for callers that show none."""


def fast_gpu() -> AbstractContextManager[None]:
    """TensorFloat-32 and the quickest kernels, which are exact enough for pretraining."""
    return torch.backends.cudnn.flags(enabled=True, allow_tf32=True, deterministic=False)


def fit(
    groups: list[dict[str, Any]],
    loss: Callable[[], Tensor],
    steps: int,
    progress: Progress = quiet,
    doing: str = "Training",
) -> None:
    """AdamW on optimiser parameter groups, with a warm-up and a cosine decay to zero."""
    optimiser = torch.optim.AdamW(groups, betas=(0.85, 0.99), weight_decay=0.0, fused=True)
    parameters = [parameter for group in optimiser.param_groups for parameter in group["params"]]
    warm_up = max(1, min(steps // 10, 300))
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser,
        lambda step: min(1, (step + 1) / warm_up) * (1 + math.cos(math.pi * step / steps)) / 2,
    )
    for step in range(steps):
        with torch.enable_grad():
            loss().backward()
        torch.nn.utils.clip_grad_norm_(parameters, 1.0, foreach=True)
        optimiser.step()
        optimiser.zero_grad()
        schedule.step()
        progress((step + 1) / steps, doing)
    if not all(parameter.isfinite().all() for parameter in parameters):
        raise FloatingPointError("Training diverged.")


def masked_mean(values: Tensor, weights: Tensor) -> Tensor:
    return (values * weights).sum() / weights.expand_as(values).sum().clamp(min=1e-6)


class Crops:
    """Random flipped and turned square crops from stacks of (channels, rows, cols).

    `chances` says, for each stack, how likely each cell is to be a crop's centre.
    """

    def __init__(self, stacks: Sequence[Array], chances: Sequence[Array], on: torch.device) -> None:
        cells = np.concatenate([stack.reshape(len(stack), -1).T for stack in stacks])
        self.cells = torch.from_numpy(np.ascontiguousarray(cells, np.float32)).to(on)
        self.shapes = torch.tensor([stack.shape[1:] for stack in stacks])
        self.starts = self.shapes.prod(1).cumsum(0) - self.shapes.prod(1)
        running = np.cumsum(np.concatenate([each.ravel() for each in chances]), dtype=np.float64)
        self.running_chance = torch.from_numpy(running / running[-1])

    def draw(self, count: int, side: int, random: torch.Generator) -> tuple[Tensor, Tensor]:
        """The crops, and the stack that each came from."""
        lots = torch.rand(count, generator=random, dtype=torch.float64)
        centres = torch.searchsorted(self.running_chance, lots, right=True)
        which = torch.searchsorted(self.starts, centres, right=True) - 1
        shapes, within = self.shapes[which], centres - self.starts[which]
        corner = torch.stack([within // shapes[:, 1], within % shapes[:, 1]], 1) - side // 2
        corner = torch.minimum(corner, shapes - side).clamp(min=0)
        lines = torch.minimum(corner[..., None] + torch.arange(side), shapes[..., None] - 1)
        lines = torch.where(torch.rand(count, 2, 1, generator=random) < 0.5, lines.flip(2), lines)
        lines[:, 0] = lines[:, 0] * shapes[:, 1:] + self.starts[which, None]
        lines = torch.where(torch.rand(count, 1, 1, generator=random) < 0.5, lines.flip(1), lines)
        lines = lines.to(self.cells.device)
        crops = self.cells[lines[:, 0, :, None] + lines[:, 1, None, :]]
        return crops.permute(0, 3, 1, 2), which.to(self.cells.device)
