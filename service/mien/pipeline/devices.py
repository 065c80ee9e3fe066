"""Puts a model on the device asked for, or on the best one that works."""

import logging
from collections.abc import Collection

import numpy as np

from mien.aam.synthesis import mean_face
from mien.bundle import Bundle
from mien.errors import DeviceError
from mien.imaging.pyramid import Pyramid
from mien.pipeline.model import Model
from mien.pipeline.options import Options

_REMEDY = "Install mien with its `cuda` extra and an NVIDIA driver for CUDA 12, or use the device `cpu`."
_MOST_DISAGREEMENT_PIXELS = 0.5

logger = logging.getLogger(__name__)


def load_model(bundle: Bundle, device: str, disabled: Collection[str]) -> Model:
    on_cpu, reason = Model(bundle, disabled), "it was asked for"
    if device != "cpu":
        try:
            return _on_gpu(on_cpu, disabled)
        except Exception as error:  # a missing CuPy, driver, compiler or memory each raise their own
            cause = "CuPy is not installed" if getattr(error, "name", None) == "cupy" else str(error).strip(". \n")
            reason = f"there is no usable GPU: {cause}"
            if device == "cuda":
                raise DeviceError(f"The device is `cuda`, but {reason}. {_REMEDY}") from error
    logger.info("Model %r runs on the CPU, since %s.", bundle.name, reason)
    return on_cpu


def _on_gpu(on_cpu: Model, disabled: Collection[str]) -> Model:
    """The same model on the GPU, once that has fitted a face as the CPU does."""
    from mien.kernels.cuda.backend import CudaBackend

    backend = CudaBackend()
    model = Model(on_cpu.bundle, disabled, backend)
    picture = Pyramid(mean_face(on_cpu.fitter.appearance, 256, 128))
    ours, reference = (m.fitter(picture, m.finder.find(picture, Options(cropped=True))).shapes for m in (model, on_cpu))
    if not np.abs(ours - reference).mean() < _MOST_DISAGREEMENT_PIXELS:
        raise DeviceError(f"{backend.hardware} does not fit a test face as the CPU does")
    message = "Model %r runs on %s, since it fits a test face as the CPU does. The networks' device is %s."
    logger.info(message, model.name, backend.hardware, backend.networks_device)
    return model
