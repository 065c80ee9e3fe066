"""Notices what a container has lost, which FFmpeg passes over without an error."""

from collections.abc import Iterator
from typing import TypeAlias

import av
from av.container import InputContainer
from av.video.stream import VideoStream

_Log: TypeAlias = list[tuple[int, str, str]]

# What an AVI declares if it was written to a pipe.
_UNKNOWN_LENGTH = 1 << 30
# FFmpeg reads at most this far ahead as it opens a file, and indexes what it reads.
_PROBED_S = 6


class Packets:
    """A container's packets. `gaps` counts the stretches that were skipped, and `cut_short` is known at the end."""

    def __init__(self, container: InputContainer, stream: VideoStream, opening_log: _Log) -> None:
        self._container, self._stream, self._opening_log = container, stream, opening_log
        self._indexed = len(stream.index_entries)
        self._count = self._last_stamp = self._longest_step = self.gaps = 0
        self.cut_short = self._torn = False

    def __iter__(self) -> Iterator[av.Packet]:
        packets = self._container.demux()
        while True:
            with av.logging.Capture() as log:
                try:
                    packet = next(packets)
                except av.FFmpegError:
                    self.cut_short = True
                    return
            if not packet.size and packet.dts is None:  # the end
                self.cut_short = self._ends_early(log)
                return
            self.gaps += _lost_its_place(log)
            if packet.stream is self._stream:
                self._note(packet)
            if packet.size:
                yield packet

    def _note(self, packet: av.Packet) -> None:
        stamp = packet.dts or 0
        self._longest_step = max(self._longest_step, stamp - self._last_stamp, packet.duration or 1)
        self._count, self._last_stamp, self._torn = self._count + 1, stamp, packet.is_corrupt

    def _ends_early(self, log: _Log) -> bool:
        if "mp4" in self._container.format.name:
            return self._torn or self._count < len(self._stream.index_entries)
        if self._container.format.name == "avi":
            return self._torn or self._avi_ends_early()
        # A live recording declares no duration, and may stop anywhere.
        return _lost_its_place(self._opening_log + log) and self._container.duration is not None

    def _avi_ends_early(self) -> bool:
        """Its index is lost with its end. The length in its header is less exact, as it counts empty frames too."""
        if self._count <= self._indexed and self._last_stamp * (self._stream.time_base or 0) > _PROBED_S:
            return self._count < self._indexed
        return self._last_stamp + self._longest_step < self._stream.frames < _UNKNOWN_LENGTH


def _lost_its_place(log: _Log) -> bool:
    """Matroska lists no frames, and its duration may be a guess. Its reader logs bytes that make no sense."""
    return any(name == "matroska,webm" for _, name, _ in log)
