"""Runs one program on the GPU: one upload, one launch and one download for a batch."""

import cupy
import cupyx
import numpy as np

from mien.geometry import Array
from mien.kernels.cuda.program import OPTIONS, THREADS, Program

CAPACITY = 1024


class _Buffer:
    """Columns of rows, laid end to end in pinned memory, and their copy on the device."""

    def __init__(self, columns: list[np.dtype]) -> None:
        self._columns = columns
        self._row_bytes = sum(column.itemsize for column in columns)
        self._host = cupyx.empty_pinned(CAPACITY * self._row_bytes, np.uint8)
        self._device = cupy.empty(CAPACITY * self._row_bytes, np.uint8)

    def on_host(self, rows: int) -> list[Array]:
        return [np.frombuffer(self._host, column, rows, offset) for column, offset in self._places(rows)]

    def on_device(self, rows: int) -> list[cupy.ndarray]:
        return [self._device[offset:] for _, offset in self._places(rows)]

    def upload(self, rows: int, stream: cupy.cuda.Stream) -> None:
        self._device[: rows * self._row_bytes].set(self._host[: rows * self._row_bytes], stream=stream)

    def download(self, rows: int, stream: cupy.cuda.Stream) -> None:
        self._device[: rows * self._row_bytes].get(
            stream=stream, out=self._host[: rows * self._row_bytes], blocking=True
        )

    def _places(self, rows: int) -> list[tuple[np.dtype, int]]:
        return [(column, rows * sum(c.itemsize for c in self._columns[:i])) for i, column in enumerate(self._columns)]


class Launcher:
    """All its device memory is taken here, once. One thread may call it at a time, with up to CAPACITY rows."""

    def __init__(self, program: Program) -> None:
        self._kernel = cupy.RawKernel(program.source, program.kernel, options=OPTIONS)
        self._kernel.compile()
        self._stream = cupy.cuda.Stream(non_blocking=True)
        with self._stream:
            self._resident = [cupy.asarray(array) for array in program.arrays]
            self._addresses = cupy.asarray(np.array([array.data.ptr for array in self._resident], np.uint64))
            self._inputs, self._outputs = _Buffer(program.inputs), _Buffer(program.outputs)
        self._stream.synchronize()

    def __call__(self, *columns: Array) -> list[Array]:
        rows = len(columns[0])
        for pinned, column in zip(self._inputs.on_host(rows), columns, strict=True):
            pinned[:] = column
        with self._stream:
            self._inputs.upload(rows, self._stream)
            self._kernel(
                (rows,), (THREADS,), (self._addresses, *self._inputs.on_device(rows), *self._outputs.on_device(rows))
            )
            self._outputs.download(rows, self._stream)
        return [column.copy() for column in self._outputs.on_host(rows)]
