"""A user's folder of pictures, of the portrait's woman and of seven people whom the prebuilt model makes up."""

import numpy as np
import pytest
from mien.geometry import Aligner, apply, square_affine
from mien.pipeline.outputs import Face
from mien.training.own.pts import write_pts
from support import encode, placed, portrait

PICTURES = 24


@pytest.fixture(scope="session")
def people(analyzer, face):
    """Each one's picture and landmarks. The made-up ones have a shape and a texture of their own, in her place."""
    rng, people = np.random.default_rng(0), [(portrait(), face.landmarks)]
    for coefficients in rng.normal(size=(7, len(face.coefficients))):
        coefficients[:4] = 0  # these mostly turn the head
        shape = analyzer.analyze(analyzer.synthesize(coefficients)).faces[0].landmarks
        shape = apply(Aligner(shape)(face.landmarks), shape)
        pixels = analyzer.repaint(portrait(), [Face(landmarks=shape, coefficients=coefficients)], "synthesis")
        people.append((pixels, shape))
    return people


@pytest.fixture(scope="session")
def album(people):
    """Fills a folder with pictures of eight people, their labels, and the given ones of iBUG's points."""

    def fill(folder, points=None):
        folder.mkdir(parents=True)
        rng, table = np.random.default_rng(0), ["file,person,glasses,expression,age"]
        for index in range(PICTURES):
            glasses, scream = index % 2, index % 3 == 0
            pixels, landmarks = people[person := index // 3]
            degrees, scale = rng.uniform(-15, 15), rng.uniform(0.7, 1)
            pixels = placed(dressed(pixels, landmarks, glasses, scream), degrees=degrees, scale=scale, size=(240, 240))
            (folder / f"p{index}.jpg").write_bytes(encode(pixels))
            if points is not None:
                shape = apply(square_affine(120, 120, scale, degrees), landmarks[points] - (160, 144))
                write_pts(folder / f"p{index}.pts", shape + rng.normal(0, 0.2, shape.shape))
            labels = person, ("no", "yes")[glasses], ("calm", "scream")[scream], 20 + 6 * person
            table.append(",".join(map(str, (f"p{index}.jpg", *labels))))
        (folder / "labels.csv").write_text("\n".join(table) + "\n")
        return folder

    return fill


@pytest.fixture(scope="session")
def wearing(people):
    return lambda glasses, scream, person=0: dressed(*people[person], glasses, scream)


def dressed(pixels, landmarks, glasses, scream):
    """With dark lenses or a dark mouth."""
    pixels = pixels.copy()
    for part in [slice(36, 42), slice(42, 48)] * glasses + [slice(48, 68)] * scream:
        (left, top), (right, bottom) = landmarks[part].min(0).astype(int), landmarks[part].max(0).astype(int)
        pixels[top - 3 : bottom + 5, left - 2 : right + 2] //= 3
    return pixels
