"""The part of CuPy that mien calls, with CuPy's signatures, running the real kernel source on the CPU.

While the file named by EMULATED_GPU_FAULT exists, every launch fails with its text.
"""

import ctypes
import os
import subprocess
import tempfile
import threading
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import numpy as np

backwards = False
log = []

_one_device = threading.Lock()


class ndarray:
    """Device memory, which the host cannot read or write but through `get` and `set`."""

    def __init__(self, memory):
        self._memory = memory
        self.data = SimpleNamespace(ptr=memory.ctypes.data)

    def __getitem__(self, part):
        return ndarray(self._memory[part])

    def set(self, arr, stream=None):
        self._check(arr)
        log.append(("upload", arr.nbytes))
        self._memory[:] = arr

    def get(self, stream=None, order="C", out=None, blocking=True):
        self._check(out)
        out[:] = self._memory
        return out

    def _check(self, host):
        assert (type(host), host.shape, host.dtype) == (np.ndarray, self._memory.shape, self._memory.dtype)


def empty(shape, dtype=float):
    log.append(("allocate", shape))
    return ndarray(np.full(shape, 255, dtype))  # all bits set is NaN


def asarray(a):
    log.append(("allocate", a.nbytes))
    return ndarray(a.copy(order="K"))


class RawKernel:
    def __init__(self, code, name, options=()):
        self._code, self._name, self._options = code, name, options

    def compile(self):
        return _build(self._code, self._name, self._options)

    def __call__(self, grid, block, args):
        fault = Path(os.environ.get("EMULATED_GPU_FAULT", ""))
        if fault.is_file():
            raise RuntimeError(fault.read_text())
        (blocks,), (threads,) = grid, block
        assert blocks > 0
        pointers = (ctypes.c_void_p * len(args))(*(argument.data.ptr for argument in args))
        log.append((self._name, blocks))
        with _one_device:
            assert self.compile().launch(pointers, len(args), blocks, threads, backwards), "the launch is invalid"


@cache
def _build(code, name, options):
    with tempfile.TemporaryDirectory() as folder:
        shim, library = Path(__file__).with_name("shim.h"), f"{folder}/kernel.so"
        checks = "-fsanitize=bounds,alignment", "-fno-sanitize-recover"
        command = ["g++", "-O2", *options, *checks, "-shared", "-fPIC", "-include", shim, "-xc++", "-", "-o", library]
        subprocess.run(command, input=f"{code}\nEXPORT({name})", text=True, check=True)
        built = ctypes.CDLL(library)
    built.launch.restype = ctypes.c_bool
    return built


class _Stream:
    def __init__(self, null=False, non_blocking=False):
        pass

    def __enter__(self):
        return self

    def __exit__(self, *error):
        pass

    def synchronize(self):
        pass


cuda = SimpleNamespace(
    Stream=_Stream,
    runtime=SimpleNamespace(
        getDeviceCount=lambda: int(os.environ.get("CUDA_VISIBLE_DEVICES") != ""),
        getDeviceProperties=lambda device: {"name": b"an emulated GPU"},
    ),
)
