"""Times each stage of the analysis."""

from collections.abc import Callable
from statistics import mean, median
from time import perf_counter

import cv2
import numpy as np

from mien.aam.synthesis import mean_face
from mien.analysis.analyzer import Analyzer
from mien.classifiers.attributes import Subjects
from mien.detection.detector import default_min_face
from mien.errors import BadData
from mien.imaging.decode import load_picture, load_rgb
from mien.imaging.pyramid import Pyramid
from mien.options import Options
from mien.runtime.encoding import encode_result


def synthetic_photo(analyzer: Analyzer) -> bytes:
    """The model's mean face, as a 640×480 JPEG."""
    face = mean_face(analyzer.model.fitter.appearance, 480, 160)
    return cv2.imencode(".jpg", np.dstack([np.pad(face, [(0, 0), (80, 80)], "edge")] * 3))[1].tobytes()


def time_stages(analyzer: Analyzer, encoded: bytes, repeats: int) -> dict[str, float]:
    """Milliseconds by stage. Alone, a stage keeps its data in the cache, so the stages sum to less than the whole."""
    cv2.setNumThreads(1)
    model, rgb, picture = analyzer.model, load_rgb(encoded), load_picture(encoded)
    min_face = default_min_face(picture.width, picture.height)
    detections, result, stream = (
        model.finder.detector.detect(picture, min_face),
        analyzer.analyze(rgb),
        analyzer.stream(),
    )
    starts = model.finder.verify(picture, detections, Options())
    if not result.faces:
        raise BadData("There is no face in this picture to time. Give one with a face.")
    fits, attributes = model.fitter(picture, starts), model.attributes_for(Options())
    subjects = Subjects(fits.shapes, fits.features, starts.frames, starts.turns)

    def timed(job: Callable[[], object], average: Callable[[list[float]], float] = median) -> float:
        job()
        times = []
        for _ in range(repeats):
            began = perf_counter()
            job()
            times.append(1000 * (perf_counter() - began))
        return average(times)

    stream.push(rgb)
    return {
        "decoding": timed(lambda: load_picture(encoded)),
        "detection": timed(lambda: model.finder.detector.detect(Pyramid(picture.pixels), min_face)),
        "start shape": timed(lambda: model.finder.verify(picture, detections, Options())),
        "ridge stages, search and projection": timed(lambda: model.fitter(picture, starts)),
        "descriptor and SVMs": timed(lambda: model.classifiers.decide(attributes, picture, subjects)),
        "JSON": timed(lambda: encode_result(result)),
        "whole still, from RGB pixels": timed(lambda: analyzer.analyze(rgb)),
        "whole tracked frame": timed(lambda: stream.push(rgb), mean),  # some frames do more than others
    }
