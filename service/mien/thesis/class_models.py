"""Classification by class-specific appearance models (thesis 6.1.1): the one that synthesises a face best wins."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from mien.faces import Faces
from mien.geometry import Array
from mien.imaging.pyramid import Pyramid
from mien.kernels.affines import into_patch
from mien.kernels.appearance import Appearance, encode, pack
from mien.kernels.fit import PATCH


def with_patches(picture: Pyramid, faces: Faces) -> Faces:
    shapes = [into_patch(affine, shape, PATCH) for affine, shape in zip(faces.affines, faces.shapes, strict=True)]
    return faces.having(patches=picture.crops(faces.affines, PATCH), patch_shapes=np.array(shapes))


class ClassModels(NamedTuple):
    labels: list[str]
    models: list[Appearance]

    def similarities(self, patches: Array, shapes: Array) -> Array:
        """(n, classes) texture similarities of grey patches with the flat shapes that were fitted in them."""
        faces = zip(map(pack, patches), shapes, strict=True)
        rows = [[encode(model, quads, shape)[1] for model in self.models] for quads, shape in faces]
        return np.array(rows, np.float32).reshape(len(patches), len(self.models))

    def classify(self, patches: Array, shapes: Array) -> list[str]:
        return [self.labels[best] for best in self.similarities(patches, shapes).argmax(1)]

    def to_arrays(self) -> dict[str, Array]:
        """As one part of a bundle."""
        parts = {f"{name}{i}": part for i, model in enumerate(self.models) for name, part in model._asdict().items()}
        return {"labels": np.array(self.labels)} | parts

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> "ClassModels":
        labels = arrays["labels"].tolist()
        return cls(
            labels, [Appearance(*(arrays[f"{name}{i}"] for name in Appearance._fields)) for i in range(len(labels))]
        )
