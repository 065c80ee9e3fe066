from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from mien.cli.flags import DEFAULT_DATA, DataFolder
from mien.errors import BadOption


def train(
    output: Annotated[Path, Argument(help="The bundle's folder.")] = Path("build/default"),
    images: Annotated[Path | None, Option(help="A folder of your own pictures, and any .pts files.")] = None,
    labels: Annotated[Path | None, Option(help="Their labels, as CSV.  [default: IMAGES/labels.csv]")] = None,
    settings: Annotated[Path | None, Option(help="Their settings, as TOML.  [default: IMAGES/settings.toml]")] = None,
    data: DataFolder = DEFAULT_DATA,
    stages: Annotated[str | None, Option(help="Comma-separated stages to run.  [default: those not yet done]")] = None,
    seed: Annotated[int, Option(min=0, max=2**32)] = 0,
    effort: Annotated[float, Option(min=0, help="Scales how long the networks train.")] = 1.0,
    teacher: Annotated[
        str | None, Option(help="A vision transformer's folder or hub name, for both teachers to start from.")
    ] = None,
    base: Annotated[
        str | None, Option(help="A model to fine-tune, which also takes the teachers' place. It needs no GPU.")
    ] = None,
) -> None:
    """Build a model from your own pictures, or the prebuilt one from its sets. An interrupted run resumes."""
    import json

    from mien.training.settings import Plan

    if base and teacher:
        raise BadOption("--base is its own teacher. Leave out --teacher.")
    plan = Plan(seed, effort, teacher or Plan.shape_teacher, teacher or Plan.trait_teacher, base)
    if images:
        if stages or teacher or base or data != DEFAULT_DATA:
            flags = "--data, --stages, --base and --teacher"
            raise BadOption(f"{flags} are for the prebuilt recipe. Leave them out with --images.")
        from mien.training.own.training import train_own

        print(json.dumps(train_own(output, images, labels, settings, plan), indent=2, ensure_ascii=False))
    elif labels or settings:
        raise BadOption("--labels and --settings describe your own pictures. Name their folder with --images.")
    else:
        from mien.training.data import Data
        from mien.training.prebuilt import train_prebuilt

        asked = set((stages or "").lower().replace(",", " ").split())
        print(train_prebuilt(output, Data(data), plan, asked))
