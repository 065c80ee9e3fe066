"""These tests run on a GPU where CuPy sees one, and on the emulator elsewhere. They need no package but the core's."""

import importlib
import sys
from pathlib import Path

import pytest
from mien import Analyzer


def real_gpu():
    try:
        return importlib.import_module("cupy").cuda.runtime.getDeviceCount() > 0
    except (ImportError, RuntimeError):
        return False


@pytest.fixture(scope="module")
def emulator():
    """Stands in for CuPy, for one test module."""

    def uses_cupy():
        return [name for name in sys.modules if name.startswith(("cupy", "mien.kernels.cuda"))]

    set_aside = {name: sys.modules.pop(name) for name in uses_cupy()}
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(Path(__file__).with_name("emulator"))
        yield importlib.import_module("cupy")
    for name in uses_cupy():
        del sys.modules[name]
    sys.modules.update(set_aside)


@pytest.fixture(scope="module")
def gpu(request):
    if not real_gpu():
        request.getfixturevalue("emulator")
    return Analyzer(device="cuda")


@pytest.fixture(scope="session")
def cpu():
    return Analyzer(device="cpu")


@pytest.fixture(scope="session")
def photo():
    """NASA's public-domain portrait of Eileen Collins, as cropped from scikit-image's `astronaut`."""
    return Path(__file__).parents[2] / "examples/astronaut.jpg"
