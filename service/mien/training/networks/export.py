"""Networks as ONNX."""

import io
import logging
import tempfile
import warnings
from pathlib import Path
from types import SimpleNamespace

import onnx
import torch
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
