"""What the gallery's operations return."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal

from biofuse.contract.sample import Box
from biofuse.errors import SampleCause
from biofuse.samples.folders import Remark

Cause = Literal["stranger", "uncertain", "conflict"] | SampleCause


@dataclass(frozen=True, kw_only=True)
class Candidate:
    person: str
    posterior: float
    #: By modality, in the matcher's own units; only those that were computed.
    scores: dict[str, float]


@dataclass(frozen=True, kw_only=True)
class Seconds:
    extract: float
    search: float


@dataclass(frozen=True, kw_only=True)
class Stages:
    """The same seconds, split further."""

    decoding: float
    extraction: float
    pseudo_scores: float
    matcher: float
    engine: float


@dataclass(frozen=True, kw_only=True)
class Identification:
    probe: str
    decision: Literal["match", "no_match", "failed"]
    person: str | None = None
    #: Of the best candidate (Eq. 18). The decision rests on the false-positive rate, not on this.
    posterior: float = 0.0
    candidates: tuple[Candidate, ...] = ()
    scores_computed: int = 0
    scores_possible: int = 0
    #: Templates that a screen looked at. They are not part of the penetration.
    screened: int = 0
    seconds: Seconds
    stages: Stages | None = None
    warnings: tuple[str, ...] = ()
    #: The cause in words: always for "failed", and for a conflict or an unmet `require`.
    reason: str | None = None
    #: None for a match. For "no_match": "stranger", "uncertain", "conflict" or "poor_sample". For
    #: "failed": "poor_sample", "wrong_kind", "unreadable" or "matcher_error".
    cause: Cause | None = None
    #: The chance that a stranger would do as well as the best candidate, against anyone searched.
    #: A match is a chance of at most `fpir`, with no conflict and every required trait passing.
    stranger_chance: float = 1.0
    #: From 0 to 100 by trait, where the matcher measures it.
    quality: dict[str, int] = field(default_factory=dict)
    #: With `all_faces`: the face's left, top, width and height in its photo, in pixels.
    box: Box | None = None

    @property
    def penetration(self) -> float:
        return self.scores_computed / self.scores_possible if self.scores_possible else 0.0

    def with_work_of(self, other: Identification) -> Identification:
        """With the scores and the search time of a further search, which checked this answer."""
        seconds = other.seconds.search
        return replace(
            self,
            scores_computed=self.scores_computed + other.scores_computed,
            scores_possible=self.scores_possible + other.scores_computed,
            seconds=replace(self.seconds, search=self.seconds.search + seconds),
            stages=self.stages and replace(self.stages, matcher=self.stages.matcher + seconds),
        )

    def as_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        fields = {**asdict(self), "penetration": self.penetration}
        for optional in ("reason", "box"):
            if fields[optional] is None:
                del fields[optional]
        return fields


class DecisionAlone(Identification):
    """What the service tells a `search` token. The other fields keep their defaults."""

    SHOWN = ("probe", "decision", "person", "cause", "reason", "quality", "box")

    def as_dict(self) -> dict[str, Any]:
        return {name: value for name, value in super().as_dict().items() if name in self.SHOWN}


@dataclass(frozen=True)
class Answers:
    """Identifications, each computed as the iteration reaches it."""

    _results: Iterator[Identification]
    #: With `all_faces`, the photos.
    attempts: int
    passed_over: tuple[Remark, ...]

    def __iter__(self) -> Iterator[Identification]:
        return self._results


@dataclass(frozen=True, kw_only=True)
class Duplicate:
    first: str
    second: str
    #: The log-likelihood ratio that they are one person.
    evidence: float
    scores: dict[str, float]

    def as_dict(self) -> dict[str, Any]:
        return asdict(self)


class Duplicates(list[Duplicate]):
    """The pairs, strongest first."""

    warnings: tuple[str, ...] = ()
    #: People whose search failed, so that a pair with them may be missing.
    failed: int = 0


@dataclass(frozen=True, slots=True)
class EnrolledQuality:
    path: str
    trait: str
    quality: int


@dataclass(frozen=True, kw_only=True)
class Suspect:
    """Something about a person's enrollment that may be wrong."""

    person: str
    #: "duplicate": they match `other`. "mismatch": a sample matches none of theirs of its trait.
    #: "same_finger": two of their traits are one. "similar_name": to that of `other`.
    #: "incomplete": a file failed. "unchecked": a strict enrollment could not search for them.
    cause: Literal[
        "duplicate", "mismatch", "same_finger", "similar_name", "incomplete", "unchecked"
    ]
    other: str | None = None
    reason: str


@dataclass(frozen=True, kw_only=True)
class Refusal:
    """A person of whom a strict enrollment stored nothing, and the first cause."""

    person: str
    cause: str
    other: str | None
    #: Everyone whom they may be.
    candidates: tuple[str, ...]

    @classmethod
    def of(cls, suspects: Sequence[Suspect]) -> Refusal:
        first, others = suspects[0], dict.fromkeys(one.other for one in suspects if one.other)
        return cls(
            person=first.person, cause=first.cause, other=first.other, candidates=tuple(others)
        )


@dataclass(frozen=True, kw_only=True)
class Enrollment:
    """Of an `enroll`, `calibrate` or `reextract`. A dry run says what would have been tried."""

    #: Samples that gave a new template, and the people whom they belong to.
    added: int = 0
    people: int = 0
    #: Samples that the gallery already held.
    known: int = 0
    #: Samples by modality.
    modalities: dict[str, int] = field(default_factory=dict)
    failures: tuple[Remark, ...] = ()
    notes: tuple[Remark, ...] = ()
    passed_over: tuple[Remark, ...] = ()
    warnings: tuple[str, ...] = ()
    #: In a dry run, the path, person and trait of the first few files.
    preview: tuple[tuple[str, str, str], ...] = ()
    #: Of each new sample whose matcher measures it. A poor one also has a note.
    quality: tuple[EnrolledQuality, ...] = ()
    #: Each is in the review queue, unless its person is among the `refused`.
    suspects: tuple[Suspect, ...] = ()
    refused: tuple[Refusal, ...] = ()
    #: People who were stored without a full search for duplicates.
    unchecked: int = 0

    def as_dict(self) -> dict[str, Any]:
        return asdict(self)


@dataclass(frozen=True, kw_only=True)
class ModalityInfo:
    name: str
    trait: str
    matcher: str
    version: str
    settings: dict[str, str]
    templates: int
    pivots: int
    screen: bool
    calibration: Literal["none", "starting", "labelled"]
    genuine_pairs: int
    impostor_pairs: int
    seconds_per_score: float | None
    #: The name of the modality that it refines, if it is a refiner.
    refines: str | None = None
    mean_quality: float | None = None
    poor_samples: int = 0


@dataclass(frozen=True, kw_only=True)
class DegenerateSample:
    """One that scores like a mate against several other people, and so will rarely match."""

    #: Both are None for a caller of the service who may only search.
    person: str | None
    sample: int | None
    trait: str
    modality: str


@dataclass(frozen=True, kw_only=True)
class GalleryInfo:
    people: int
    #: Without the refiners'.
    templates: int
    calibration_samples: int
    format: int
    modalities: tuple[ModalityInfo, ...]
    encrypted: bool = False
    #: Entries that wait in the review queue.
    reviews: int = 0
    degenerate: tuple[DegenerateSample, ...] = ()

    def as_dict(self) -> dict[str, Any]:
        return asdict(self)
