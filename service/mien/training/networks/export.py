"""Networks as ONNX."""

import io
import logging
import tempfile
import warnings
from functools import partial
from itertools import pairwise
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import onnx
import torch
from onnx import numpy_helper
from onnxruntime.quantization import QuantType, quantize_static
from torch import Tensor, nn


def export(network: nn.Module, example: Tensor, free_axes: list[int]) -> bytes:
    """The input may have any length along `free_axes`."""
    file = io.BytesIO()
    axes = {"input": {axis: f"axis{axis}" for axis in free_axes}}
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(network.cpu(), (example,), file, input_names=["input"], dynamic_axes=axes, dynamo=False)  # type: ignore[arg-type]
    return file.getvalue()


def quantised(network: nn.Module, crops: Tensor) -> bytes:
    """A `CropEncoder` in bytes that span what `crops` need, which makes it a third faster and a quarter the size."""
    crops = crops.byte().cpu()
    model = onnx.load_from_string(export(network, crops[:1], [0]))
    # Over a single channel bytes are slower, and the last sums are too fine for them.
    kinds = [node.op_type for node in model.graph.node]
    nodes = model.graph.node[kinds.index("Relu") + 1 : kinds.index("MatMul") + 1]
    logging.disable(logging.WARNING)  # its advice on pre-processing is for larger graphs
    with tempfile.TemporaryDirectory() as folder:
        quantize_static(
            model,
            path := Path(folder, "quantised.onnx"),
            SimpleNamespace(get_next=iter([{"input": crops.numpy()}, None]).__next__),
            nodes_to_quantize=[node.name for node in nodes],
            per_channel=True,
            reduce_range=True,  # AVX2's byte products overflow otherwise
            activation_type=QuantType.QUInt8,
        )
        logging.disable(logging.NOTSET)
        return path.read_bytes()


@torch.no_grad()
def load_quantised(network: nn.Module, model: bytes, crops: Tensor) -> None:
    """The reverse of `quantised`, for fine-tuning. The last normalisation starts afresh.

    Export folds each batch normalisation into its convolution, so here each is set to undo itself on `crops`.
    """
    graph = onnx.load_from_string(model).graph
    values = {each.name: torch.tensor(numpy_helper.to_array(each).astype("f4")) for each in graph.initializer}
    for node in graph.node:
        if node.op_type == "DequantizeLinear" and node.input[0] in values:
            levels, steps = values[node.input[0]], values[node.input[1]]
            values[node.output[0]] = levels * (steps.view(-1, 1, 1, 1) if levels.ndim == 4 else steps)
    weights = [[values[name] for name in node.input[1:]] for node in graph.node if node.op_type in ("Conv", "MatMul")]
    layers = [pair for pair in pairwise(network.modules()) if isinstance(pair[0], nn.Conv2d | nn.Linear)]
    hooks = []
    for (layer, norm), (weight, *bias) in zip(layers, weights, strict=True):
        weight = weight if bias else weight.T
        lengths = weight.flatten(1).norm(dim=1).clamp(min=1e-6)  # made alike, so that one rate suits every layer
        scaled = weight / lengths.view(-1, *[1] * (weight.ndim - 1)) * _filter_length(weight)
        layer.get_parameter("weight").copy_(scaled)
        if bias:
            hooks.append(norm.register_forward_pre_hook(partial(_undo, lengths / _filter_length(weight), bias[0])))
    network.train()(crops.cpu())
    for hook in hooks:
        hook.remove()


def _filter_length(weight: Tensor) -> float:
    return min(1, 1.5 * (len(weight) / weight[0].numel()) ** 0.5) if weight.ndim == 4 else 1


def _undo(gains: Tensor, bias: Tensor, norm: Any, inputs: tuple[Tensor]) -> None:
    norm.weight.copy_(gains * inputs[0].std((0, 2, 3)))
    norm.bias.copy_(gains * inputs[0].mean((0, 2, 3)) + bias)
