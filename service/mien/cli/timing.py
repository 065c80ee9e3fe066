"""Times each stage of the analysis."""

from collections.abc import Callable
from statistics import mean, median
from time import perf_counter

import cv2

from mien.analyzer import Analyzer
from mien.errors import BadData
from mien.imaging.decode import load_picture, load_rgb
from mien.imaging.pyramid import Pyramid
from mien.pipeline.finder import min_face
from mien.pipeline.options import Options


def time_stages(analyzer: Analyzer, encoded: bytes, repeats: int) -> dict[str, float]:
    """Milliseconds by stage. Alone, a stage keeps its data in the cache, so the stages sum to less than the whole."""
    cv2.setNumThreads(1)
    model, rgb, picture = analyzer.model, load_rgb(encoded), load_picture(encoded)
    options, result, stream = Options(), analyzer.analyze(rgb), analyzer.stream()
    if not result.faces:
        raise BadData("There is no face in this picture to time. Give one with a face.")
    narrowest, classifiers = min_face(options, *result.image), model.classifiers_for(model.fields(options))
    detections = model.finder.detector.detect(picture, narrowest)
    starts = model.finder.verify(picture, detections, options)
    faces = model.fit(picture, starts)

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
        "detection": timed(lambda: model.finder.detector.detect(Pyramid(picture.pixels), narrowest)),
        "start shape": timed(lambda: model.finder.verify(picture, detections, options)),
        "ridge stages, search and pose": timed(lambda: model.fit(picture, starts)),
        "descriptor and SVMs": timed(lambda: model.describe(picture, faces, classifiers)),
        "JSON": timed(result.to_json),
        "whole still, from RGB pixels": timed(lambda: analyzer.analyze(rgb)),
        "whole tracked frame": timed(lambda: stream.push(rgb), mean),  # some frames do more than others
    }
