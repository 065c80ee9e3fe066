"""What each process of a server keeps resident: its models, its workers and its limits."""

import asyncio
import gc
import logging
import math
from collections.abc import Mapping
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import cv2
from threadpoolctl import threadpool_limits

from mien.analyzer import Analyzer
from mien.bundle import bundles_in, prebuilt_folder
from mien.errors import BadBundle, MienError, NotReady
from mien.imaging.decode import use_sandbox
from mien.pipeline.options import Options
from mien.runtime.admission import Admission, Budget, Lobby
from mien.runtime.metrics import WARMED, Level, Metrics
from mien.runtime.pool import WorkerPool
from mien.runtime.precompile import is_compiled
from mien.runtime.system import return_freed_memory, usable_cores
from mien.settings import Settings

_REQUESTS_PER_WORKER = 32
_WORKERS_PER_LARGE_WORKER = 4
# A process takes memory on the GPU, and only its own threads can share a batch.
_THREADS_WITH_A_GPU = 4
_TIDY_EVERY_S = 5

logger = logging.getLogger(__name__)


def count_processes(settings: Settings) -> int:
    return math.ceil(_workers(settings) / (_THREADS_WITH_A_GPU if _may_use_gpu(settings) else 1))


def preload(settings: Settings) -> None:
    """Check the models, and load all that forked processes can share. A GPU cannot be shared that way."""
    analyzers = _load(settings.models, "cpu" if _may_use_gpu(settings) else settings.device, settings.disable)
    if is_compiled():
        _warm_up(analyzers)


class Service:
    def __init__(self, settings: Settings, metrics: Metrics) -> None:
        self.settings, self.metrics = settings, metrics
        self.analyzers = _load(settings.models, settings.device, settings.disable)
        use_sandbox()
        workers = _workers(settings)
        self._threads = len(range(metrics.own, workers, metrics.processes))
        large_workers = settings.large_workers or max(workers // _WORKERS_PER_LARGE_WORKER, 1)
        self.pool = WorkerPool(metrics, self._threads, workers, large_workers)
        most_requests = settings.max_requests or _REQUESTS_PER_WORKER * workers
        self.requests = Admission(metrics, Level.requests_in_hand, most_requests, "requests in hand")
        self.streams = Admission(metrics, Level.streams, settings.max_streams, "open streams")
        most_held = max(settings.max_held_bytes, settings.max_bytes)
        self.memory = Budget(metrics, Level.held_bytes, most_held, "large pictures")
        self.disk = Budget(metrics, Level.spooled_bytes, 2 * settings.max_video_bytes, "recordings")
        self.lobby = Lobby()
        self._warm, self.stopping = False, asyncio.Event()

    async def keep_house(self, compiled: asyncio.Event) -> None:
        """Warm up, and then tidy up from time to time, until cancelled."""
        await compiled.wait()
        try:
            await self.pool.run("analysis", lambda: _warm_up(self.analyzers))
        except MienError as error:
            logger.error("The models could not be warmed up, so /readyz will go on saying no. %s", error)
            return
        self._warm = True
        self.metrics.put(Level.workers, self._threads)
        self.metrics.put(WARMED, 1)
        while True:
            return_freed_memory()
            await self.try_devices()
            await asyncio.sleep(_TIDY_EVERY_S)

    def check_warm(self) -> None:
        if not self._warm:
            raise NotReady("The models are warming up. Try again in a moment.")

    async def try_devices(self) -> None:
        """Give a device that has failed another try, and tell the other processes how it is."""
        for analyzer in self.analyzers.values():
            if analyzer.model.backend.failure:
                await asyncio.gather(self.pool.run("analysis", analyzer.warm_up), return_exceptions=True)
        failed = any(analyzer.model.backend.failure for analyzer in self.analyzers.values())
        self.metrics.put(Level.failed_devices, failed)

    def stop(self) -> None:
        self.metrics.put(Level.workers, 0)
        self.stopping.set()

    def analyzer_for(self, options: Options) -> Analyzer:
        """Raises BadOption if the options ask it for what it lacks."""
        analyzer = self.analyzers[options.model]
        analyzer.model.fields(options)
        return analyzer


def _workers(settings: Settings) -> int:
    return settings.workers or usable_cores()


def _may_use_gpu(settings: Settings) -> bool:
    return settings.device != "cpu" and find_spec("cupy") is not None


@cache  # a forked process finds them here
def _load(models: Path | None, device: str, disable: str) -> dict[str, Analyzer]:
    # The workers fill the cores already, and BLAS threads spin for long after each call.
    cv2.setNumThreads(1)
    threadpool_limits(1)
    own = bundles_in(models) if models else {}
    if models and not own:
        raise BadBundle(f"{models} holds no model bundle. Give a folder made by `mien train`.")
    return {name: Analyzer(folder, device, disable) for name, folder in (bundles_in(prebuilt_folder()) | own).items()}


def _warm_up(analyzers: Mapping[str, Analyzer]) -> None:
    for analyzer in analyzers.values():
        analyzer.warm_up(every_option=True)
    # Otherwise each full collection walks all of numba's objects: it stalls every stream for a tenth of a second, and
    # copies the pages that the processes share.
    gc.freeze()
