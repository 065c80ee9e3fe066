"""The labelled sets: zip files of pictures with a `labels.jsonl`."""

import json
import zipfile
import zlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np

from mien.errors import BadData
from mien.geometry import Array
from mien.imaging.decode import load_picture
from mien.imaging.pyramid import Pyramid

Split = Literal["train", "validation", "test"]

_VALIDATION_PERCENT = 8


@dataclass
class Sample:
    name: str
    encoded: bytes
    faces: list[dict[str, Any]]
    flipped: bool = False

    @cached_property
    def picture(self) -> Pyramid:
        picture = load_picture(self.encoded)
        return Pyramid(picture.pixels[:, ::-1].copy()) if self.flipped else picture

    def mirrored(self) -> "Sample":
        """The mirror image, with the labels that are not places."""
        labels = {
            name: value for name, value in self.face.items() if name not in ("box", "landmarks", "points", "view")
        }
        turned = {name: -labels[name] for name in ("yaw", "roll") if name in labels}
        return Sample(self.name, self.encoded, [labels | turned], not self.flipped)

    @property
    def face(self) -> dict[str, Any]:
        return self.faces[0]

    @property
    def set(self) -> str:
        return self.name.partition("/")[0]

    @property
    def is_crop(self) -> bool:
        return self.set in ("fairface", "ferplus")

    @property
    def years(self) -> float | None:
        """The age, or the middle of its band."""
        return sum(self.face["age_band"]) / 2 if "age_band" in self.face else self.face.get("age")

    @cached_property
    def landmarks(self) -> Array:
        return np.array(self.face["landmarks"], np.float32)

    @cached_property
    def boxes(self) -> Array:
        return np.array([face["box"] for face in self.faces], np.float32).reshape(-1, 4)

    @cached_property
    def clear(self) -> Array:
        """Which boxes are targets. The others count neither as faces nor as background."""
        return np.array([not face.get("hard") for face in self.faces], bool)


@dataclass(frozen=True)
class Data:
    folder: Path

    def load(self, split: Split, *sets: str) -> list[Sample]:
        return [sample for name in sets for sample in self._read(name, split)]

    def heads(self) -> dict[str, Array]:
        return dict(np.load(self._existing("heads3d.npz")))

    def _read(self, name: str, split: Split) -> list[Sample]:
        with zipfile.ZipFile(self._existing(f"{name}.zip")) as archive:
            rows = [json.loads(line) for line in archive.read("labels.jsonl").splitlines() if line.strip()]
            return [
                Sample(f"{name}/{row['file']}", archive.read(row["file"]), row["faces"])
                for row in rows
                if _split_of(row) == split
            ]

    def _existing(self, name: str) -> Path:
        if not (self.folder / name).is_file():
            raise BadData(f"{self.folder} has no {name}. Point --data at the folder of labelled sets.")
        return self.folder / name


def _split_of(row: dict[str, Any]) -> Split:
    """Validation data is cut from `train` by a hash, so that a person is on one side only."""
    if row["split"] == "test":
        return "test"
    key = next((face["person"] for face in row["faces"] if "person" in face), row["file"])
    return "validation" if zlib.crc32(key.encode()) % 100 < _VALIDATION_PERCENT else "train"
