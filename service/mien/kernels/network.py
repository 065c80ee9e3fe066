"""Runs an ONNX network on the calling thread."""

import os
from typing import Any

from mien.geometry import Array

# onnxruntime reads this as it is imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import onnxruntime


class Network:
    def __init__(self, model: bytes, *providers: tuple[str, dict[str, Any]]) -> None:
        options = onnxruntime.SessionOptions()
        # Parallelism comes from the worker pool; threads in here would only compete with it.
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        # Both would keep memory for every input size ever seen.
        options.enable_cpu_mem_arena = options.enable_mem_pattern = False
        self._session = onnxruntime.InferenceSession(model, options, [*providers, "CPUExecutionProvider"])
        # Or a failing GPU would be left for the CPU unseen.
        self._session.disable_fallback()
        self.provider = self._session.get_providers()[0]
        self._outputs = [output.name for output in self._session.get_outputs()]

    def __call__(self, batch: Array) -> list[Array]:
        return self._session.run(self._outputs, {"input": batch})
