"""A summary and its notes, joined into a row for each person."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

from mien.results import Note

Span = tuple[float, float]

_TICKS_S = 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21_600, 43_200, 86_400
_MOST_TICKS = 6
_STARTS, _ENDS = {"present": "enter", "facing": "facing"}, {"present": ("leave",), "facing": ("leave", "away")}


@dataclass
class Row:
    person: dict[str, Any]  # as in the summary's JSON
    thumbnail: str | None
    spans: dict[str, list[Span]]  # present, facing, talking, nod and shake


@dataclass
class Meeting:
    title: str
    summary: dict[str, Any]  # as JSON
    notes: list[Note] = field(default_factory=list)
    started: datetime | None = None  # with it, times are those of the day
    problem: str | None = None  # why it may not be whole

    @property
    def duration_s(self) -> float:
        return self.summary["duration_s"]

    def rows(self) -> list[Row]:
        noted: dict[int | None, list[Note]] = defaultdict(list)
        for note in self.notes:
            if note.type == "merge":
                noted[note.track] += noted.pop(note.was, [])
            else:
                noted[note.track].append(note)
        people = self.summary["people"]
        return [_row(person, sorted(noted[person["track"]], key=lambda note: note.time)) for person in people]

    def ticks(self) -> list[float]:
        """Round times for an axis."""
        step = next((step for step in _TICKS_S if self.duration_s < _MOST_TICKS * step), self.duration_s / _MOST_TICKS)
        start = self.started
        first = -(3600 * start.hour + 60 * start.minute + start.second) % step if start else 0
        return [time for index in range(_MOST_TICKS + 1) if (time := first + index * step) <= self.duration_s]

    def clock(self, time: float) -> str:
        """As a player shows it, or as the time of day."""
        seconds = round(min(max(time, 0), self.duration_s))
        if self.started:
            return f"{self.started + timedelta(seconds=seconds):%H:%M:%S}"
        minutes, seconds = divmod(seconds, 60)
        return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}" if minutes >= 60 else f"{minutes}:{seconds:02}"


def joined(spans: Iterable[Span]) -> list[Span]:
    """Those that touch become one. They must be in order."""
    whole: list[Span] = []
    for start, end in spans:
        if whole and start <= whole[-1][1]:
            whole[-1] = whole[-1][0], max(end, whole[-1][1])
        else:
            whole.append((start, end))
    return whole


def _row(person: dict[str, Any], notes: list[Note]) -> Row:
    first, last = person["first_seen_s"], person["last_seen_s"]
    spans = {
        "present": _spans([Note("enter", first), *notes], "present", last),
        "facing": _spans(notes, "facing", last) if person.get("facing_s") else [],
        "talking": [(start, end) for start, end in person.get("turns", [])],
    }
    for gesture in "nod", "shake":
        moments = [(note.time, note.time) for note in notes if note.type == gesture]
        spans[gesture] = moments if person.get(f"{gesture}s") else []
    return Row(person, next((note.jpeg for note in reversed(notes) if note.jpeg), None), spans)


def _spans(notes: list[Note], state: str, last: float) -> list[Span]:
    """After a lost connection a start may be noted twice, so only changes count."""
    spans, start = [], None
    for note in notes:
        if start is None and note.type == _STARTS[state] and note.time <= last:
            start = note.time
        elif start is not None and note.type in _ENDS[state]:
            spans.append((start, min(note.time, last)))
            start = None
    return joined(spans if start is None else [*spans, (start, last)])
