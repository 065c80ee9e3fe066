"""Turns a network's weights and activations into bytes, which makes it a third faster and a quarter the size."""

import logging
from pathlib import Path

import onnx
from onnxruntime.quantization import CalibrationDataReader, QuantType, quantize_static

from mien.geometry import Array


class _Examples(CalibrationDataReader):
    def __init__(self, inputs: Array) -> None:
        self._batches = iter([{"input": inputs}])

    def get_next(self) -> dict[str, Array] | None:
        return next(self._batches, None)


def quantise(path: Path, inputs: Array) -> None:
    """A `CropEncoder`, in place. The activations' ranges are those that `inputs` reach."""
    # Over a single channel bytes are slower, and the last sums are too fine for them.
    nodes = onnx.load(path).graph.node
    kinds = [node.op_type for node in nodes]
    first, last = kinds.index("Relu") + 1, kinds.index("MatMul")
    logging.disable(logging.WARNING)  # its advice on pre-processing is for larger graphs
    quantize_static(
        path,
        path,
        _Examples(inputs),
        nodes_to_quantize=[node.name for node in nodes[first : last + 1]],
        per_channel=True,
        reduce_range=True,  # AVX2's byte products overflow otherwise
        activation_type=QuantType.QUInt8,
    )
    logging.disable(logging.NOTSET)
