"""Building blocks."""

from itertools import pairwise

from torch import Tensor, nn
from torch.nn import functional


def convolution(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    padding = (kernel - stride + 1) // 2
    return nn.Sequential(nn.Conv2d(inputs, outputs, kernel, stride, padding, bias=False), nn.BatchNorm2d(outputs))


def separable(inputs: int, outputs: int, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, inputs, 3, stride, 1, groups=inputs, bias=False), convolution(inputs, outputs, 1)
    )


class DownBlock(nn.Module):
    """Halves the resolution, then applies residual blocks."""

    def __init__(self, down: nn.Module, *residuals: nn.Module) -> None:
        super().__init__()
        self.down, self.residuals = down, nn.ModuleList(residuals)

    def forward(self, x: Tensor) -> Tensor:
        x = self.down(x).relu()
        for residual in self.residuals:
            x = (x + residual(x)).relu()
        return x


class CropEncoder(nn.Module):
    """Square crops, which its stages halve down to 4×4, to (n, features). Brightness and contrast are removed first."""

    def __init__(self, channels: tuple[int, ...], features: int, depths: tuple[int, ...] = (1, 2, 1)) -> None:
        super().__init__()
        stages = (
            DownBlock(convolution(inputs, outputs, stride=2), *(convolution(outputs, outputs) for _ in range(depth)))
            for (inputs, outputs), depth in zip(pairwise(channels), depths, strict=True)
        )
        self.body = nn.Sequential(
            convolution(1, channels[0], kernel=4, stride=2),
            nn.ReLU(),
            *stages,
            nn.Flatten(),
            nn.Linear(channels[-1] * 16, features, bias=False),
            nn.BatchNorm1d(features),
        )

    def forward(self, crops: Tensor) -> Tensor:
        return self.body(functional.instance_norm(crops.float().unsqueeze(1), eps=4.0))
