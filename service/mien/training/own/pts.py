"""iBUG's .pts files. They count pixels from 1, and everything else in mien counts from 0."""

import re
from pathlib import Path

import numpy as np

from mien.errors import BadData
from mien.geometry import Array
from mien.training.own.files import read_text

_HEADER = re.compile(r"(version|n_points|image_size_[xy])\s*[:=]?\s*(\S+)", re.IGNORECASE)
_FURTHEST = 1e6


def read_pts(path: Path, hidden: bool = False) -> Array:
    """(n, 2) points. With `hidden`, one may be `nan nan`."""
    points, declared = [], None
    for number, text in enumerate(read_text(path).split("\n"), 1):
        if not (line := text.partition("#")[0].strip().strip("{}\x1a").strip()):
            continue
        if not (header := _HEADER.fullmatch(line)):
            points.append(_point(line, f"{path}, line {number}", hidden))
        elif header[1].lower() == "n_points":
            declared = header[2]
    if declared is not None and declared.lstrip("0") != str(len(points)):
        raise BadData(f"{path}, line {count_line(path)}: n_points is {declared}, but {len(points)} points follow.")
    if len(points) < 3:
        raise BadData(f"{path}, line 1: it has {len(points)} points, and a shape needs at least 3.")
    return (np.array(points) - 1).astype(np.float32)


def count_line(path: Path) -> int:
    """The line that says how many points there are, or else the first."""
    before, found, _ = read_text(path).lower().partition("n_points")
    return before.count("\n") + 1 if found else 1


def write_pts(path: Path, shape: Array) -> None:
    """Raises FileExistsError sooner than replace a file."""
    points = "".join(f"{x + 1:.3f} {y + 1:.3f}\n" for x, y in shape.tolist())
    with path.open("x") as file:
        file.write(f"version: 1\nn_points: {len(shape)}\n{{\n{points}}}\n")


def _point(line: str, where: str, hidden: bool) -> tuple[float, float]:
    # A comma divides the two numbers only where nothing else does. Otherwise it is a decimal one.
    words = re.split(r",?[\s;]+", line)
    try:
        x, y = (float(word.replace(",", ".")) for word in (words if len(words) > 1 else line.split(",")))
    except ValueError:
        raise BadData(f"{where}: {line!r:.60} is no point. Write x and y, with a space between.") from None
    if not (abs(x) < _FURTHEST and abs(y) < _FURTHEST) and not (hidden and np.isnan([x, y]).all()):
        raise BadData(f"{where}: {line!r:.60} is no place in a picture. Mark a hidden point where it would be.")
    return x, y
