"""What a server counts, for Prometheus."""

from functools import cache

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

_SECONDS = 0.0005, 0.001, 0.002, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10
_STREAM_OPENED = 101


class Metrics:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        requests = Counter("mien_requests", "Requests answered.", ["route", "status"], registry=registry)
        seconds = Histogram(
            "mien_request_seconds", "From head to reply.", ["route"], registry=registry, buckets=_SECONDS
        )
        self._requests, self._seconds = cache(requests.labels), cache(seconds.labels)
        stages = Histogram("mien_stage_seconds", "Time by stage.", ["stage"], registry=registry, buckets=_SECONDS)
        self.stages = {name: stages.labels(name) for name in ("upload", "queue", "unpacking", "analysis", "drawing")}
        self.frames = Counter("mien_frames", "Frames that streams received.", registry=registry)
        self.dropped_frames = Counter("mien_dropped_frames", "Frames replaced by a newer one.", registry=registry)
        self.failed_jobs = Counter("mien_failed_jobs", "Jobs that failed by the server's fault.", registry=registry)
        self.queue_depth = Gauge("mien_queue_depth", "Jobs that wait for a worker.", registry=registry)
        self.requests_in_hand = Gauge("mien_requests_in_hand", "Requests admitted and unanswered.", registry=registry)
        self.streams = Gauge("mien_streams", "Open streams.", registry=registry)
        self.held_bytes = Gauge("mien_held_bytes", "Bytes counted against MIEN_MAX_HELD_BYTES.", registry=registry)
        self.workers = Gauge("mien_workers", "Worker threads for ordinary pictures.", registry=registry)

    def count_request(self, route: str, status: int, seconds: float) -> None:
        self._requests(route, status).inc()
        if status != _STREAM_OPENED:
            self._seconds(route).observe(seconds)
