"""The face refiner's impostor tail, from the LFW people who have embeddings here and no images.

The benchmarks use the 200 people who have images, so those are left out.
"""

from __future__ import annotations

import numpy as np

from tools.data.datasets import data_folder


def main() -> None:
    faces = data_folder() / "faces"
    with np.load(faces / "lfw-sface.npz") as file:
        unseen = ~np.isin(file["person"], [folder.name for folder in (faces / "lfw").iterdir()])
        vectors, people = file["embedding"][unseen].astype(np.float64), file["person"][unseen]
    impostors = (vectors @ vectors.T)[people[:, None] < people]
    level, further = np.quantile(impostors, [1 - 1e-4, 1 - 1e-5])
    print(f"impostor_level {level:.3f}, impostor_decay {(further - level) / np.log(10):.4f}")


if __name__ == "__main__":
    main()
