"""The training loop that every network here shares."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from posepick.core import progress
from posepick.models.builtin.data.subjects import LabelledSubject, TrainingSet
from posepick.models.builtin.hyperparameters import Hyperparameters
from posepick.models.builtin.networks import memory
from posepick.models.builtin.networks.compute import compute

Loss = Callable[[], Tensor]
_MOMENTUM = 0.9
_WARM_STEPS = 10
_AMPLE_SUBJECTS = 400
_COOLING_SHARE = 0.7


@dataclass(frozen=True)
class Stage:
    """One run of the optimiser over both networks, in shares of a quick fit."""

    steps: float = 1.0
    views: float = 1.0
    rate: float = 1.0
    least_views: int = 1
    """Of each subject, for the head."""


@dataclass(frozen=True)
class Trainer:
    labels: TrainingSet
    stage: Stage
    rng: np.random.Generator

    @property
    def hyper(self) -> Hyperparameters:
        return self.labels.hyper

    def view_counts(self, subjects: list[LabelledSubject], views: int, most: int) -> np.ndarray:
        """How many views each subject gets, by its example's weight. Very many subjects get more in all."""
        weights = np.array([self.labels.examples[subject.example].weight for subject in subjects])
        total = self.stage.views * np.clip(views * len(subjects) / _AMPLE_SUBJECTS, views, 4 * views)
        return np.asarray(np.round(total * weights / weights.sum()).clip(1, most), int)

    def batches(self, count: int, size: int) -> Iterator[np.ndarray]:
        """Endless batches of indices that visit all `count` equally often."""
        order = np.zeros(0, int)
        while True:
            while len(order) < size:
                order = np.concatenate([order, self.rng.permutation(count)])
            yield order[:size]
            order = order[size:]

    def steps(self, usual: int) -> int:
        """Smaller batches take more steps, so that as many views are seen."""
        return max(round(usual * self.stage.steps), 1) * memory.divisor()

    def optimise(self, head: nn.Module, loss: Loss, steps: int, task: str, *tuned: nn.Module) -> None:
        """Muon for the head's inner convolutions, and AdamW for the rest and for any `tuned` backbone.

        The stage's rate applies to the head's learning rates only.
        """
        hyper, cudnn, lr_scale = self.hyper, torch.backends.cudnn, self.stage.rate
        inner = [m.weight for m in head.modules() if isinstance(m, nn.Conv2d) and m.bias is None]
        rest = [p for p in head.parameters() if not any(p is weight for weight in inner)]
        groups = [{"params": rest, "lr": hyper.adam_lr * lr_scale}]
        groups += [{"params": list(backbone.parameters()), "lr": hyper.backbone_lr} for backbone in tuned]
        adam = torch.optim.AdamW(groups, betas=(0.9, 0.95), weight_decay=0.01, fused=True)
        rates = [group["lr"] for group in adam.param_groups]
        momenta = [torch.zeros_like(weight) for weight in inner]
        head.train()
        with torch.enable_grad(), cudnn.flags(enabled=cudnn.enabled, deterministic=True):
            for step in progress.steps(range(steps), task, steps):
                share = min((step + 1) / min(_WARM_STEPS, steps / 5), 1, (1 - step / steps) / _COOLING_SHARE)
                for group, rate in zip(adam.param_groups, rates, strict=True):
                    group["lr"] = rate * share
                loss().backward()
                adam.step()
                adam.zero_grad()
                for weight, momentum in zip(inner, momenta, strict=True):
                    _muon_step(weight, momentum, hyper.muon_lr * lr_scale * share, hyper.muon_decay)
        head.eval()


@torch.no_grad()
def _muon_step(weight: Tensor, momentum: Tensor, rate: float, decay: float) -> None:
    """Step along the momentum with its singular values set near 1 (Jordan et al. 2024).

    timm's Muon always does this in bfloat16. On a CPU without that type, its steps took 8 times as long as
    these, and a fit to 20 labels took 34 s instead of 19 s, for no lower error.
    """
    assert weight.grad is not None
    update = weight.grad.lerp(momentum.lerp_(weight.grad, 1 - _MOMENTUM), _MOMENTUM).permute(0, 2, 3, 1)
    matrix = update.reshape(len(weight), -1).to(compute().dtype)
    matrix = matrix / (matrix.norm() + 1e-7)
    for _ in range(4):
        gram = matrix @ matrix.T
        polynomial = torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315)
        matrix = torch.addmm(matrix, polynomial, matrix, beta=3.4445)
    weight.mul_(1 - rate * decay).add_(matrix.view(update.shape).permute(0, 3, 1, 2), alpha=-rate)
    weight.grad = None
