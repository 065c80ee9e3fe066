"""Drives every kernel over odd pictures and boxes, through the public interface. `test_bounds.py` runs it."""

import json
from itertools import cycle, product
from typing import get_args

import numpy as np
import pytest
from mien import Analyzer
from mien.kernels.compile import kernel
from mien.pipeline.options import Detector, Optimizer
from mien.pipeline.outputs import OUTPUTS
from support import placed, portrait

analyzer, rng = Analyzer(device="cpu"), np.random.default_rng(0)


def pictures():
    for height, width in [*product([1, 2, 7, 33, 130], repeat=2), (1, 3000), (3000, 1)]:
        yield rng.integers(0, 256, (height, 2 * width, 3), np.uint8)[::-1, ::2]
        yield np.full((height, width), rng.choice([0, 255]), np.uint8)
    for x, y in product([-130, 0, 130], [-60, 0, 130]):  # a face on every edge and corner
        yield placed(portrait(), x, y, rng.uniform(-40, 40), size=(257, 191))
    yield portrait()[80:150, 120:190]
    yield np.tile(portrait()[40:200:3, 80:240:3], (6, 7, 1))


def boxes():
    yield from [(0, 0, 1, 1), (319, 287, 1, 1), (0, 0, 1e6, 1), (0, 0, 1, 1e6), (-9e5, -9e5, 1e6, 1e6)]
    for _ in range(60):
        size = np.exp(rng.uniform(0, 9, 2))
        yield (*(rng.uniform(1, 287, 2) - size * rng.random(2)), *size)


def faces_in(result):
    json.dumps(result.to_dict(), allow_nan=False)
    return len(result.faces)


with pytest.raises(IndexError):  # the checks are really on
    kernel(lambda values: values[len(values)])(np.zeros(1))

methods = [
    {"detector": detector, "optimizer": optimizer, "fields": list(OUTPUTS)}
    for detector, optimizer in product(get_args(Detector), get_args(Optimizer))
]
found = tracked = 0
for picture, method in zip(pictures(), cycle(methods)):
    found += faces_in(analyzer.analyze(picture, **method))
    assert faces_in(analyzer.analyze(picture, cropped=True, **method)) == 1
    faces_in(analyzer.analyze(picture, min_face=8, max_faces=2, **method))
for box, method in zip(boxes(), cycle(methods)):
    assert faces_in(analyzer.analyze(portrait(), box=box, **method)) == 1
for options, method in zip([{}, {"cropped": True}, {"max_faces": 1}], cycle(methods)):
    stream = analyzer.stream(fps=5, **options, **method)
    for picture in pictures():  # each meets a live track, and a change of size
        tracked += faces_in(stream.push(portrait())) + faces_in(stream.push(picture))
    for x in range(0, 300, 15):  # and one walks out of view
        faces_in(stream.push(placed(portrait(), x, x / 2, size=(320, 240))))
    json.dumps(stream.summary().to_dict(), allow_nan=False)
print(found, tracked)
