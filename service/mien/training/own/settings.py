"""The TOML file that says how to train on a user's pictures."""

import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from mien.bundle import bundles_in, prebuilt_folder
from mien.errors import BadData, BadOption
from mien.options import Parser, choice, number, parse
from mien.training.appearance import DEFAULTS, AppearanceSettings
from mien.training.own.files import plain, read_text

CLASSIFIERS, LANDMARKS, EVERYTHING = "classifiers", "landmarks", "everything"
SVM, CLASS_MODELS = "svm", "class-models"


@dataclass(frozen=True)
class Settings:
    train: str | None = None  # by default the landmarks if there are any, or else the classifiers
    base: str | Path = "default"
    credit: str = "Not stated"
    terms: str = "Not stated"
    folds: int = 3
    cropped: bool = False
    backgrounds: Path | None = None
    classifiers: Mapping[str, str] = field(default_factory=dict)  # each one's method, by column
    appearance: AppearanceSettings = DEFAULTS


def read_settings(path: Path) -> Settings:
    text = read_text(path)
    try:
        given = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise BadData(f"{path} is not valid TOML: {error}.") from None

    def checked(section: dict[str, Any], parsers: Mapping[str, Parser]) -> dict[str, Any]:
        values: dict[str, Any] = {}
        for key, value in section.items():
            try:
                if plain(key) not in parsers:
                    raise BadOption(f"Unknown setting {key!r}. Here may stand: {', '.join(parsers)}.")
                values |= parse({plain(key): value}, parsers)
            except BadOption as error:
                setting = re.search(rf"""^[^#\n=]*?(?<![\w-]){re.escape(key)}["' \t]*[=\].]""", text, re.MULTILINE)
                line = text.count("\n", 0, setting.start() if setting else 0) + 1
                raise BadData(f"{path}, line {line}: {error}") from None
        return values

    def appearance(section: Any) -> AppearanceSettings:
        parsers = {each.name: _appearance_parser(each.name) for each in fields(AppearanceSettings)}
        return AppearanceSettings(**checked(_table(section), parsers))

    method = _word(SVM, CLASS_MODELS)
    parsers: dict[str, Parser] = {
        "train": _word(CLASSIFIERS, LANDMARKS, EVERYTHING),
        "base": lambda name: name if _text(name) in bundles_in(prebuilt_folder()) else path.parent / name,
        "credit": _text,
        "terms": _text,
        "folds": number(2, 20, whole=True),
        "cropped": lambda value: _word("true", "false")(value) == "true",
        "backgrounds": lambda name: path.parent / _text(name),
        "classifiers": lambda section: checked(section, dict.fromkeys(map(plain, _table(section)), method)),
        "appearance": appearance,
    }
    return Settings(**checked(given, parsers))


def _appearance_parser(name: str) -> Parser:
    def read(value: Any) -> Any:
        try:
            return getattr(AppearanceSettings(**{name: plain(str(value))}), name)  # type: ignore[arg-type]
        except BadOption as error:
            raise ValueError(str(error).partition("It must be ")[2].rstrip(".")) from None

    return read


def _word(*valid: str) -> Parser:
    return lambda value: choice(*valid)(plain(str(value)))


def _text(value: Any) -> str:
    if not isinstance(value, str) or not value.strip():
        raise ValueError("some text in quotes")
    return value


def _table(value: Any) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise ValueError("a table, with its name in square brackets")
    return value
