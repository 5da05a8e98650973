"""Everyone's record and templates, as files that other systems and `enroll` can read."""

from __future__ import annotations

import io
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from itertools import groupby
from pathlib import Path
from typing import Any

from PIL import Image

from biofuse import progress
from biofuse.contract import pixels
from biofuse.contract.matcher import Matcher
from biofuse.contract.sample import Sample
from biofuse.errors import InputError, MatcherError, SampleError
from biofuse.index.state import GalleryState
from biofuse.matchers import bundles
from biofuse.matchers.faults import Fault
from biofuse.matchers.registry import registry
from biofuse.records import parameters
from biofuse.records.people import read_record
from biofuse.samples.manifest import ExportedRow, write_manifest
from biofuse.storage import copies, images, modalities, people, templates
from biofuse.storage.modalities import Modality
from biofuse.storage.templates import StoredTemplate
from biofuse.text import plural

FORMATS = ("iso", "ansi", "biofuse")


@dataclass(frozen=True, kw_only=True)
class Export:
    people: int
    samples: int
    #: Files by their suffix.
    files: dict[str, int]
    #: The originals that the gallery had kept.
    images: int = 0

    def as_dict(self) -> dict[str, Any]:
        return asdict(self)


class Exporter:
    """One run. Each person is read as of one moment, and searches go on meanwhile."""

    def __init__(self, state: GalleryState, format: str) -> None:
        self._state, self._format = state, format.lower()
        if self._format not in FORMATS:
            raise InputError(f"the format is one of {', '.join(FORMATS)}")
        self._rows: list[ExportedRow] = []
        self._originals: list[ExportedRow] = []

    def into_folder(self, folder: Path) -> Export:
        """It gets the folder's name only once it is whole."""
        if folder.exists() and not (folder.is_dir() and not any(folder.iterdir())):
            raise InputError(f"{folder} is not empty; name a new folder")
        folder = folder.resolve()
        folder.parent.mkdir(parents=True, exist_ok=True)
        # An existing folder may be a mount point, or someone's working directory.
        exists = folder.exists()
        with copies.drafting(self._state.store, folder / "export" if exists else folder) as draft:
            draft.mkdir(0o700)
            (draft / "templates").mkdir(0o700)
            for name, data in self.files():
                (draft / name).parent.mkdir(0o700, exist_ok=True)
                (draft / name).touch(0o600)
                (draft / name).write_bytes(data)
            if exists:
                for path in sorted(draft.iterdir(), key=lambda path: path.name == "manifest.csv"):
                    path.rename(folder / path.name)
            else:
                draft.rename(folder)
        return self.report()

    def files(self) -> Iterator[tuple[str, bytes]]:
        """Each one's relative path and content. The manifest comes last."""
        store = self._state.store
        with store.reading() as db:
            everyone = sorted(people.names(db))
        with progress.bar("Exporting", len(everyone), "people") as bar:
            for start in range(0, len(everyone), parameters.EXPORTED_TOGETHER):
                chunk = everyone[start : start + parameters.EXPORTED_TOGETHER]
                yield from self._files_of(chunk)
                bar.update(len(chunk))
        if any(row.path.startswith("images/") for row in self._originals):
            yield "images.csv", write_manifest(self._originals)
        yield "manifest.csv", write_manifest(self._rows)
        self._state.record_reading("export", plural(self.report().people, "person", "people"))

    def report(self) -> Export:
        return Export(
            people=len({row.id for row in self._rows}),
            samples=len(self._rows),
            files=dict(Counter(Path(row.path).suffix for row in self._rows)),
            images=sum(row.path.startswith("images/") for row in self._originals),
        )

    def _files_of(self, chunk: list[int]) -> Iterator[tuple[str, bytes]]:
        with self._state.store.reading() as db:
            recorded = {modality.id: modality for modality in modalities.read_all(db)}
            found = [
                (read_record(db, id_), templates.all_of(db, id_))
                for id_ in chunk
                if people.exists(db, id_)
            ]
            people.refuse_damaged_samples(db, [one.sample for _, own in found for one in own])
        for record, stored in found:
            held = (one for one in stored if one.modality in recorded)
            for sample, group in groupby(held, lambda one: one.sample):
                own = [(recorded[one.modality], one) for one in group]
                suffix, data = self._standard(own) or (bundles.SUFFIX, _bundled(own))
                path, trait = f"templates/{record.id}_{sample}{suffix}", own[0][0].trait
                self._rows.append(
                    ExportedRow(path, record.name, trait, record.id, record.created, record.fields)
                )
                yield path, data
                with self._state.store.reading() as db:
                    image = images.read(db, sample)
                if image:
                    suffix, data = _as_file(image)
                    yield (path := f"images/{record.id}_{sample}{suffix}"), data
                self._originals.append(self._rows[-1]._replace(path=path))

    def _standard(self, own: list[tuple[Modality, StoredTemplate]]) -> tuple[str, bytes] | None:
        """From the first matcher that can write the format."""
        for modality, template in own if self._format != "biofuse" else ():
            if registry().find(modality.spec.name).export is not Matcher.export:
                runner = modality.runner(self._state.runners)
                data = runner.export(template.data, self._format, modality.trait, template.quality)
                if isinstance(data, Fault):
                    raise MatcherError(
                        f"{modality.name} cannot export sample {template.sample}: "
                        f"{data.description}"
                    )
                if data:
                    return f".{self._format}", data
        return None


def _bundled(own: list[tuple[Modality, StoredTemplate]]) -> bytes:
    return bundles.write(
        bundles.Bundled(str(m.spec), m.version, one.data, one.quality) for m, one in own
    )


def _as_file(image: Sample) -> tuple[str, bytes]:
    """As it came, unless it was read at a resolution that its own bytes do not state."""
    try:
        with pixels.opened(image.data) as opened:
            suffix, is_grey = f".{(opened.format or '').lower()}", pixels.is_grey(opened)
        if not (image.given_dpi or image.stated_dpi):
            return suffix, image.data
        drawn = Image.fromarray(image.grey() if is_grey else image.rgb())
    except SampleError:
        return ".wsq" if image.data.startswith(b"\xff\xa0") else ".bin", image.data
    drawn.save(file := io.BytesIO(), "PNG", dpi=(image.dpi, image.dpi))
    return ".png", file.getvalue()
