"""Results as JSON Lines or CSV."""

import csv
from collections.abc import Callable, Iterator
from dataclasses import fields
from typing import Any, TextIO, TypeAlias

import numpy as np
import orjson

from mien.pipeline.options import Options
from mien.pipeline.outputs import OUTPUTS, Result
from mien.results import Person, Signals

_PAIRS = "gaze_irises", "gaze_open"


class JsonLines:
    """A line for each image, frame, summary and error."""

    def __init__(self, output: TextIO) -> None:
        self._output = output

    def write(self, source: str, document: dict[str, Any]) -> None:
        print(orjson.dumps({"source": source} | document).decode(), file=self._output, flush=True)


class CsvTable:
    """A row for each face, and one for each image or frame that has none, or that failed."""

    def __init__(self, output: TextIO, face: dict[str, Any]) -> None:
        signals = [f"signals_{name}" for name in Signals._fields]
        parts = _columns(face)
        columns = ["source", "frame", "time", "face", "track", *signals, "events", *parts, "truncated", "error"]
        self._output, self._writer = output, csv.DictWriter(output, columns, lineterminator="\n")
        self._writer.writeheader()

    def write(self, source: str, document: dict[str, Any]) -> None:
        if document.get("type") == "summary":
            return
        common = {name: document.get(name) for name in ("frame", "time", "truncated")}
        common |= {"source": _as_text(source), "error": _as_text(document.get("detail", ""))}
        events: dict[int, str] = {}
        for event in document.get("events", []):
            events[event["track"]] = f"{events.get(event['track'], '')} {event['type']}".strip()
        rows = [
            {"face": index, "events": events.pop(face.get("track"), None), **dict(_cells("", face))}
            for index, face in enumerate(document.get("faces", []))
        ]
        rows += [{"track": track, "events": kinds} for track, kinds in events.items()]
        self._writer.writerows(common | row for row in rows or [{}])
        self._output.flush()


class PeopleTable:
    """A row for each person of a video or face of an image, and one for each source that has none, or that failed."""

    def __init__(self, output: TextIO, face: dict[str, Any]) -> None:
        parts = face | {"expression_s": face.get("expression", {}).get("scores", {})}
        example = {part.name: parts.get(part.name) for part in fields(Person)}
        columns = ["source", "duration_s", *_columns(example), "error"]
        self._output, self._writer = output, csv.DictWriter(output, columns, extrasaction="ignore", lineterminator="\n")
        self._writer.writeheader()

    def write(self, source: str, document: dict[str, Any]) -> None:
        common = {"source": _as_text(source), "error": _as_text(document.get("detail", ""))}
        common |= {"duration_s": document.get("duration_s", "")}
        for person in document.get("people") or document.get("faces") or [{}]:
            # A list has no fixed length, so it stays in one cell.
            lists = {name: orjson.dumps(part).decode() for name, part in person.items() if isinstance(part, list)}
            self._writer.writerow(common | dict(_cells("", person | lists)))
        self._output.flush()


Table: TypeAlias = JsonLines | CsvTable | PeopleTable


def example_face(analyse: Callable[[Any, Options], Result], options: Options) -> dict[str, Any]:
    """A crop always gives one face, which shows the parts that a model and these options give, and so the columns."""
    cropped = options.model_copy(update={"box": None, "cropped": True})
    examples = {name: OUTPUTS[name].example for name in options.fields or () if OUTPUTS[name].example}
    return analyse(np.zeros((64, 64), np.uint8), cropped).to_dict()["faces"][0] | examples


def _columns(face: dict[str, Any]) -> list[str]:
    """The long lists come last, where they hide nothing in a spreadsheet."""
    return [name for name, _ in _cells("", dict(sorted(face.items(), key=lambda part: isinstance(part[1], list))))]


def _cells(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    """Nested parts as flat columns, such as `pose_yaw` and `landmarks_30_x`."""
    if name in _PAIRS:
        value = {side: part for side, part in zip(("left", "right"), value, strict=True) if part is not None}
    if not isinstance(value, dict | list):
        yield name, _as_text(value) if isinstance(value, str) else value
        return
    keys = value if isinstance(value, dict) else "xyz"[: len(value)] if len(value) in (2, 3) else range(len(value))
    for key, part in zip(keys, value.values() if isinstance(value, dict) else value, strict=True):
        yield from _cells(f"{name}_{key}" if name else str(key), part)


def _as_text(cell: str) -> str:
    """A spreadsheet would run a cell that starts like a formula, and `csv` does not quote a lone CR."""
    cell = cell.replace("\r", "\\r")
    return f"'{cell}" if cell.startswith(("=", "+", "-", "@", "\t")) else cell
