"""A typed client for the mien face-analysis service."""

from mien_client.asynchronous import AsyncClient, AsyncStream
from mien_client.errors import MienError
from mien_client.results import Comparison, Face, FrameResult, Model, Person, Progress, Result, Summary
from mien_client.synchronous import Client, Stream

__all__ = [
    "AsyncClient",
    "AsyncStream",
    "Client",
    "Comparison",
    "Face",
    "FrameResult",
    "MienError",
    "Model",
    "Person",
    "Progress",
    "Result",
    "Stream",
    "Summary",
]
