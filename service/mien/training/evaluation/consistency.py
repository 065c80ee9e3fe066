"""Does a face keep its labels when only the picture changes?"""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import cv2
import numpy as np

from mien.analyzer import Analyzer
from mien.geometry import Array
from mien.imaging.decode import load_rgb
from mien.training.evaluation.answers import Evaluation, Figures, face_at, share

_LABELS = "gender", "age", "expression", "pose"
_CROP_MARGIN = 0.1


def consistency(run: Evaluation) -> Figures:
    """On the largest face of each `300w` photo. One that is no longer found has changed every label."""
    kept = defaultdict(list)
    for sample, face in run.largest("300w"):
        if face:
            for change, other in _changed(run.analyzer, load_rgb(sample.encoded), np.array(face.box)):
                same = {name: bool(other) and _label(other, name, change) == _label(face, name) for name in _LABELS}
                for name, outcome in (same | {"all": all(same.values())}).items():
                    kept[f"{change}: {name}"].append(outcome)
    return {name: share(outcomes) for name, outcomes in kept.items()}


def _changed(analyzer: Analyzer, rgb: Array, box: Array) -> Iterator[tuple[str, Any]]:
    def at(place: Array, image: Any) -> Any:
        return face_at(analyzer.analyze(image).faces, place, 0.5)

    x, y, width, height = box
    left, top = (box[:2] - _CROP_MARGIN * box[2:]).clip(0).astype(int)
    right, bottom = (box[:2] + (1 + _CROP_MARGIN) * box[2:]).astype(int)
    yield "cropped", analyzer.analyze(rgb[top:bottom, left:right], cropped=True).faces[0]
    yield "mirrored", at(np.array([rgb.shape[1] - x - width, y, width, height]), rgb[:, ::-1])
    yield "halved", at(box / 2, cv2.resize(rgb, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))
    yield "jpeg", at(box, cv2.imencode(".jpg", rgb[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 50])[1].tobytes())


def _label(face: Any, name: str, change: str = "") -> str:
    label = getattr(face, name).label
    if change == "mirrored":
        return label.replace("left", "right") if "left" in label else label.replace("right", "left")
    return label
