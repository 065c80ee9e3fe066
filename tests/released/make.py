"""Made the bundles and answers beside it, when run on release 4ee4d0a. It is kept as a record: do not run it again.

That release's `mien train --images` learned from 24 views of scikit-image's public-domain astronaut, whose landmarks
it had model-labelled. A bundle here is its manifest. Its parts are in `parts/`, each stored once under the checksum
that the manifest gives it. `answers.json` is what the release answered to `questions.ask`.
"""

import json
import shutil
import tempfile
from pathlib import Path

from mien import Analyzer
from released.questions import HERE, ask, fill
from support import mien

_SMALL = "folds = 2\n[appearance]\ntexture_width = 32\ncolour_width = 32\n"
_METHODS = '[classifiers]\nglasses = "svm"\nexpression = "class-models"\nage = "svm"\n'
BUNDLES = {"classifier": None, "68-points": list(range(68)), "5-points": [36, 45, 30, 48, 54]}

if __name__ == "__main__":
    (HERE / "parts").mkdir(exist_ok=True)
    for name, points in BUNDLES.items():
        with tempfile.TemporaryDirectory() as folder:
            images, bundle = fill(Path(folder, "pictures"), Analyzer(), points), Path(folder, name)
            (images / "settings.toml").write_text(_SMALL + ('[classifiers]\nglasses = "svm"' if points else _METHODS))
            run = mien("train", bundle, "--images", images)
            assert run.returncode == 0, run.stderr
            (HERE / name).mkdir(exist_ok=True)
            shutil.copy(bundle / "manifest.json", HERE / name)
            for file, checksum in json.loads((bundle / "manifest.json").read_text())["checksums"].items():
                if file != "manifest.json":
                    shutil.copy(bundle / file, HERE / "parts" / f"{checksum[:16]}{Path(file).suffix}")
            answers = [f"{json.dumps(key)}: {json.dumps(value)}" for key, value in ask(Analyzer(bundle, "cpu")).items()]
            (HERE / name / "answers.json").write_text("{\n" + ",\n".join(answers) + "\n}\n")
