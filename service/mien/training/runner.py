"""Runs a training's stages in a hidden folder beside its output, which it replaces only with a whole bundle."""

import os
import shutil
from collections.abc import Callable, Mapping
from copy import deepcopy
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator
from rich.text import Text

from mien.analyzer import Analyzer
from mien.bundle import Bundle
from mien.errors import BadBundle, BadOption
from mien.training.progress import console
from mien.training.settings import Plan

# By name: arrays in a named tuple or a dict, a network's bytes, or those of a file that is named with its ending.
Parts = dict[str, Any]
Stage = Callable[[Generator], Parts]


class Runner:
    def __init__(self, output: Path, plan: Plan) -> None:
        self.output = output.resolve()
        if os.path.ismount(self.output):
            raise BadOption(f"{output} is a mount point, which cannot be replaced. Name a folder inside it.")
        self.plan = plan
        self._folder = self.output.with_name(f".{self.output.name}.training")
        self._old = self.output.with_name(f".{self.output.name}.replaced")
        self.checkpoints = self._folder / "checkpoints"
        self._settle()
        self.existing = self._replaceable()

    def open(self, key: str, base: Bundle | None) -> None:
        """The `bundle` in training is as it was left if that was under the same `key`, or else a copy of `base`."""
        key_file, folder = self._folder / "key", self._folder / "bundle"
        if not (key_file.is_file() and folder.is_dir() and key_file.read_text() == key):
            shutil.rmtree(self._folder, ignore_errors=True)
            self.checkpoints.mkdir(parents=True)
            copy_bundle(base, folder)
            key_file.write_text(key)
        self.bundle = Bundle(folder)

    def run(self, stages: Mapping[str, Stage], names: list[str], credit: Callable[[str, Parts], None]) -> list[str]:
        """The named stages, in order. The same request goes on where it stopped. Returns those that were left."""
        manifest = self.bundle.manifest
        request = f"{self.plan} {names}"
        if manifest.get("run", {}).get("request") != request:
            manifest.pop("checksums", None)  # from a publishing that was cut short
            manifest["run"] = {"request": request, "finished": []}
            manifest["parts"] = {name: entry for name, entry in manifest["parts"].items() if name not in names}
            self.bundle.save_manifest()
        left = [name for name in names if name not in manifest["run"]["finished"]]
        for name in left:
            console.rule(Text(name))
            parts = stages[name](np.random.default_rng([self.plan.seed, list(stages).index(name)]))
            save_parts(self.bundle, parts)
            credit(name, parts)
            manifest["run"]["finished"].append(name)
            self.bundle.save_manifest()
        return left

    def publish(self) -> None:
        Analyzer(self.bundle.folder, "cpu").warm_up()  # what cannot run replaces nothing
        existing = self._replaceable()
        del self.bundle.manifest["run"]
        self.bundle.seal()
        if existing:
            self.output.rename(self._old)
        self.bundle.folder.rename(self.output)
        self._settle()
        shutil.rmtree(self._folder)

    def _replaceable(self) -> Bundle | None:
        if not self.output.exists() or (self.output.is_dir() and not any(self.output.iterdir())):
            return None
        try:
            return Bundle(self.output, verify=False)
        except BadBundle as error:
            raise BadOption(f"{error} It is left as it is: name another output, or remove it.") from None

    def _settle(self) -> None:
        """Finishes an exchange, or undoes one that was cut short. Whatever else was kept in the folder stays."""
        if not self._old.is_dir():
            return
        if not self.output.exists():
            self._old.rename(self.output)
            return
        for path in list(self._old.iterdir()):
            if path.suffix not in (".npz", ".onnx") and not (self.output / path.name).exists():
                path.rename(self.output / path.name)
        shutil.rmtree(self._old)


def copy_bundle(base: Bundle | None, folder: Path) -> Bundle:
    """A copy to train on, so without checksums; or an empty bundle."""
    bundle = Bundle.create(folder)
    if base:
        for path in base.files():
            shutil.copyfile(path, folder / path.name)
        bundle.manifest = {key: deepcopy(v) for key, v in base.manifest.items() if key not in ("checksums", "base")}
        bundle.save_manifest()
    return bundle


def save_parts(bundle: Bundle, parts: Parts) -> None:
    for name, part in parts.items():
        if isinstance(part, bytes):
            (bundle.folder / (name if "." in name else f"{name}.onnx")).write_bytes(part)
        else:
            bundle.save_arrays(name, part if isinstance(part, dict) else part._asdict())
