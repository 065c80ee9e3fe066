"""Runs the prebuilt model's recipe, whole or some stages of it, and publishes the result."""

import json
from collections.abc import Collection
from pathlib import Path

from mien.bundle import Bundle
from mien.training.data import Data
from mien.training.prebuilt import STAGES, Training
from mien.training.runner import Staging
from mien.training.settings import Plan


def rebuild(output: Path, data: Data, plan: Plan, asked: Collection[str]) -> str:
    """Runs the stages asked for, or else those not yet done, and says what came of it."""
    staging = Staging(output)
    # A model of a user's own pictures has settings, and none of its stages is this recipe's.
    base = Bundle(output) if staging.existing and "settings" not in staging.existing.manifest else None
    if base and not asked and base.manifest["parts"].keys() >= STAGES.keys():
        return f"Trained nothing into {output}, since every stage is done."
    bundle = staging.open(json.dumps(base and base.manifest), base)
    done, request = bundle.manifest["parts"], f"{plan} {sorted(asked)}"
    if bundle.manifest.get("request") != request:  # the same request goes on where it stopped
        bundle.manifest["request"] = request
        for name in asked:
            done.pop(name, None)
        bundle.save_manifest()
    names = [name for name in STAGES if name not in done and (name in asked or not asked)]
    Training(data, bundle, staging.checkpoints, plan).run(names)
    if missing := [name for name in STAGES if name not in done and (not base or name in base.manifest["parts"])]:
        return f"Trained into {bundle.folder}. It becomes {output} after the stages {','.join(missing)}."
    del bundle.manifest["request"]
    staging.publish(bundle)
    return f"Trained into {output}: {', '.join(names)}."
