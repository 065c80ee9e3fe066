"""Building blocks. Dense 3×3 convolutions are what onnxruntime runs closest to a CPU's peak."""

from torch import Tensor, nn
from torch.nn import functional


def convolution(inputs: int, outputs: int, kernel: int = 3, stride: int = 1, padding: int = 1) -> nn.Sequential:
    return nn.Sequential(nn.Conv2d(inputs, outputs, kernel, stride, padding, bias=False), nn.BatchNorm2d(outputs))


class Stage(nn.Module):
    """Halves the resolution, then applies residual convolutions."""

    def __init__(self, inputs: int, outputs: int, depth: int = 1) -> None:
        super().__init__()
        self.down = convolution(inputs, outputs, stride=2)
        self.residuals = nn.ModuleList(convolution(outputs, outputs) for _ in range(depth))

    def forward(self, x: Tensor) -> Tensor:
        x = self.down(x).relu_()
        for residual in self.residuals:
            x = (x + residual(x)).relu_()
        return x


class CropEncoder(nn.Module):
    """(n, 64, 64) uint8 crops to (n, features). Each crop's brightness and contrast are removed first."""

    def __init__(self, channels: tuple[int, int, int, int], depths: tuple[int, int, int], features: int) -> None:
        super().__init__()
        self.body = nn.Sequential(
            convolution(1, channels[0], kernel=4, stride=2),
            nn.ReLU(inplace=True),
            *(Stage(channels[i], channels[i + 1], depth) for i, depth in enumerate(depths)),
            nn.Flatten(),
            nn.Linear(channels[-1] * 16, features, bias=False),
            nn.BatchNorm1d(features),
        )

    def forward(self, crops: Tensor) -> Tensor:
        return self.body(functional.instance_norm(crops.float().unsqueeze(1), eps=4.0))
