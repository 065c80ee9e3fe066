from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from mien.cli.flags import DEFAULT_DATA, DataFolder


def train(
    output: Annotated[Path, Argument(help="The bundle's folder.")] = Path("build/default"),
    data: DataFolder = DEFAULT_DATA,
    stages: Annotated[str | None, Option(help="Comma-separated stages to run.  [default: those not yet done]")] = None,
    seed: Annotated[int, Option(min=0)] = 0,
    effort: Annotated[float, Option(min=0, help="Scales how long the networks train.")] = 1.0,
    teacher: Annotated[
        str | None, Option(help="A vision transformer's folder or hub name, for both teachers to start from.")
    ] = None,
) -> None:
    """Build a model from the labelled sets. An interrupted run goes on where it stopped."""
    from mien.bundle import Bundle
    from mien.options import parse, several
    from mien.training.data import Data
    from mien.training.plan import Plan
    from mien.training.stages import STAGES, Training

    asked = parse({"stages": stages}, {"stages": several(*STAGES)}).get("stages")
    bundle = Bundle.create(output)
    names = asked or [name for name in STAGES if name not in bundle.manifest["parts"]]
    Training(Data(data), bundle, Plan(seed, effort, *[teacher] * 2 if teacher else [])).run(names)
    print(f"Trained into {output}: {', '.join(sorted(names)) or 'nothing, since every stage is done'}.")
