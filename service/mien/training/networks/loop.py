"""The one training loop: seeded and resumable."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim import AdamW, Optimizer

from mien.bundle import Bundle
from mien.training.networks.bank import DEVICE
from mien.training.networks.weights import load_weights
from mien.training.progress import console, progress
from mien.training.runner import Runner

ON_GPU = DEVICE.type == "cuda"

_HAS_BFLOAT16 = ON_GPU or torch.cpu.get_capabilities().get("avx512_bf16", False)
_CHECKPOINT_STEPS = 2000 if ON_GPU else 100
_WARM_UP_STEPS = 3
# On a CPU, compiling takes minutes and halves the time of a step.
_WORTH_COMPILING = 2000
_USUAL_RATE = 0.015


@dataclass(frozen=True)
class Schedule:
    steps: int
    seed: int
    checkpoint: Path

    def part(self, name: str, share: float) -> "Schedule":
        steps = max(round(share * self.steps), 1)
        return Schedule(steps, self.seed, self.checkpoint.with_stem(f"{self.checkpoint.stem}-{name}"))


def begin(runner: Runner, network: str, settings: SimpleNamespace) -> Schedule:
    torch.manual_seed(runner.plan.seed)  # for the first weights
    return Schedule(runner.plan.steps(settings), runner.plan.seed, runner.checkpoints / f"{network}.pt")


class Muon(Optimizer):
    """Momentum whose update is made orthogonal, which suits small networks.

    torch's own Muon takes no convolution kernels and computes in bfloat16, which most CPUs only emulate.
    """

    def __init__(self, groups: list[dict], weight_decay: float) -> None:
        super().__init__(groups, {"weight_decay": weight_decay})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        kept = 1 - group["lr"] * group["weight_decay"]
        for weight in group["params"]:
            if not self.state[weight]:
                self.state[weight]["momentum"] = torch.zeros_like(weight)
            momentum = self.state[weight]["momentum"].lerp_(weight.grad, 0.1)
            update = _orthogonalise(weight.grad.lerp(momentum, 0.9).reshape(len(weight), -1))
            gain = max(update.shape[0] / update.shape[1], 1) ** 0.5
            weight.mul_(kept).addcmul_(update.view(weight.shape), group["lr"], value=-gain)


def _orthogonalise(matrix: Tensor) -> Tensor:
    """Newton-Schulz steps that bring every singular value near 1."""
    matrix = matrix / (matrix.norm() + 1e-12)
    for _ in range(4):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), matrix, beta=3.4445)
    return matrix


def parameter_group(parameters: Sequence[nn.Parameter], peak_rate: float) -> dict:
    """The rate is a tensor, so that a recorded step follows the schedule."""
    return {"params": parameters, "peak": peak_rate, "lr": torch.zeros((), device=DEVICE)}


def adam(groups: list[dict], weight_decay: float = 0.01) -> Optimizer:
    return AdamW(groups, betas=(0.9, 0.98), weight_decay=weight_decay, fused=True, capturable=ON_GPU)


def infer(network: nn.Module, inputs: Tensor) -> Any:
    """Run a network in fast, coarse numbers, if the device has them. The results are float32."""
    with torch.autocast(DEVICE.type, torch.bfloat16, enabled=_HAS_BFLOAT16, cache_enabled=False):
        outputs = network(inputs)
    return outputs.float() if isinstance(outputs, Tensor) else [output.float() for output in outputs]


def start_from_base(network: nn.Module, name: str, runner: Runner) -> None:
    if runner.plan.base:
        load_weights(network, name, Bundle.find(runner.plan.base).folder)


def fit_student(
    title: str,
    network: nn.Module,
    batch_loss: Callable[[], Tensor],
    schedule: Schedule,
    rate: float = _USUAL_RATE,
    weight_decay: float = 0.03,
) -> None:
    network.to(DEVICE, memory_format=torch.channels_last)  # type: ignore[call-overload]
    hidden = {name: p for name, p in network.named_parameters() if p.ndim > 1 and "head" not in name}
    others = [p for name, p in network.named_parameters() if name not in hidden]
    optimisers = (
        Muon([parameter_group([*hidden.values()], rate)], weight_decay),
        adam([parameter_group(others, 0.002 * (rate / _USUAL_RATE) ** 0.5)]),
    )
    compiled = torch.compile(batch_loss, disable=not ON_GPU and schedule.steps < _WORTH_COMPILING)
    fit_network(title, network, optimisers, compiled, schedule)


def fit_network(
    title: str, network: nn.Module, optimisers: Sequence[Optimizer], batch_loss: Callable[[], Tensor], plan: Schedule
) -> None:
    """Minimise `batch_loss()`, going on from the checkpoint if there is one."""
    torch.set_flush_denormal(True)
    torch.set_float32_matmul_precision("high" if ON_GPU else "highest")
    torch.backends.cudnn.benchmark = True
    parts: list[nn.Module | Optimizer] = [network.train(), *optimisers]
    done, total = 0, torch.zeros((), device=DEVICE)
    if plan.checkpoint.exists():
        done, *states = torch.load(plan.checkpoint, DEVICE)
        for part, state in zip(parts, states, strict=True):
            part.load_state_dict(state)
    torch.manual_seed(plan.seed * 10**9 + done)

    def descend() -> None:
        network.zero_grad()
        loss = batch_loss()
        loss.backward()
        total.add_(loss.detach())
        for optimiser in optimisers:
            optimiser.step()

    take_step = _recorded(descend) if ON_GPU and done < plan.steps else descend
    for step in progress(range(done, plan.steps), title):
        share = step / plan.steps
        for group in (group for optimiser in optimisers for group in optimiser.param_groups):
            group["lr"].fill_(group["peak"] * min((step + 1) / 150, 1, (1 - share) / 0.8))
        take_step()
        if (step + 1) % _CHECKPOINT_STEPS == 0 or step + 1 == plan.steps:
            partial = plan.checkpoint.with_suffix(".partial")
            torch.save([step + 1, *(part.state_dict() for part in parts)], partial)
            partial.replace(plan.checkpoint)
            console.log(f"{title}: step {step + 1} of {plan.steps}, loss {total.item() / (step + 1 - done):.4f}")
            done = step + 1
            total.zero_()
    network.eval()


def _recorded(work: Callable[[], None]) -> Callable[[], None]:
    """The same work as a CUDA graph. Launching a step's thousand small kernels would take longer than running them."""
    stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        for _ in range(_WARM_UP_STEPS):
            work()
    torch.cuda.current_stream().wait_stream(stream)
    with torch.cuda.graph(graph, stream=stream):
        work()
    return graph.replay
