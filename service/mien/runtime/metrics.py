"""What a server counts, over all its processes, and how Prometheus is told."""

import resource
from bisect import bisect_left
from collections.abc import Collection, Iterator
from contextlib import suppress
from enum import StrEnum
from http import HTTPStatus
from itertools import accumulate, product

import psutil
from prometheus_client import Metric
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily

from mien.runtime.ledger import Ledger

CLIENT_LEFT = 499  # nobody reads it, but the log and the metrics tell it from a bad request

_STAGES = "upload", "queue", "unpacking", "analysis", "drawing"
_STATUSES = *map(int, HTTPStatus), CLIENT_LEFT
_BOUNDS = 0.0005, 0.001, 0.002, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 10.0
_BINS = *range(len(_BOUNDS) + 1), "sum"


class Count(StrEnum):
    """These only grow. The name is the series', and the value its help."""

    frames = "Frames, or pieces, that streams received."
    dropped_frames = "Frames replaced by a newer one."
    failed_jobs = "Jobs that failed by the server's fault."
    restarts = "Processes that died and were replaced."


class Level(StrEnum):
    """These go up and down, and a process's share ends with it."""

    workers = "Workers that are ready."
    queue_depth = "Jobs that wait for a worker."
    busy_workers = "Jobs that are running."
    slow_jobs = "Jobs of over 40 ms that have a place."
    long_jobs_in_line = "Jobs of over 0.4 s that have begun, and wait for a place."
    long_jobs = "Jobs of over 0.4 s that have a place."
    large_jobs = "Jobs on pictures of over 25 megapixels that have a place."
    requests_in_hand = "Requests uploaded and unanswered."
    streams = "Open streams, and recordings being analysed."
    held_bytes = "Bytes counted against MIEN_MAX_HELD_BYTES."
    spooled_bytes = "Bytes of recordings on disk."
    failed_devices = "Processes whose GPU has failed."


# For the supervisor and `/readyz`: connections that have closed, and whether a process in this place was ever ready.
CLOSED, WARMED = "closed", "warmed"


class Metrics(Ledger):
    def __init__(self, routes: Collection[str], processes: int) -> None:
        self.routes = *routes, "other"
        histograms = product((*self.routes, *_STAGES), _BINS)
        super().__init__([*Count, *Level, CLOSED, WARMED, *product(self.routes, _STATUSES), *histograms], processes)
        self._supervisor = psutil.Process().pid

    def count_request(self, route: str, status: int, seconds: float) -> None:
        self.add((route, status))
        if status != HTTPStatus.SWITCHING_PROTOCOLS:
            self.observe(route, seconds)

    def observe(self, route_or_stage: str, seconds: float) -> None:
        self.add((route_or_stage, bisect_left(_BOUNDS, seconds)))
        self.add((route_or_stage, "sum"), seconds)

    def collect(self) -> Iterator[Metric]:
        requests = CounterMetricFamily("mien_requests", "Requests answered.", labels=["route", "status"])
        for route, status in product(self.routes, _STATUSES):
            if count := self.total((route, status)):
                requests.add_metric([route, str(status)], count)
        yield requests
        yield self._histograms("mien_request_seconds", "From head to reply.", "route", self.routes)
        yield self._histograms("mien_stage_seconds", "Time by stage.", "stage", _STAGES)
        yield from (CounterMetricFamily(f"mien_{each.name}", each.value, self.total(each)) for each in Count)
        yield from (GaugeMetricFamily(f"mien_{each.name}", each.value, self.total(each)) for each in Level)
        yield from _process_series(psutil.Process(self._supervisor))

    def _histograms(self, name: str, help: str, label: str, values: Collection[str]) -> Metric:
        family = HistogramMetricFamily(name, help, labels=[label])
        for value in values:
            *counts, total = (self.total((value, bin)) for bin in _BINS)
            family.add_metric([value], list(zip([*map(str, _BOUNDS), "+Inf"], accumulate(counts), strict=True)), total)
        return family


def _process_series(supervisor: psutil.Process) -> Iterator[Metric]:
    """The usual ones, for all processes together. A page that several share counts once, where the system tells."""
    seconds = resident = virtual = files = 0.0
    for process in [supervisor, *supervisor.children(recursive=True)]:
        with suppress(psutil.Error):
            seconds += sum(process.cpu_times()[:4])  # with the children that have ended
            memory = process.memory_full_info() if psutil.LINUX else process.memory_info()
            resident += getattr(memory, "pss", memory.rss)
            virtual += memory.vms
            files += process.num_fds()
    yield CounterMetricFamily("process_cpu_seconds", "User and system time.", seconds)
    yield GaugeMetricFamily("process_resident_memory_bytes", "Resident memory.", resident)
    yield GaugeMetricFamily("process_virtual_memory_bytes", "Virtual memory.", virtual)
    yield GaugeMetricFamily("process_start_time_seconds", "Since the epoch.", supervisor.create_time())
    yield GaugeMetricFamily("process_open_fds", "Open files and sockets.", files)
    yield GaugeMetricFamily("process_max_fds", "For each process.", resource.getrlimit(resource.RLIMIT_NOFILE)[0])
