from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from mien.cli.flags import Device, Model


def bench(
    image: Annotated[Path | None, Argument(help="A picture.  [default: a synthesised face at 640×480]")] = None,
    repeats: Annotated[int, Option(min=1)] = 200,
    model: Model = "default",
    device: Device = "auto",
) -> None:
    """Time one core of this machine, by stage."""
    from mien.analysis.analyzer import Analyzer
    from mien.imaging.decode import read_file
    from mien.runtime.timing import synthetic_photo, time_stages

    analyzer = Analyzer(model, device)
    encoded = read_file(image) if image else synthetic_photo(analyzer)
    for stage, milliseconds in time_stages(analyzer, encoded, repeats).items():
        print(f"{stage:<36}{milliseconds:9.3f} ms")
