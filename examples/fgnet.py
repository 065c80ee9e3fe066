"""Unpacks FG-NET's training split as a folder of one's own: `python examples/fgnet.py fgnet.zip FOLDER`."""

import json
import sys
import zipfile
from pathlib import Path

import numpy as np
from mien.training.own.pts import write_pts

source, folder = map(Path, sys.argv[1:])
folder.mkdir(parents=True)
table = ["file,person,age"]
with zipfile.ZipFile(source) as archive:
    for row in map(json.loads, archive.read("labels.jsonl").splitlines()):
        if row["split"] == "train":
            (face,) = row["faces"]
            write_pts(Path(archive.extract(row["file"], folder)).with_suffix(".pts"), np.array(face["points"]))
            table.append(f"{row['file']},{face['person']},{face['age']}")
(folder / "labels.csv").write_text("\n".join(table) + "\n")
(folder / "settings.toml").write_text('credit = "FG-NET Aging Database"\nterms = "Research only"\n')
