"""Starts a server's processes, hands each connection to the one that has the fewest, and replaces any that dies.

With one shared socket, the process that wakes first would take most of the streams.
"""

import logging
import multiprocessing
import os
import selectors
import signal
import socket
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.process import BaseProcess
from time import monotonic

from mien.errors import MienError
from mien.kernels.compile import announce_compiling
from mien.runtime import precompile
from mien.runtime.metrics import CLOSED, WARMED, Count, Level, Metrics

# What goes down a process's channel: a connection, with its descriptor, or word that the kernels can be loaded.
CONNECTION, COMPILED = b"c", b"k"

# Forked processes share the models' memory, and start at once. Elsewhere the system's libraries forbid it.
_CONTEXT = multiprocessing.get_context("fork") if sys.platform == "linux" else multiprocessing.get_context("spawn")
_STOP_SIGNALS = signal.SIGTERM, signal.SIGINT
_TICK_S = 0.05
# A process that dies younger than this is replaced only then, so that one that cannot start takes no core.
_SHORTEST_LIFE_S = 1

logger = logging.getLogger(__name__)


@dataclass
class _Child:
    process: BaseProcess
    channel: socket.socket
    own_end: socket.socket  # kept, so that connections which it never took outlive it
    born_at: float
    handed: int = 0
    handed_at: float = 0


class Supervisor:
    """`serve` runs in each process, with the metrics and its channel. The channel closes if the supervisor dies."""

    def __init__(self, listener: socket.socket, metrics: Metrics, serve: Callable[[Metrics, socket.socket], None]):
        self._listener, self._metrics, self._serve = listener, metrics, serve
        self._selector = selectors.DefaultSelector()
        self._children: dict[int, _Child] = {}
        self._compiler: subprocess.Popen[bytes] | None = None
        self._ready, self._stop_requests = False, 0

    def run(self, drain_s: float, finish_s: float) -> None:
        """Until a signal. Connections are then taken for `drain_s` more, and the processes get `finish_s` after it."""
        for number in _STOP_SIGNALS:
            signal.signal(number, self._ask_to_stop)
        self._listener.setblocking(False)
        self._selector.register(self._listener, selectors.EVENT_READ)
        try:
            if not precompile.is_compiled() and precompile.can_cache():
                announce_compiling()
                self._compiler = subprocess.Popen(precompile.COMMAND, stderr=subprocess.DEVNULL)
            while not self._stop_requests:
                self._keep_children()
                self._hand_out()
            self._stop(drain_s, finish_s)
        finally:
            for process in filter(None, [self._compiler, *(child.process for child in self._children.values())]):
                process.kill()

    def _ask_to_stop(self, number: int, frame: object) -> None:
        self._stop_requests += 1 if number == signal.SIGINT else not self._stop_requests

    def _keep_children(self) -> None:
        if self._compiler and self._compiler.poll() is not None:
            self._compiler = None
            for child in self._children.values():
                _tell(child, COMPILED)
        if not self._ready and all(self._metrics.by_process(WARMED)):
            self._ready = True
            logger.info("Ready, with %d processes", len(self._children))
        for place in range(self._metrics.processes):
            if place not in self._children:
                self._start(place)
            elif (status := self._children[place].process.exitcode) is not None:
                self._replace(place, status)

    def _replace(self, place: int, status: int) -> None:
        child = self._children[place]
        for key in *Level, CLOSED:
            self._metrics.put(key, 0, place)
        if status == 1 and not self._ready:
            raise MienError("The server cannot start.")
        if monotonic() - child.born_at >= _SHORTEST_LIFE_S:
            logger.error("Process %d ended with status %d, and is replaced.", child.process.pid, status)
            self._metrics.put(Count.restarts, self._metrics.by_process(Count.restarts)[place] + 1, place)
            child.channel.close()
            self._start(place)
            with child.own_end:
                self._take_back(child.own_end)

    def _take_back(self, end: socket.socket) -> None:
        """Hands on the connections that are still in a closed channel."""
        while (received := socket.recv_fds(end, 1, 1))[0]:
            for descriptor in received[1]:
                with socket.socket(fileno=descriptor) as connection:
                    self._hand_over(connection)

    def _start(self, place: int) -> None:
        ours, theirs = socket.socketpair()
        ours.setblocking(False)
        # A forked process inherits these, and would keep the port and the channels open.
        unwanted = [
            ours,
            self._listener,
            *(end for each in self._children.values() for end in (each.channel, each.own_end)),
        ]
        arguments = self._serve, self._metrics, place, theirs, unwanted * (_CONTEXT.get_start_method() == "fork")
        process = _CONTEXT.Process(target=_enter, args=arguments, name=f"mien-{place}")
        process.start()
        self._children[place] = _Child(process, ours, theirs, monotonic())
        if not self._compiler:
            _tell(self._children[place], COMPILED)

    def _hand_out(self) -> None:
        """Some of the connections that come within a tick."""
        self._selector.select(_TICK_S)
        for _ in range(64):
            try:
                connection, _ = self._listener.accept()
            except OSError:  # none is waiting, or it has already left
                return
            with connection:
                self._hand_over(connection)

    def _hand_over(self, connection: socket.socket) -> None:
        ready, closed = self._metrics.by_process(Level.workers), self._metrics.by_process(CLOSED)

        def load(place: int) -> tuple[bool, bool, float, float]:
            child = self._children[place]
            return not child.process.is_alive(), not ready[place], child.handed - closed[place], child.handed_at

        for child in map(self._children.__getitem__, sorted(self._children, key=load)):
            if _tell(child, CONNECTION, connection.fileno()):
                child.handed += 1
                child.handed_at = monotonic()
                return

    def _stop(self, drain_s: float, finish_s: float) -> None:
        logger.info("Stopping")
        began, processes = monotonic(), [child.process for child in self._children.values()]
        for process in processes:
            process.terminate()
        while monotonic() < began + drain_s:
            self._hand_out()
        self._listener.close()
        for process in processes:  # a second Ctrl+C ends the wait
            while process.is_alive() and self._stop_requests < 2 and monotonic() < began + drain_s + finish_s:
                process.join(_TICK_S)


def _tell(child: _Child, message: bytes, *descriptors: int) -> bool:
    """False if it is too far behind."""
    with suppress(OSError):
        return socket.send_fds(child.channel, [message], descriptors) > 0
    return False


def _enter(
    serve: Callable[[Metrics, socket.socket], None],
    metrics: Metrics,
    place: int,
    channel: socket.socket,
    unwanted: list[socket.socket],
) -> None:
    for each in unwanted:
        each.close()
    for number in _STOP_SIGNALS:  # until it serves, and after it has stopped, it has nothing to finish
        signal.signal(number, lambda number, frame: os._exit(0))
    metrics.own = place
    serve(metrics, channel)
