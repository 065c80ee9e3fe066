"""Flags that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Option

Model = Annotated[str, Option(help="A prebuilt model's name, or a bundle's folder.")]
Device = Annotated[str, Option(envvar="MIEN_DEVICE", help="auto, cpu or cuda.")]
Disable = Annotated[str, Option(envvar="MIEN_DISABLE", help="Never compute these: gender, age, expression.")]
DataFolder = Annotated[Path, Option("--data", help="The folder of labelled sets.")]

DEFAULT_DATA = Path("../shared/data")
