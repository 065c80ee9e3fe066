"""The one core behind every interface."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from time import perf_counter
from typing import Annotated, Any, Literal, TypeVar, get_args

import numpy as np
from pydantic import Field

from mien.bundle import Bundle
from mien.effort import expect
from mien.errors import BadOption, MienError
from mien.geometry import Array, square_affine
from mien.imaging.decode import Source, load_picture, load_rgb
from mien.kernels.signals import deformation
from mien.pipeline.comparison import compare
from mien.pipeline.devices import load_model
from mien.pipeline.finder import load
from mien.pipeline.measures import Analysis
from mien.pipeline.options import Attribute, Detector, Optimizer, Options, StreamOptions, View
from mien.pipeline.outputs import OUTPUTS, Face, Result, measure
from mien.reports.overlay import draw_faces, mark_cut_off
from mien.results import Comparison, Size
from mien.stream import Stream
from mien.validation import COMMA_SEPARATED, checked

T = TypeVar("T", bound=Options)

Coefficients = list[Annotated[float, Field(strict=True, allow_inf_nan=False)]]

_UNUSUAL: list[dict[str, Any]] = [
    *({"optimizer": name, "cropped": True} for name in get_args(Optimizer)),
    *({"detector": name} for name in get_args(Detector)),
    *({"fields": name, "cropped": True} for name, output in OUTPUTS.items() if output.on_request),
]


class Analyzer:
    """Analyses pictures with one resident model. Any number of threads may share it.

    `model` is a prebuilt model's name or a bundle's folder. `disable` names attributes that are never computed.
    """

    def __init__(self, model: str | Path = "default", device: str = "auto", disable: str | Iterable[str] = ()) -> None:
        disabled = checked(Annotated[frozenset[Attribute], COMMA_SEPARATED], disable or (), "disable")
        device = checked(Literal["auto", "cpu", "cuda"], device, "device")
        self.model = load_model(Bundle.find(model), device, disabled)
        self._defaults = Options()

    def options(self, kind: type[T], given: Mapping[str, Any]) -> T:
        """Checked, also against this model."""
        options = checked(kind, given)
        if given.get("model") not in (None, self.model.name):
            raise BadOption(f"`model` cannot be {options.model!r:.80}. This analyzer has {self.model.name!r}.")
        self.model.fields(options)
        return options

    def analyze(self, image: Source, **options: Any) -> Result:
        """Every face in an RGB uint8 array, encoded bytes or a `pathlib.Path`. Raises MienError on bad input."""
        return self.run(image, self.options(Options, options) if options else self._defaults)

    def analyze_batch(self, images: Iterable[Source], **options: Any) -> list[Result | MienError]:
        """A result for each image, in order. A bad image gets its error in its place."""
        chosen, outcomes = self.options(Options, options), list[Result | MienError]()
        for image in images:
            try:
                outcomes.append(self.run(image, chosen))
            except MienError as error:
                outcomes.append(error)
        return outcomes

    def stream(self, /, fps: float = 25, **options: Any) -> Stream:
        """Follows people through frames. `fps` is the clock for frames that bring no time of their own."""
        return Stream(self.model, self.options(StreamOptions, options | {"fps": fps}))

    def render(self, image: Source, view: str = "overlay", **options: Any) -> Array:
        """The image as an RGB uint8 array, with its faces drawn as `repaint` draws them."""
        view, chosen = checked(View, view or "overlay", "view"), self.options(Options, options)
        needed = self.model.fields(chosen) if view == "overlay" else {"coefficients"}
        result = self.run(image, chosen.model_copy(update={"fields": frozenset({*needed, "landmarks"})}))
        return self.draw(load_rgb(image), result, view)

    def draw(self, rgb: Array, result: Result, view: str) -> Array:
        """As `repaint`, but an overlay says if the result was cut off."""
        canvas = self.repaint(rgb, result.faces, view)
        if result.truncated and view == "overlay":
            mark_cut_off(canvas, len(result.faces))
        return canvas

    def repaint(self, rgb: Array, faces: list[Face], view: str = "avatar") -> Array:
        """A copy of an RGB picture or frame, with the faces of its result drawn.

        `overlay` adds boxes, meshes and labels, `synthesis` replaces each face with the model's rendering of it, and
        `avatar` with a foreign face in the same shape.
        """
        if checked(View, view, "view") == "overlay":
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
        given = checked(Coefficients, coefficients, "coefficients")
        if len(given) > count:
            raise BadOption(f"`coefficients` has {len(given)} numbers. Give at most {count}.")
        return self.model.painter.portrait(np.pad(given, (0, count - len(given))))

    def draw_modes(self, count: int = 6) -> Array:
        """An RGB picture of the model's main modes: a row for each, from −3 to 3 standard deviations."""
        return self.model.painter.modes(count)

    def compare(self, first: Source, second: Source, **options: Any) -> Comparison:
        """How alike the largest faces of two images are. Raises NoFace if one has none. Not for authentication."""
        return compare(self.model, first, second, self.options(Options, options))

    def run(self, image: Source, options: Options) -> Result:
        """`analyze`, with options that are checked already."""
        began, model = perf_counter(), self.model
        picture = load(image, options)
        found = model.finder.find(picture, options)
        faces = model.run(picture, found.first(options.max_faces), options)
        return Result(
            image=Size(picture.width, picture.height),
            model=model.name,
            faces=measure(Analysis(model, picture, faces, options), model.fields(options)),
            elapsed_ms=1000 * (perf_counter() - began),
            truncated=len(found) > options.max_faces,
        )

    def warm_up(self, every_option: bool = False) -> None:
        """Compile or load the kernels, so that the first picture is as quick as the rest, and prove the device."""
        blank, finder = np.zeros((64, 64, 3), np.uint8), self.model.finder
        picture = load_picture(blank)
        self.analyze(blank, cropped=True)
        finder.verify(picture, np.array([[8, 8, 48, 48, 0, 0]], np.float32), self._defaults)
        finder.without_duplicates(finder.start(picture, np.stack([square_affine(32, 32, 64)] * 2)))
        for stream in self.stream(), self.stream(cropped=True):
            stream.push(blank, time=0)
            stream.push(blank, time=1)
        deformation(*np.zeros((2, 8, 8), np.float32))  # a stream needs it only once a face stirs
        for options in _UNUSUAL if every_option else ():
            with suppress(BadOption):  # a user's model may lack what one of them needs
                self.analyze(blank, **options)
        self.model.backend.failure = None
