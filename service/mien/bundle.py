"""A model bundle: a folder of `.npz` arrays and `.onnx` networks, with a JSON manifest. Nothing in it is code."""

import json
import re
from hashlib import sha256
from importlib import resources
from pathlib import Path
from typing import Any

import numpy as np

from mien.errors import BadBundle, BadOption
from mien.geometry import Array

FORMAT = 2
_MANIFEST = "manifest.json"
_PART, _FILE = re.compile(r"[\w-]+"), re.compile(r"[\w-]+\.(npz|onnx|json)")


class Bundle:
    def __init__(self, folder: Path, verify: bool = True, as_variant: bool = True) -> None:
        self.folder = self._home = folder
        self.name = folder.resolve().name
        try:
            self.manifest: dict[str, Any] = json.loads((folder / _MANIFEST).read_bytes())
        except (OSError, ValueError) as error:
            raise BadBundle(f"{folder} is no model bundle: its {_MANIFEST} cannot be read ({error}).") from error
        if not isinstance(self.manifest, dict) or not isinstance(found := self.manifest.get("format"), int):
            raise BadBundle(f"{folder} is no model bundle: its {_MANIFEST} names no format.")
        if found != FORMAT:
            remedy = "Upgrade mien" if found > FORMAT else "Train it again"
            raise BadBundle(f"{folder} has format {found}, not {FORMAT}. {remedy}.")
        # A variant, such as `2.5d`, has only a manifest. Its parts are those of a `base` beside it.
        self._inherited: dict[str, Any] = {}
        if (base := self.manifest.get("base")) is not None:
            if not _PART.fullmatch(str(base)) or not as_variant:
                raise self._damaged(f"`base` in its {_MANIFEST} is malformed")
            self.folder = folder.resolve().parent / str(base)
            self._inherited = Bundle(self.folder, verify=False, as_variant=False).manifest
            self.manifest = self._inherited | self.manifest
        if section := _malformed_section(self.manifest):
            raise self._damaged(f"`{section}` in its {_MANIFEST} is malformed")
        self.manifest.setdefault("classifiers", {})
        if verify:
            self._verify()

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

    def has(self, part: str) -> bool:
        return any((self.folder / f"{part}.{ending}").is_file() for ending in ("npz", "onnx"))

    def having(self, part: str, purpose: str) -> "Bundle":
        """Itself, unless it was trained without an optional part."""
        if not self.has(part):
            raise BadOption(f"Model {self.name!r} was trained without the part for {purpose}. Use another model.")
        return self

    def or_prebuilt(self, part: str) -> "Bundle":
        """Itself if it has a part, or else the prebuilt one: for parts that need only iBUG's landmarks."""
        return self if self.has(part) else Bundle(prebuilt_folder() / "default", verify=False)

    def network(self, name: str) -> bytes:
        return self._part(f"{name}.onnx").read_bytes()

    def arrays(self, name: str) -> dict[str, Array]:
        with self._part(f"{name}.npz").open("rb") as file:
            try:
                return dict(np.load(file))
            except Exception as error:  # zipfile, zlib and numpy each raise their own
                raise self._damaged(f"{name}.npz cannot be read ({error})") from error

    def save_arrays(self, name: str, arrays: dict[str, Any]) -> None:
        contiguous = {key: np.ascontiguousarray(array) for key, array in arrays.items()}
        np.savez(self.folder / f"{name}.npz", allow_pickle=False, **contiguous)

    def save_manifest(self) -> None:
        own = {key: value for key, value in self.manifest.items() if value is not self._inherited.get(key)}
        (partial := self._home / f".{_MANIFEST}").write_text(json.dumps({"format": FORMAT} | own, indent=2) + "\n")
        partial.replace(self._home / _MANIFEST)

    def files(self) -> list[Path]:
        """Those of the parts."""
        return sorted(path for path in self.folder.iterdir() if _FILE.fullmatch(path.name) and path.suffix != ".json")

    def seal(self) -> None:
        """Record the checksums by which damage is noticed."""
        names = [_MANIFEST, *(path.name for path in self.files())]
        self.manifest["checksums"] = {name: self._checksum(name) for name in names}
        self.save_manifest()

    def _verify(self) -> None:
        # A classifier that is switched off may be removed. Any other is missed as the model loads.
        removable = {f"{part}.npz" for part in self.manifest["classifiers"]}
        for file, checksum in self.manifest.get("checksums", {}).items():
            if (file not in removable or (self.folder / file).exists()) and self._checksum(file) != checksum:
                raise self._damaged(f"{file} does not match its checksum")

    def _checksum(self, file: str) -> str:
        """Of the manifest, only what a result depends on counts."""
        if file == _MANIFEST:
            return sha256(json.dumps(self.manifest["classifiers"], sort_keys=True).encode()).hexdigest()
        return sha256(self._part(file).read_bytes()).hexdigest()

    def _damaged(self, how: str) -> BadBundle:
        return BadBundle(f"{self.folder} is damaged: {how}. Copy it again, or train it again.")

    def _part(self, file: str) -> Path:
        if not (self.folder / file).is_file():
            raise self._damaged(f"it has no {file}")
        return self.folder / file


def _malformed_section(manifest: dict[str, Any]) -> str | None:
    rules = {
        "parts": lambda name, entry: True,
        "accuracy": lambda name, entry: True,
        "classifiers": _is_classifier,
        "checksums": lambda file, checksum: _FILE.fullmatch(file),
    }
    for name, rule in rules.items():
        section = manifest.get(name, None if name == "parts" else {})
        if not isinstance(section, dict) or not all(rule(*item) for item in section.items()):
            return name
    return None


def _is_classifier(part: str, entry: Any) -> bool:
    if not isinstance(entry, dict) or not isinstance(classes := entry.get("classes", []), list):
        return False
    parts = part, entry.get("class_models", part)
    texts = all(isinstance(text, str) for text in (entry.get("name"), *classes, *parts))
    return texts and all(map(_PART.fullmatch, parts)) and (len(classes) > 1 or part in ("pose", "age"))


def prebuilt_folder() -> Path:
    return Path(str(resources.files("mien_models")))


def bundles_in(folder: Path) -> dict[str, Path]:
    """The folder itself if it is a bundle, or else those inside it, by name. Hidden ones are still in training."""
    manifests = sorted(folder.glob(_MANIFEST)) or sorted(folder.glob(f"[!.]*/{_MANIFEST}"))
    return {manifest.parent.resolve().name: manifest.parent for manifest in manifests}
