"""A network's float weights. They lie beside its ONNX, so that the next training can start from them."""

from pathlib import Path

import safetensors.torch
from torch import nn

from mien.errors import BadData
from mien.training.runner import Parts


def float_weights(name: str, network: nn.Module) -> Parts:
    tensors = {key: tensor.cpu().contiguous() for key, tensor in network.state_dict().items()}
    return {f"{name}.safetensors": safetensors.torch.save(tensors)}


def load_weights(network: nn.Module, name: str, *folders: Path) -> None:
    """From the first folder that has them."""
    for folder in folders:
        if (path := folder / f"{name}.safetensors").is_file():
            safetensors.torch.load_model(network, path)
            return
    raise BadData(f"{folders[-1]} has no {name}.safetensors. The prebuilt ones are in the repository, not the wheel.")
