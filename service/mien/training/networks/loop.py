"""The one training loop: seeded, resumable, and exporting to ONNX."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn

from mien.training.progress import console, progress

_CHECKPOINT_STEPS = 250


@dataclass(frozen=True)
class Schedule:
    steps: int
    seed: int
    checkpoint: Path
    pace: float = 1.0  # scales the learning rates

    def second_round(self) -> "Schedule":
        """A shorter, slower training on milder pictures, from which networks as small as ours gain."""
        return Schedule(round(0.4 * self.steps), self.seed, self.checkpoint.with_stem(f"{self.checkpoint.stem}-2"), 0.4)


class Muon(torch.optim.Optimizer):
    """Momentum whose update is made orthogonal, which suits short trainings of small networks.

    torch's own Muon takes no convolution kernels and computes in bfloat16, which most CPUs only emulate.
    """

    def __init__(self, weights: list[nn.Parameter], lr: float, weight_decay: float) -> None:
        super().__init__(weights, {"lr": lr, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        for weight in group["params"]:
            momentum = self.state[weight].setdefault("momentum", torch.zeros_like(weight))
            momentum.lerp_(weight.grad, 0.1)
            update = _orthogonalise(weight.grad.lerp(momentum, 0.9).reshape(len(weight), -1))
            weight.mul_(1 - group["lr"] * group["weight_decay"]).sub_(update.view(weight.shape), alpha=group["lr"])


def _orthogonalise(matrix: Tensor) -> Tensor:
    """Newton-Schulz steps that bring every singular value near 1."""
    matrix = matrix / (matrix.norm() + 1e-12)
    for _ in range(4):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), matrix, beta=3.4445)
    return matrix


def fit_network(
    title: str,
    build: Callable[[], nn.Module],
    batch_loss: Callable[[nn.Module, Generator, float], Tensor],
    schedule: Schedule,
    weight_decay: float = 0.03,
) -> nn.Module:
    """Minimise `batch_loss(network, rng, share of the training done)`, going on from the checkpoint if there is one."""
    torch.manual_seed(schedule.seed)
    torch.set_flush_denormal(True)
    network = build().to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    hidden = {name: p for name, p in network.named_parameters() if p.ndim > 1 and not name.startswith("head")}
    others = [p for name, p in network.named_parameters() if name not in hidden]
    peak_rates = 0.015, 0.002
    optimisers = Muon(list(hidden.values()), 0, weight_decay), torch.optim.AdamW(others, 0, fused=True)
    parts = network, *optimisers

    done, losses = 0, []
    if schedule.checkpoint.exists():
        done, *states = torch.load(schedule.checkpoint)
        for part, state in zip(parts, states, strict=True):
            part.load_state_dict(state)
    for step in progress(range(done, schedule.steps), title):
        share = step / schedule.steps
        loss = batch_loss(network, np.random.default_rng([schedule.seed, step]), share)
        network.zero_grad()
        loss.backward()
        for optimiser, peak in zip(optimisers, peak_rates, strict=True):
            optimiser.param_groups[0]["lr"] = schedule.pace * peak * min(share * 100 + 0.05, 1, (1 - share) / 0.8)
            optimiser.step()
        losses.append(loss.item())
        if (step + 1) % _CHECKPOINT_STEPS == 0:
            partial = schedule.checkpoint.with_suffix(".partial")
            torch.save([step + 1, *(part.state_dict() for part in parts)], partial)
            partial.replace(schedule.checkpoint)
            console.log(f"{title}: step {step + 1} of {schedule.steps}, loss {np.mean(losses):.4f}")
            losses.clear()
    return network.eval()


def export(network: nn.Module, example: Tensor, free_axes: list[int], path: Path) -> None:
    """Write a network as ONNX. The input may have any length along `free_axes`."""
    axes = {"input": {axis: f"axis{axis}" for axis in free_axes}}
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(network, (example,), path, input_names=["input"], dynamic_axes=axes, dynamo=False)
