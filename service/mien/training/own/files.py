"""The files of a user's folder: their text, their settings, and the names by which a table may call them."""

import re
import tomllib
import unicodedata
from collections import defaultdict
from collections.abc import Collection
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from mien.bundle import bundles_in, prebuilt_folder
from mien.errors import BadData
from mien.imaging.decode import read_file
from mien.imaging.formats import HEAD_BYTES, is_image
from mien.training.settings import AppearanceSettings, Settings

_TEXTS = ".pts", ".csv", ".tsv", ".txt", ".toml"
_PROFILE = ".profile"
_VERBATIM = "base", "backgrounds", "credit", "terms"


def read_text(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise BadData(f"{path}, line {line}: this is not UTF-8 text. Save the file as UTF-8.") from None


def plain(text: str) -> str:
    """Without what differs unseen or by habit: letter case, spaces, and how accents are stored."""
    return " ".join(unicodedata.normalize("NFC", text).replace("\u200b", "").lower().split())


def read_settings(path: Path) -> Settings:
    text = read_text(path)
    try:
        settings = Settings.model_validate(_plain_table(tomllib.loads(text), _VERBATIM))
    except tomllib.TOMLDecodeError as error:
        raise BadData(f"{path} is not valid TOML: {error}.") from None
    except ValidationError as error:
        fault = error.errors()[0]
        *table, key = map(str, fault["loc"])
        found = re.search(rf"""(?im)^[^#\n=]*?(?<![\w-]){re.escape(key)}["' \t]*[=\].]""", text)
        line = text.count("\n", 0, found.start() if found else 0) + 1
        message = f"`{key}` cannot be {fault['input']!r:.80}. {fault['msg']}"
        if fault["type"] in ("extra_forbidden", "unexpected_keyword_argument"):
            known = (AppearanceSettings if table else Settings).__annotations__
            message = f"Unknown setting {key!r}. Here may stand: {', '.join(known)}"
        raise BadData(f"{path}, line {line}: {message}.") from None
    paths = {"backgrounds": settings.backgrounds and str(path.parent / settings.backgrounds)}
    if settings.base not in bundles_in(prebuilt_folder()):
        paths["base"] = str(path.parent.absolute() / settings.base)
    return settings.model_copy(update=paths)


def _plain_table(table: dict[str, Any], verbatim: Collection[str] = ()) -> dict[str, Any]:
    """Letter case and spaces make no difference to the keys, nor to values other than the `verbatim` ones."""
    table = {plain(key): value for key, value in table.items()}
    for key in table.keys() - verbatim:
        table[key] = _plain_table(table[key]) if isinstance(table[key], dict) else plain(str(table[key]))
    return table


class Folder:
    """The pictures and .pts files in and below a folder, hidden ones aside."""

    def __init__(self, root: Path, skip: Path | None = None) -> None:
        if not root.is_dir():
            raise BadData(f"{root} is no folder. Give a folder of pictures.")
        files = [
            path
            for path in sorted(root.rglob("*"))
            if path.is_file()
            and not any(part.startswith(".") for part in path.relative_to(root).parts)
            and not (skip and path.resolve().is_relative_to(skip.resolve()))
        ]
        self.root = root
        self.pictures = [p for p in files if p.suffix.lower() not in _TEXTS and is_image(read_file(p, HEAD_BYTES))]
        if not self.pictures:
            raise BadData(f"There is no picture in {root}.")
        pts = [path for path in files if path.suffix.lower() == ".pts"]
        self.profiles = [path for path in pts if path.stem.lower().endswith(_PROFILE)]
        self.fronts = [path for path in pts if not path.stem.lower().endswith(_PROFILE)]
        self._by_path: dict[str, list[Path]] = defaultdict(list)
        self._by_name: dict[str, list[Path]] = defaultdict(list)
        for picture in self.pictures:
            for name in (relative := picture.relative_to(root)), relative.with_suffix(""):
                self._by_path[plain(name.as_posix())].append(picture)
                self._by_name[plain(name.name)].append(picture)

    def find(self, name: str, where: str) -> Path:
        """By its path in the folder or a longer one, or by its name alone; with or without its suffix."""
        parts = plain(name).replace("\\", "/").split("/")
        # Leading folders are dropped only down to this one's own name, or `cats/1.jpg` would pass for `1.jpg`.
        starts = [0, *(index + 1 for index, part in enumerate(parts) if part in (".", plain(self.root.resolve().name)))]
        tries = [*(self._by_path.get("/".join(parts[start:])) for start in starts), self._by_name.get(plain(name))]
        found = set(next(filter(None, tries), []))
        found = {path for path in found if path == self.root / name} or found
        if len(found) > 1:
            both = " and ".join(map(str, sorted(found)[:2]))
            raise BadData(f"{where}: {name!r} fits both {both}. Give it a name of its own.")
        if not found:
            raise BadData(f"{where}: there is no picture {name!r} in {self.root}.")
        return found.pop()

    def named_like(self, pts: Path) -> list[Path]:
        """The pictures that `NAME.pts` or `NAME.profile.pts` may belong to."""
        name = plain(pts.relative_to(self.root).with_suffix("").as_posix()).removesuffix(_PROFILE)
        return list(dict.fromkeys(self._by_path.get(name, [])))

    def owner(self, pts: Path) -> Path:
        if len(found := self.named_like(pts)) != 1:
            how = f"it fits both {found[0].name} and {found[1].name}" if found else "no picture beside it has its name"
            raise BadData(f"{pts}: {how}.")
        return found[0]
