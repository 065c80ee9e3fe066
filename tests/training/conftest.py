"""A user's folder of pictures, all made from one portrait."""

import numpy as np
import pytest
from mien.geometry import apply, square_frame
from mien.training.own.pts import write_pts
from support import encode, placed, portrait

PICTURES = 24


@pytest.fixture(scope="session")
def album(face):
    """Fills a folder with pictures of eight people, their labels, and the given ones of iBUG's points."""

    def fill(folder, points=None):
        folder.mkdir(parents=True)
        rng, table = np.random.default_rng(0), ["file,person,glasses,expression,age"]
        for index in range(PICTURES):
            glasses, scream = index % 2, index % 3 == 0
            degrees, scale = rng.uniform(-15, 15), rng.uniform(0.7, 1)
            pixels = placed(dressed(face, glasses, scream), degrees=degrees, scale=scale, size=(240, 240))
            (folder / f"p{index}.jpg").write_bytes(encode(pixels))
            if points is not None:
                shape = apply(square_frame(120, 120, scale, degrees), face.landmarks[points] - (160, 144))
                write_pts(folder / f"p{index}.pts", shape + rng.normal(0, 0.2, shape.shape))
            labels = index // 3, ("no", "yes")[glasses], ("calm", "scream")[scream], 50 + index // 3
            table.append(",".join(map(str, (f"p{index}.jpg", *labels))))
        (folder / "labels.csv").write_text("\n".join(table) + "\n")
        return folder

    return fill


@pytest.fixture(scope="session")
def wearing(face):
    return lambda glasses, scream: dressed(face, glasses, scream)


def dressed(face, glasses, scream):
    """The portrait, with dark lenses or a dark mouth."""
    pixels = portrait().copy()
    for part in [slice(36, 42), slice(42, 48)] * glasses + [slice(48, 68)] * scream:
        (left, top), (right, bottom) = face.landmarks[part].min(0).astype(int), face.landmarks[part].max(0).astype(int)
        pixels[top - 3 : bottom + 5, left - 2 : right + 2] //= 3
    return pixels
