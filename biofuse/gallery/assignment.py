"""Which matchers serve which trait."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from biofuse.errors import InputError
from biofuse.matchers.contract import ANY_KIND
from biofuse.matchers.registry import Spec, registry
from biofuse.samples.names import FINGERPRINT, KNOWN_TRAITS, trait_name
from biofuse.storage.modalities import Modality


class Assignment:
    """From `[TRAIT=]NAME[:SETTINGS]` requests, what the gallery remembers, and the defaults."""

    def __init__(self, requests: Sequence[str], known: Sequence[Modality] = ()) -> None:
        self._known = known
        self._general: list[Spec] = []
        self._by_trait: dict[str, list[Spec]] = {}
        for request in requests:
            if "=" in request.partition(":")[0]:
                trait, _, text = request.partition("=")
                self._by_trait.setdefault(trait_name(trait), []).append(Spec.parse(text))
            else:
                self._general.append(Spec.parse(request))
        requested = self._general + [spec for specs in self._by_trait.values() for spec in specs]
        self._kinds = {spec: registry().find(spec.name).kind for spec in requested}

    def suffixes(self) -> set[str]:
        """Those of the matchers that might serve a trait."""
        names = {spec.name for spec in self._kinds} | {known.spec.name for known in self._known}
        return {
            suffix.lower()
            for name, matcher in registry().matchers.items()
            if name in names or matcher.default
            for suffix in matcher.suffixes
        }

    def unnamed_trait(self) -> str:
        """The trait of a sample whose path names none: its matcher's kind."""
        if not self._general and len(self._by_trait) == 1:
            return next(iter(self._by_trait))
        held = [m for m in self._known if not m.empty] or self._known
        kinds = {self._kinds[spec] for spec in self._general} or {m.kind for m in held}
        specific = kinds - {ANY_KIND}
        if len(specific) > 1:
            raise InputError(
                f"the files name no trait and could be {' or '.join(sorted(specific))}; "
                "name their trait (for a folder, by {trait} in --pattern, or by one --matcher)"
            )
        return next(iter(specific or kinds), FINGERPRINT)

    def check_traits(self, traits: Collection[str]) -> None:
        if unused := sorted(set(self._by_trait) - set(traits)):
            raise InputError(
                f"--matcher names the trait {unused[0]}, but the samples are of "
                f"{', '.join(sorted(traits))}"
            )

    def specs(self, trait: str) -> list[Spec]:
        """The trait's matchers so far, and those named. One with no template left gives way."""
        named = self._by_trait.get(trait) or self._fitting(trait)
        remembered = [m.spec for m in self._known if m.trait == trait and not (m.empty and named)]
        specs = list(dict.fromkeys(remembered + named))
        return specs or self._usual(trait)

    def _usual(self, trait: str) -> list[Spec]:
        """For a new trait: the gallery's one matcher if that can serve it, else the default."""
        own = {known.spec: known.kind for known in self._known}
        if len(own) == 1 and (trait not in KNOWN_TRAITS or KNOWN_TRAITS[trait] in own.values()):
            return list(own)
        return [registry().default_for(KNOWN_TRAITS.get(trait, FINGERPRINT))]

    def _fitting(self, trait: str) -> list[Spec]:
        kinds = {self._kinds[spec] for spec in self._general} - {ANY_KIND}
        if trait in kinds or trait in KNOWN_TRAITS:
            kinds = {KNOWN_TRAITS.get(trait, trait)}
        elif len(kinds) > 1:
            kinds = {FINGERPRINT}
        return [spec for spec in self._general if self._kinds[spec] in {ANY_KIND, *kinds}]
