"""Synthetic data in the layouts of the paper's two data sets."""

import numpy as np


def bssr1(folder, people, seed=0):
    """Set 3: two probes a person, under two correlated face matchers. Returns their matrices."""
    rng = np.random.default_rng(seed)
    faces = rng.normal(size=(people, 24))
    probes = np.repeat(faces, 2, axis=0) + 0.5 * rng.normal(size=(2 * people, 24))
    users = [(f"output/u{n}.sim", f"s{n // 2}") for n in range(2 * people)]
    (folder / "sets/dos").mkdir(parents=True)
    for name, signatures in {
        "users": users,
        "enrollees": [(f"e{n}", f"s{n}") for n in range(people)],
    }.items():
        body = "".join(f'<signature name="{n}" subject_id="{s}"/>' for n, s in signatures)
        (folder / f"sets/dos/{name}.xml").write_text(
            f'<signature-set xmlns="urn:x">{body}</signature-set>'
        )
    matrices = {}
    for matcher, axes in {"C": slice(0, 18), "G": slice(6, 24)}.items():
        a, b = (
            x[:, axes] / np.linalg.norm(x[:, axes], axis=1, keepdims=True) for x in (probes, faces)
        )
        matrices[matcher] = 1 + a @ b.T
        (folder / "sims/dos/face" / matcher / "output").mkdir(parents=True)
        for (name, _), row in zip(users, matrices[matcher], strict=True):
            lines = ["header", str(people), *(f"{score:.6f}" for score in row), "trailer", ""]
            (folder / "sims/dos/face" / matcher / name).write_bytes("\r\n".join(lines).encode())
    return matrices
