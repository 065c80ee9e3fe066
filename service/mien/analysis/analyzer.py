"""The one core behind every interface."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np

from mien.aam.fitter import Fits
from mien.aam.start import Starts
from mien.analysis.devices import load_model
from mien.analysis.finder import spare_resolution
from mien.analysis.stream import Stream
from mien.bundle import Bundle
from mien.classifiers.attributes import Subjects
from mien.effort import expect
from mien.errors import BadOption, MienError
from mien.geometry import Array, square_frame
from mien.imaging.decode import Source, load_picture
from mien.imaging.overlay import draw_faces
from mien.imaging.pyramid import Pyramid
from mien.imaging.rgb import to_rgb
from mien.options import (
    ATTRIBUTES,
    DETECTORS,
    OPTIMIZERS,
    Options,
    choice,
    numbers,
    parse,
    parse_options,
    parse_view,
    several,
)
from mien.results import Comparison, Face, Result, Size

_UNUSUAL: list[dict[str, Any]] = [
    *({"optimizer": name, "cropped": True} for name in OPTIMIZERS),
    *({"detector": name} for name in DETECTORS),
    *({"fields": name, "cropped": True} for name in ("landmarks_3d", "fit")),
]


class Analyzer:
    """Analyses pictures with one resident model. Any number of threads may share it.

    `model` is a prebuilt model's name or a bundle's folder. `disable` names attributes that are never computed.
    """

    def __init__(self, model: str | Path = "default", device: str = "auto", disable: str | Iterable[str] = ()) -> None:
        parsers = {"device": choice("auto", "cpu", "cuda"), "disable": several(*ATTRIBUTES)}
        disabled = parse({"device": device, "disable": disable or ()}, parsers)["disable"]
        self.model = load_model(Bundle.find(model), device, disabled)
        self._defaults = parse_options({}, self.model.name, self.model.absent_fields)

    def options(self, given: Mapping[str, Any]) -> Options:
        return parse_options(given, self.model.name, self.model.absent_fields) if given else self._defaults

    def analyze(self, image: Source, **options: Any) -> Result:
        """Every face in an RGB uint8 array, encoded bytes or a `pathlib.Path`. Raises MienError on bad input."""
        return self.run(image, self.options(options))

    def analyze_batch(self, images: Iterable[Source], **options: Any) -> list[Result | MienError]:
        """A result for each image, in order. A bad image gets its error in its place."""
        checked = self.options(options)
        return [self.attempt(image, checked) for image in images]

    def stream(self, /, fps: float = 25, **options: Any) -> Stream:
        """Follows people through frames. `fps` is the clock for frames that bring no time of their own."""
        return Stream(self.model, self.options(options), fps)

    def render(self, image: Source, view: str = "overlay", **options: Any) -> Array:
        """The image as an RGB uint8 array, with its faces drawn as `repaint` draws them."""
        view, checked = parse_view(view), self.options(options)
        needed = checked.fields if view == "overlay" else frozenset({"coefficients"})
        faces = self.run(image, replace(checked, fields=needed | {"landmarks"})).faces
        return self.repaint(to_rgb(image), faces, view)

    def repaint(self, rgb: Array, faces: list[Face], view: str = "avatar") -> Array:
        """A copy of an RGB picture or frame, with the faces of its result drawn.

        `overlay` adds boxes, meshes and labels, `synthesis` replaces each face with the model's rendering of it, and
        `avatar` with a foreign face in the same shape.
        """
        if parse_view(view) == "overlay":
            return draw_faces(rgb, faces, self.model.triangles, self.model.scheme.is_ibug)
        canvas = rgb.copy()
        for face in reversed(faces):  # the largest is likely the nearest, so it comes last
            if face.landmarks is None or (view == "synthesis" and face.coefficients is None):
                raise BadOption("An avatar needs `landmarks` in `fields`, and a synthesis `coefficients` as well.")
            expect()
            self.model.painter.repaint(canvas, face.landmarks, face.coefficients if view == "synthesis" else None)
        return canvas

    def synthesize(self, coefficients: Iterable[float]) -> Array:
        """The face with these appearance coefficients, as an RGB uint8 array. Those left out at the end are zero."""
        count = len(self.model.fitter.appearance.deviations)
        given = parse({"coefficients": coefficients}, {"coefficients": numbers(count)}).get("coefficients")
        if given is None:
            raise BadOption(f"`coefficients` is missing. Give a list of at most {count} numbers.")
        return self.model.painter.portrait(np.pad(given, (0, count - len(given))))

    def draw_modes(self, count: int = 6) -> Array:
        """An RGB picture of the model's main modes: a row for each, from −3 to 3 standard deviations."""
        return self.model.painter.modes(count)

    def compare(self, first: Source, second: Source, **options: Any) -> Comparison:
        """How alike the largest faces of two images are. Raises NoFace if one has none. Not for authentication."""
        return self.model.recogniser.compare(first, second, self.options(options))

    def attempt(self, image: Source, options: Options) -> Result | MienError:
        try:
            return self.run(image, options)
        except MienError as error:
            return error

    def run(self, image: Source, options: Options) -> Result:
        began, model = perf_counter(), self.model
        picture = load_picture(image, partial(spare_resolution, options))
        size, starts = Size(picture.width, picture.height), model.finder.find(picture, options)
        truncated = len(starts.shapes) > options.max_faces
        starts = starts.first(options.max_faces)
        faces: list[Face] = []
        if len(starts.shapes):
            fits = model.fit(picture, starts, options)
            labels = self._classify(picture, starts, fits, options)
            faces = model.faces(size, fits, model.confidences(starts, fits), labels, options)
        return Result(size, model.name, faces, 1000 * (perf_counter() - began), truncated)

    def _classify(self, picture: Pyramid, starts: Starts, fits: Fits, options: Options) -> list[dict[str, Any]]:
        """Each face's pose and labels."""
        model, decisions = self.model, {}
        if (attributes := model.attributes_for(options)) or "pose" in options.fields:
            frames = model.finder.start.align(fits.shapes)
            subjects = Subjects(fits.shapes, fits.features, frames, model.angles(starts, fits, frames))
            decisions = model.classifiers.decide(attributes, picture, subjects)
            decisions |= {"pose": subjects.angles} if "pose" in options.fields else {}
        return [
            model.read({part: rows[index] for part, rows in decisions.items()}) for index in range(len(fits.shapes))
        ]

    def warm_up(self, every_option: bool = False) -> None:
        """Compile or load the kernels, so that the first picture is as quick as the rest, and prove the device."""
        blank, finder = np.zeros((64, 64, 3), np.uint8), self.model.finder
        picture = load_picture(blank)
        self.analyze(blank, cropped=True)
        finder.verify(picture, np.array([[8, 8, 48, 48, 0, 0]], np.float32), self._defaults)
        finder.without_duplicates(finder.start(picture, np.stack([square_frame(32, 32, 64)] * 2)))
        for stream in self.stream(), self.stream(cropped=True):
            stream.push(blank, time=0)
            stream.push(blank, time=1)
        for options in _UNUSUAL if every_option else ():
            with suppress(BadOption):  # a user's model may lack what one of them needs
                self.analyze(blank, **options)
        self.model.backend.failure = None
