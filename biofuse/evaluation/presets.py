"""The paper's two experiments, and the figures that it reports for them."""

from __future__ import annotations

from dataclasses import dataclass

from biofuse.evaluation.protocol import Settings


@dataclass(frozen=True, kw_only=True)
class Preset:
    title: str
    settings: Settings
    #: For images: where they are, and which traits count. Without a pattern, it is a BSSR1 set.
    pattern: str | None = None
    traits: tuple[str, ...] = ()
    #: Unless the user names others.
    matchers: tuple[str, ...] = ()
    #: The paper's figures, under the keys of `metrics.beside_the_paper`.
    published: dict[str, float]


PRESETS = {
    "casia": Preset(
        title="CASIA-FingerprintV5 (§5.1.2)",
        settings=Settings(
            splits=10,
            penetration=0.35,
            pivots=32,
            strangers=50 / 500,
            most_attempts=None,
            starting_calibration=False,
        ),
        pattern="{person}/*/{person}_{trait}_{sample}.bmp",
        traits=("l1", "l2", "r1", "r2"),
        matchers=("sourceafis", "ridges"),
        published={
            "penetration for 1% retrieval error, PIΦ-NBS-NBF (%)": 40,
            "mean scores at the EER, PIΦ-NBS-NBF at 100%": 217,
            "retrieval error over pivot draws, PIΦ-NBF (%)": 37.3,
            "retrieval error over pivot draws, PIΠ-NBF (%)": 40.3,
            "retrieval error over pivot draws, PIΦ-NBS-NBF (%)": 1.28,
            "retrieval error over pivot draws, PIΠ-NBS-NBF (%)": 1.79,
        },
    ),
    "bssr1-set3": Preset(
        title="NIST BSSR1 Set 3 (§5.1.3)",
        settings=Settings(
            splits=10,
            penetration=0.025,
            pivots=32,
            strangers=500 / 2992,
            outside_trainers=492 / 2992,
            most_attempts=None,
        ),
        published={
            "penetration for 1% retrieval error, PIΦ-NBS-NBF (%)": 7.5,
            "mean scores at the EER, PIΦ-NBS-NBF": 79,
            "mean scores at the EER, PIΦ-NBS-NBF at 100%": 1102,
            "EER(N), PIΦ-NBS-NBF at 100% (%)": 16,
            "retrieval error over pivot draws, PIΦ-NBF (%)": 40.6,
            "retrieval error over pivot draws, PIΠ-NBF (%)": 44.9,
            "retrieval error over pivot draws, PIΦ-NBS-NBF (%)": 4.15,
            "retrieval error over pivot draws, PIΠ-NBS-NBF (%)": 8.18,
        },
    ),
}
