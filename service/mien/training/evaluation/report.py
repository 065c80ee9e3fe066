"""The pictures behind the figures: error curves, confusions, calibration and the worst cases."""

import html
import json
import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from PIL import Image
from sklearn.metrics import ConfusionMatrixDisplay

from mien.geometry import Array, apply, box_centres, invert, square_affine
from mien.training.data import Sample

_WORST = 24
_THUMBNAIL = 128


class Case(NamedTuple):
    sample: Sample
    box: Array
    badness: float
    caption: str
    landmarks: Array | None = None


class Report:
    """Collects what to draw, and draws it only if it is written."""

    def __init__(self) -> None:
        self._plots: dict[str, dict[str, Callable[[Axes], Any]]] = defaultdict(dict)
        self._sheets: dict[str, list[Case]] = {}

    def curve(self, title: str, errors: Sequence[float] | Array, limit: float) -> None:
        def draw(axes: Axes) -> None:
            axes.plot(np.sort(errors), 100 * np.arange(1, len(errors) + 1) / len(errors))
            axes.set(xlim=(0, limit), ylim=(0, 100), ylabel="% of faces within")
            axes.grid()

        self._plots["Error curves"][title] = draw

    def confusion(self, title: str, truths: Sequence[str] | Array, said: Array, classes: Sequence[str]) -> None:
        self._plots["Confusions"][title] = lambda axes: ConfusionMatrixDisplay.from_predictions(
            truths, said, labels=classes, normalize="true", values_format=".0%", cmap="Blues", colorbar=False, ax=axes
        )

    def calibration(self, title: str, stated: Array, met: Array, counts: Array) -> None:
        def draw(axes: Axes) -> None:
            axes.axline((0, 0), slope=1, color="grey")
            axes.scatter(stated, met, 10 + 400 * counts / counts.sum())
            axes.set(xlim=(0, 1.03), ylim=(0, 1.03), xlabel="stated probability", ylabel="share right")

        self._plots["Calibration"][title] = draw

    def worst(self, title: str, cases: list[Case]) -> None:
        if cases:
            self._sheets[title] = sorted(cases, key=lambda case: -case.badness)[:_WORST]

    def write(self, folder: Path, figures: dict[str, Any], modes: Array) -> None:
        """As `index.html` with its pictures. `modes` is a picture of the model's main modes."""
        folder.mkdir(parents=True, exist_ok=True)
        drawings = {title: _plots(plots) for title, plots in self._plots.items()}
        drawings |= {title: _sheet(cases) for title, cases in self._sheets.items()}
        for number, drawing in enumerate(drawings.values()):
            drawing.savefig(folder / f"{number}.png")
        Image.fromarray(modes).save(folder / f"{len(drawings)}.png")
        titles = *drawings, "The main modes, from −3 to 3 standard deviations"
        pictures = (f'<h2>{html.escape(title)}</h2><img src="{n}.png" alt="">' for n, title in enumerate(titles))
        numbers = f"<h2>Figures</h2><pre>{html.escape(json.dumps(figures, indent=2))}</pre>"
        lines = '<!doctype html><meta charset="utf-8"><title>mien evaluation</title>', *pictures, numbers
        (folder / "index.html").write_text("\n".join(lines), "utf-8")


def _grid(count: int, columns: int, inches: float) -> tuple[Figure, list[Axes]]:
    rows = math.ceil(count / columns)
    figure = Figure((columns * inches, rows * inches), layout="constrained")
    return figure, [figure.add_subplot(rows, columns, index + 1) for index in range(count)]


def _plots(plots: dict[str, Callable[[Axes], Any]]) -> Figure:
    figure, cells = _grid(len(plots), 3, 4.2)
    for axes, (title, draw) in zip(cells, plots.items(), strict=True):
        draw(axes)
        axes.set_title(title, fontsize=10, parse_math=False)
    return figure


def _sheet(cases: list[Case]) -> Figure:
    figure, cells = _grid(len(cases), 8, 1.6)
    for axes, case in zip(cells, cases, strict=True):
        x, y = box_centres(case.box)
        affine = square_affine(x, y, 1.3 * case.box[2:].max())
        crop = case.sample.picture.crop(affine, _THUMBNAIL, fill=255)
        axes.imshow(crop, "gray", vmin=0, vmax=255, extent=(-0.5, 0.5, 0.5, -0.5))
        if case.landmarks is not None:
            axes.plot(
                *apply(invert(affine), case.landmarks).T, ".", color="lime", markersize=2, scalex=False, scaley=False
            )
        axes.set_title(case.caption, fontsize=8, parse_math=False)
        axes.set_axis_off()
    return figure
