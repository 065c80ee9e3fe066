"""Results as JSON Lines or CSV."""

import csv
from collections.abc import Collection, Iterator
from typing import Any, TextIO

import orjson

from mien.analysis.model import Model
from mien.classifiers.labels import EXPRESSIONS
from mien.results import Age, Box, Fit, Gender, Pose, Signals


class JsonLines:
    """A line for each image, frame, summary and error."""

    def __init__(self, output: TextIO) -> None:
        self._output = output

    def write(self, source: str, document: dict[str, Any]) -> None:
        print(orjson.dumps({"source": source} | document).decode(), file=self._output, flush=True)


class CsvTable:
    """A row for each face, and one for each image or frame that has none, or that failed."""

    def __init__(self, output: TextIO, fields: Collection[str], model: Model) -> None:
        points, modes = len(model.finder.start.template), len(model.fitter.appearance.deviations)
        blank = {
            "box": dict.fromkeys(Box._fields),
            "confidence": None,
            "texture_similarity": None,
            "pose": dict.fromkeys(Pose._fields),
            "gender": dict.fromkeys(Gender._fields),
            "age": dict.fromkeys(Age._fields),
            "expression": {"label": None, "probability": None, "scores": dict.fromkeys(EXPRESSIONS)},
            "fit": dict.fromkeys(Fit._fields),
            "eyes": {"left": [None] * 2, "right": [None] * 2},
            "landmarks": [[None] * 2] * points,
            "coefficients": [None] * modes,
        }
        columns = [
            "source",
            "frame",
            "time",
            "face",
            "track",
            *(f"signals_{name}" for name in Signals._fields),
            "events",
        ]
        columns += [name for name, _ in _cells("", {name: part for name, part in blank.items() if name in fields})]
        self._writer = csv.DictWriter(output, [*columns, "truncated", "error"], lineterminator="\n")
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


def _cells(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    """Nested parts as flat columns, such as `pose_yaw` and `landmarks_30_x`."""
    if not isinstance(value, dict | list):
        yield name, value
        return
    keys = value if isinstance(value, dict) else "xy" if len(value) == 2 else range(len(value))
    for key, part in zip(keys, value.values() if isinstance(value, dict) else value, strict=True):
        yield from _cells(f"{name}_{key}" if name else str(key), part)


def _as_text(cell: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{cell}" if cell.startswith(("=", "+", "-", "@", "\t", "\r")) else cell
