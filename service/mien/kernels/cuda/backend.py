"""Models resident on a GPU."""

from collections.abc import Callable, Sequence
from typing import Any

import cupy
import onnxruntime

from mien.errors import DeviceError
from mien.geometry import Array
from mien.kernels.backend import Backend, Decide, Fit, Infer, SearchHeads
from mien.kernels.cuda.batching import Batcher
from mien.kernels.cuda.launcher import CAPACITY, Launcher
from mien.kernels.cuda.program import fit_program, head_program, svm_program
from mien.kernels.fit import FitModel
from mien.kernels.head import Head
from mien.kernels.head_search import HeadSearch
from mien.kernels.network import Network
from mien.kernels.svm import Svm

_PROVIDER = "CUDAExecutionProvider"
_PROVIDER_OPTIONS = {
    "gpu_mem_limit": 1 << 30,
    "cudnn_conv_algo_search": "HEURISTIC",  # the default would try every algorithm at each new batch size
    "use_tf32": 0,  # its ten bits would move the landmarks away from the CPU's
}


class CudaBackend(Backend):
    device = "cuda"

    def __init__(self) -> None:
        if not cupy.cuda.runtime.getDeviceCount():
            raise DeviceError("no GPU is visible")
        self.hardware = cupy.cuda.runtime.getDeviceProperties(0)["name"].decode()

    def network(self, model: bytes, batched: bool = True) -> Infer:
        if _PROVIDER not in onnxruntime.get_available_providers():
            return super().network(model)
        onnxruntime.preload_dlls()  # finds CUDA and cuDNN where pip put them
        network = Network(model, (_PROVIDER, _PROVIDER_OPTIONS))
        if network.provider != _PROVIDER:  # its libraries could not be loaded
            return network
        self.networks_device = self.device
        return Batcher(self._guarded(network), CAPACITY) if batched else self._guarded(network)

    def fitter(self, model: FitModel) -> Fit:
        run = Batcher(self._guarded(Launcher(fit_program(model))), CAPACITY)
        # Embedding costs the GPU next to nothing, and this way stills and streams share their batches.
        return lambda patches, affines, starts, embed: run(patches, affines, starts)

    def head_searcher(self, head: Head, plan: HeadSearch, side: int) -> SearchHeads:
        return Batcher(self._guarded(Launcher(head_program(head, plan, side))), CAPACITY)

    def svm(self, svm: Svm) -> Decide:
        run = Batcher(self._guarded(Launcher(svm_program(svm))), CAPACITY)
        return lambda features: run(features[:, : len(svm.mean)])[0]

    def _guarded(self, run: Callable[..., Sequence[Array]]) -> Callable[..., Any]:
        def guarded(*columns: Array) -> Sequence[Array]:
            try:
                return run(*columns)
            except Exception as error:  # CuPy and onnxruntime share no narrower class
                self.failure = f"The GPU failed: {error}. Try again; if that goes on, restart the server."
                raise DeviceError(self.failure) from error

        return guarded
