"""What a server keeps resident: its models, its workers and its limits."""

import asyncio
import gc
from collections.abc import Mapping

from mien.analysis.analyzer import Analyzer
from mien.bundle import bundles_in, prebuilt_folder
from mien.errors import BadBundle
from mien.options import Options, choice, number, parse
from mien.runtime.admission import Admission, Budget
from mien.runtime.cores import usable_cores
from mien.runtime.metrics import Metrics
from mien.runtime.pool import WorkerPool
from mien.runtime.precompile import precompile
from mien.settings import Settings

_REQUESTS_PER_WORKER = 32
_WORKERS_PER_LARGE_WORKER = 4


class Service:
    def __init__(self, settings: Settings) -> None:
        own = bundles_in(settings.models) if settings.models else {}
        if settings.models and not own:
            raise BadBundle(f"{settings.models} holds no model bundle. Give a folder made by `mien train`.")
        folders = bundles_in(prebuilt_folder()) | own
        self.analyzers = {name: Analyzer(folder, settings.device, settings.disable) for name, folder in folders.items()}
        self.settings, self.metrics = settings, Metrics()
        workers = settings.workers or usable_cores()
        large_workers = settings.large_workers or max(workers // _WORKERS_PER_LARGE_WORKER, 1)
        self.pool = WorkerPool(workers, large_workers, self.metrics)
        self.requests = Admission(settings.max_requests or _REQUESTS_PER_WORKER * workers, "requests in hand")
        self.streams = Admission(settings.max_streams, "open streams")
        self.memory = Budget(max(settings.max_held_bytes, settings.max_bytes))
        self.metrics.requests_in_hand.set_function(lambda: self.requests.taken)
        self.metrics.streams.set_function(lambda: self.streams.taken)
        self.metrics.held_bytes.set_function(lambda: self.memory.taken)
        self.warm, self.stopping = False, asyncio.Event()
        self._limits = {"model": choice(*self.analyzers), "max_faces": number(1, settings.max_faces, whole=True)}

    def warm_up(self) -> None:
        precompile()
        for analyzer in self.analyzers.values():
            analyzer.warm_up(every_option=True)
        # Otherwise each full collection walks all of numba's objects, and stalls every stream for a tenth of a second.
        gc.freeze()
        self.warm = True

    async def check_devices(self) -> None:
        """Raises DeviceError if a device has failed, and still does."""
        for analyzer in self.analyzers.values():
            if analyzer.model.backend.failure:
                await self.pool.run("analysis", analyzer.warm_up)

    def choose(self, query: Mapping[str, str]) -> tuple[Analyzer, dict[str, str]]:
        """The model that a query asks for, and the query within this server's limits."""
        asked = parse({name: query.get(name) for name in self._limits}, self._limits) if query else {}
        within = {"max_faces": str(self.settings.max_faces)} if self.settings.max_faces < Options.max_faces else {}
        return self.analyzers[asked.get("model", "default")], within | dict(query)
