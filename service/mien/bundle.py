"""A model bundle: a folder of `.npz` arrays and `.onnx` networks, with a JSON manifest. Nothing in it is code."""

import json
from importlib import resources
from pathlib import Path
from typing import Any

import numpy as np

from mien.errors import BadBundle, BadOption
from mien.geometry import Array

FORMAT = 2
_MANIFEST = "manifest.json"


class Bundle:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.name = folder.resolve().name
        try:
            self.manifest: dict[str, Any] = json.loads((folder / _MANIFEST).read_bytes())
        except (OSError, ValueError) as error:
            raise BadBundle(f"{folder} is no model bundle: its {_MANIFEST} cannot be read ({error}).") from error
        if self.manifest.get("format") != FORMAT:
            raise BadBundle(f"{folder} has format {self.manifest.get('format')}, not {FORMAT}. Upgrade mien.")

    @classmethod
    def create(cls, folder: Path) -> "Bundle":
        """Open a bundle to write to, new or partly trained."""
        folder.mkdir(parents=True, exist_ok=True)
        if not (folder / _MANIFEST).exists():
            (folder / _MANIFEST).write_text(json.dumps({"format": FORMAT, "parts": {}}))
        return cls(folder)

    @classmethod
    def find(cls, model: str | Path) -> "Bundle":
        """A prebuilt bundle by its name, or any bundle by its folder."""
        prebuilt = bundles_in(prebuilt_folder())
        if isinstance(model, str) and model in prebuilt:
            return cls(prebuilt[model])
        if not Path(model).is_dir():
            raise BadOption(f"Unknown model {str(model)!r}. Give a bundle's folder, or one of: {', '.join(prebuilt)}.")
        return cls(Path(model))

    def having(self, part: str, purpose: str) -> "Bundle":
        """Itself, unless it was trained without an optional part."""
        if not (self.folder / f"{part}.npz").is_file():
            raise BadOption(f"Model {self.name!r} was trained without the part for {purpose}. Use another model.")
        return self

    def network(self, name: str) -> bytes:
        return self._part(f"{name}.onnx").read_bytes()

    def arrays(self, name: str) -> dict[str, Array]:
        with np.load(self._part(f"{name}.npz")) as archive:
            return dict(archive)

    def save_arrays(self, name: str, arrays: dict[str, Any]) -> None:
        contiguous = {key: np.ascontiguousarray(array) for key, array in arrays.items()}
        np.savez(self.folder / f"{name}.npz", allow_pickle=False, **contiguous)

    def save_manifest(self) -> None:
        (self.folder / _MANIFEST).write_text(json.dumps(self.manifest, indent=2) + "\n")

    def _part(self, file: str) -> Path:
        if not (self.folder / file).is_file():
            raise BadBundle(f"{self.folder} has no {file}. Run `mien train` again to finish the bundle.")
        return self.folder / file


def prebuilt_folder() -> Path:
    return Path(str(resources.files("mien_models")))


def bundles_in(folder: Path) -> dict[str, Path]:
    """The folder itself if it is a bundle, or else those inside it, by name."""
    manifests = sorted(folder.glob(_MANIFEST)) or sorted(folder.glob(f"*/{_MANIFEST}"))
    return {manifest.parent.resolve().name: manifest.parent for manifest in manifests}
