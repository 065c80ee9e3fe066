"""What a released bundle is asked, through the public interface alone. The answers are recorded, so change nothing."""

from pathlib import Path

import cv2
import numpy as np
from mien import MienError
from support import encode, placed, portrait

HERE = Path(__file__).parent
FIELDS = "box,confidence,landmarks,coefficients,texture_similarity,pose,gender,age,expression,labels,fit"
OPTIMIZERS = "simplex", "predicted-gradient", "gradient-descent", "sampling", "grid-sampling"

# Rows and columns of the portrait.
_EYES, _MOUTH, FACE = np.s_[93:112, 122:190], np.s_[135:158, 130:178], np.s_[65:185, 100:210]


def picture(glasses=False, scream=False, degrees=0, scale=1):
    """The portrait on a grey canvas, with dark lenses or a dark mouth."""
    pixels = portrait().copy()
    for part in [_EYES] * glasses + [_MOUTH] * scream:
        pixels[part] //= 3
    return placed(pixels, degrees=degrees, scale=scale, size=(320, 288))


def fill(folder, analyzer, points=None, column="glasses"):
    """A user's folder of pictures and labels, with some of the points that an analyzer finds."""
    folder.mkdir()
    rng, table = np.random.default_rng(0), [f"file,{column},expression,age"]
    for index in range(24):
        glasses, scream, view = index % 2, index % 3 == 0, (rng.uniform(-15, 15), rng.uniform(0.7, 1))
        (folder / f"{index}.jpg").write_bytes(encode(picture(glasses, scream, *view)))
        table.append(f"{index}.jpg,{('no', 'yes')[glasses]},{('calm', 'scream')[scream]},{50 + 8 * glasses}")
        if points:
            shape = analyzer.analyze(picture(False, False, *view)).faces[0].landmarks[points]
            np.savetxt(folder / f"{index}.pts", shape + 1, "%.3f")
    (folder / "labels.csv").write_text("\n".join(table) + "\n")
    return folder


def _faces(result):
    """As in JSON, but with the landmarks' third decimal."""
    return [face.to_dict() | {"landmarks": face.landmarks.astype(float).round(3).tolist()} for face in result.faces]


def thumbnail(rgb):
    return cv2.resize(rgb, (8, 8), interpolation=cv2.INTER_AREA).ravel().tolist()


def _analyze(image, **options):
    return lambda analyzer: _faces(analyzer.analyze(image, **{"fields": "landmarks,labels"} | options))


def _render(view):
    return lambda analyzer: thumbnail(analyzer.render(picture(), view)[FACE])


def _stream(analyzer):
    stream = analyzer.stream(fields="landmarks,labels,gender")
    frames = [_faces(stream.push(picture(glasses=True), time=index / 10)) for index in range(6)]
    return {"first": frames[0], "last": frames[-1], "tracks": [person.track for person in stream.summary().people]}


QUESTIONS = {
    "plain": _analyze(picture(), fields=FIELDS),
    "glasses": _analyze(picture(glasses=True, degrees=12, scale=0.8), fields=FIELDS),
    "scream": _analyze(picture(scream=True, degrees=-8), fields=FIELDS),
    "eyes": _analyze(picture(), fields="landmarks,eyes"),
    "landmarks_3d": _analyze(picture(), fields="landmarks,landmarks_3d"),
    "cropped": _analyze(picture()[FACE], cropped=True),
    "box": _analyze(picture(), box=(108, 80, 95, 95)),
    "cascade": _analyze(picture(), detector="cascade"),
    **{name: _analyze(picture(), optimizer=name) for name in OPTIMIZERS},
    **{view: _render(view) for view in ("overlay", "synthesis", "avatar")},
    "synthesize": lambda analyzer: thumbnail(analyzer.synthesize([1, -1])),
    "compare": lambda analyzer: analyzer.compare(picture(), picture(degrees=5, scale=0.9)).to_dict(),
    "stream": _stream,
}


def answer(analyzer, question):
    try:
        return QUESTIONS[question](analyzer)
    except MienError as error:
        return {"refused": error.code}


def ask(analyzer):
    return {question: answer(analyzer, question) for question in QUESTIONS}
