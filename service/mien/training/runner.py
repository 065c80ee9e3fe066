"""Training works in a hidden folder beside its output, which it replaces only with a whole bundle."""

import os
import shutil
from copy import deepcopy
from pathlib import Path

from mien.analysis.analyzer import Analyzer
from mien.bundle import Bundle
from mien.errors import BadBundle, BadOption


class Staging:
    def __init__(self, output: Path) -> None:
        self.output = output.resolve()
        if os.path.ismount(self.output):
            raise BadOption(f"{output} is a mount point, which cannot be replaced. Name a folder inside it.")
        self.folder = self.output.with_name(f".{self.output.name}.training")
        self.checkpoints, self._key, self._new = (self.folder / name for name in ("checkpoints", "key", "bundle"))
        self._old = self.output.with_name(f".{self.output.name}.replaced")
        self._settle()
        self.existing = self._replaceable()

    def open(self, key: str, base: Bundle | None) -> Bundle:
        """The bundle in training: as it was left if that was under the same `key`, or else a copy of `base`."""
        if not (self._key.is_file() and self._new.is_dir() and self._key.read_text() == key):
            shutil.rmtree(self.folder, ignore_errors=True)
            self.checkpoints.mkdir(parents=True)
            copy_bundle(base, self._new)
            self._key.write_text(key)
        return Bundle(self._new)

    def publish(self, bundle: Bundle) -> None:
        bundle.seal()
        Analyzer(bundle.folder, "cpu").warm_up()  # what cannot run replaces nothing
        if self._replaceable():
            self.output.rename(self._old)
        bundle.folder.rename(self.output)
        self._settle()
        shutil.rmtree(self.folder)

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
        bundle.manifest = {
            name: deepcopy(value) for name, value in base.manifest.items() if name not in ("checksums", "base")
        }
        bundle.save_manifest()
    return bundle
