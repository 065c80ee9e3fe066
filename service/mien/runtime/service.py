"""What a server keeps resident: its models, its workers and its limits."""

import gc
from collections.abc import Mapping

from mien.analysis.analyzer import Analyzer
from mien.bundle import bundles_in, prebuilt_folder
from mien.errors import BadBundle
from mien.options import choice, parse
from mien.runtime.cores import usable_cores
from mien.runtime.pool import Admission, WorkerPool
from mien.settings import Settings

_REQUESTS_PER_WORKER = 32


class Service:
    def __init__(self, settings: Settings) -> None:
        own = bundles_in(settings.models) if settings.models else {}
        if settings.models and not own:
            raise BadBundle(f"{settings.models} holds no model bundle. Give a folder made by `mien train`.")
        folders = bundles_in(prebuilt_folder()) | own
        self.analyzers = {name: Analyzer(folder, settings.device, settings.disable) for name, folder in folders.items()}
        self.settings = settings
        self.pool = WorkerPool(settings.workers or usable_cores())
        self.requests = Admission(settings.max_requests or _REQUESTS_PER_WORKER * self.pool.workers, "requests in hand")
        self.streams = Admission(settings.max_streams, "open streams")
        self.ready = False

    def warm_up(self) -> None:
        for analyzer in self.analyzers.values():
            analyzer.warm_up()
        # Otherwise each full collection walks all of numba's objects, and stalls every stream for a tenth of a second.
        gc.freeze()
        self.ready = True

    async def check_devices(self) -> None:
        """Raises DeviceError if a device has failed, and still does."""
        for analyzer in self.analyzers.values():
            if analyzer.model.backend.failure:
                await self.pool.run(analyzer.warm_up)

    def analyzer_for(self, query: Mapping[str, str]) -> Analyzer:
        asked = parse({"model": query.get("model", "default")}, {"model": choice(*self.analyzers)})
        return self.analyzers[asked["model"]]
