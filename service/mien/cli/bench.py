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
    from mien.aam.synthesis import mean_photo
    from mien.analyzer import Analyzer
    from mien.cli.timing import time_stages
    from mien.imaging.decode import read_file

    analyzer = Analyzer(model, device)
    encoded = read_file(image) if image else mean_photo(analyzer.model.fitter.appearance, 480)
    for stage, milliseconds in time_stages(analyzer, encoded, repeats).items():
        print(f"{stage:<36}{milliseconds:9.3f} ms")
