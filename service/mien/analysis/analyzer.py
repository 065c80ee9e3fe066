"""The one core behind every interface."""

from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np

from mien.analysis.devices import load_model
from mien.analysis.finder import spare_resolution, without_duplicates
from mien.analysis.stream import Stream
from mien.bundle import Bundle
from mien.errors import MienError
from mien.geometry import square_frame
from mien.imaging.decode import Source, load_picture
from mien.options import ATTRIBUTES, Options, choice, parse, parse_options, several
from mien.results import Face, Result, Size


class Analyzer:
    """Analyses pictures with one resident model. Any number of threads may share it.

    `model` is a prebuilt model's name or a bundle's folder. `disable` names attributes that are never computed.
    """

    def __init__(self, model: str | Path = "default", device: str = "auto", disable: str | Iterable[str] = ()) -> None:
        parsers = {"device": choice("auto", "cpu", "cuda"), "disable": several(*ATTRIBUTES)}
        self._disabled = parse({"device": device, "disable": disable or ()}, parsers)["disable"]
        self.model = load_model(Bundle.find(model), device, self._disabled)
        self._defaults = parse_options({}, self.model.name, self._disabled)

    def options(self, given: Mapping[str, Any]) -> Options:
        return parse_options(given, self.model.name, self._disabled) if given else self._defaults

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
            fits = model.fitter(picture, starts)
            frames = model.finder.start.align(fits.shapes)
            decisions = model.classifiers.decide(model.attributes_for(options), picture, fits.features, frames)
            if "pose" in options.fields:
                decisions["pose"] = model.classifiers.angles(fits.features, frames)
            per_face = [{name: rows[index] for name, rows in decisions.items()} for index in range(len(frames))]
            faces = model.faces(size, fits, model.confidences(starts, fits), per_face, options)
        return Result(size, model.name, faces, 1000 * (perf_counter() - began), truncated)

    def warm_up(self) -> None:
        """Compile or load every kernel, so that the first picture is as quick as the rest, and prove the device."""
        blank = np.zeros((64, 64), np.uint8)
        self.analyze(blank, cropped=True)
        without_duplicates(self.model.finder.start(load_picture(blank), np.stack([square_frame(32, 32, 64)] * 2)))
        for stream in self.stream(), self.stream(cropped=True):
            stream.push(blank, time=0)
            stream.push(blank, time=1)
        self.model.backend.failure = None
