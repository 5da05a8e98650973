"""Work out the face refiner's mean embedding and impostor tail, from LFW people without images.

The benchmarks use the 200 people who have images here, so those are left out.
"""

from __future__ import annotations

import json
from pathlib import Path

import click
import numpy as np

from biofuse_face import refiner
from tools.datasets import data_folder


@click.command(help=__doc__)
@click.option("--write", is_flag=True, help="Replace the plugin's mean. Raise its version too.")
def main(write: bool) -> None:
    faces = data_folder() / "faces"
    with np.load(faces / "lfw-sface.npz") as file:
        unseen = ~np.isin(file["person"], [folder.name for folder in (faces / "lfw").iterdir()])
        vectors, people = file["embedding"][unseen].astype(np.float64), file["person"][unseen]
    mean = vectors.mean(axis=0)
    centred = vectors - mean
    centred /= np.linalg.norm(centred, axis=1, keepdims=True)
    level, further = np.quantile(
        (centred @ centred.T)[people[:, None] < people], [1 - 1e-4, 1 - 1e-5]
    )
    print(f"impostor_level {level:.3f}, impostor_decay {(further - level) / np.log(10):.4f}")
    if write:
        Path(str(refiner.MEAN_FILE)).write_text(json.dumps(mean.round(4).tolist()) + "\n")


if __name__ == "__main__":
    main()
