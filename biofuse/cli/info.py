from __future__ import annotations

from pathlib import Path

import click

from biofuse import GalleryInfo
from biofuse.cli import options
from biofuse.cli.keys import open_gallery
from biofuse.cli.output import say, say_json, say_table
from biofuse.records.inventory import ModalityInfo
from biofuse.text import duration, plural


@click.command("info")
@options.gallery
@click.option("--people", is_flag=True, help="List everyone's name too.")
@options.as_json
def command(gallery: Path, people: bool, as_json: bool) -> None:
    """Show what a gallery holds."""
    with open_gallery(gallery) as opened:
        info, names = opened.info(), opened.people() if people else []
    if as_json:
        say_json(info.as_dict() | ({"names": names} if people else {}))
        return
    _show(gallery, info)
    for name in names:
        say(name)


def _show(gallery: Path, info: GalleryInfo) -> None:
    people = plural(info.people, "person", "people")
    form = f"format {info.format}{', encrypted' * info.encrypted}"
    say(f"{gallery}: {people}, {plural(info.templates, 'template')} ({form})")
    say(f"  site {info.site or 'not yet known'}; images {'' if info.keep_images else 'not '}kept")
    if info.not_extractable:
        lost = plural(info.not_extractable, "person", "people")
        say(f"  {lost} could not be extracted again: an image is not kept, and its file is gone")
    elif info.not_extractable is None:
        say(f"  {info.without_images:,} people can be extracted again only from their files")
    if info.reviews:
        say(f"  {plural(info.reviews, 'entry', 'entries')} to look at in `biofuse review`")
    if info.modalities:
        header = ["modality", "version", "templates", "pivots", "screen", "a score", "calibration"]
        say_table([header, *map(_row, info.modalities)], "  ")
    for modality in info.modalities:
        facts = [f"refines {modality.refines}"] if modality.refines else []
        facts += [f"{key}={value}" for key, value in modality.settings.items()]
        if modality.threshold is not None:
            far = f", which is {modality.threshold_warning}" if modality.threshold_warning else ""
            facts.append(f"threshold {modality.threshold:.3g}{far}")
        if modality.mean_quality is not None:
            facts.append(
                f"mean quality {modality.mean_quality:.0f}, {modality.poor_samples:,} poor"
            )
        if facts:
            say(f"  {modality.name}: {'; '.join(facts)}")
    if info.degenerate:
        say("  Degenerate samples, which score like mates against several people; replace them:")
        rows = [[one.person or "", one.trait, str(one.sample)] for one in info.degenerate]
        say_table([["person", "trait", "sample"], *rows], "    ")


def _row(modality: ModalityInfo) -> list[str]:
    pairs = f"{modality.genuine_pairs:,} genuine, {modality.impostor_pairs:,} impostor pairs"
    return [
        modality.name,
        modality.version,
        f"{modality.templates:,}",
        str(modality.pivots),
        "yes" if modality.screen else "no",
        duration(modality.seconds_per_score) if modality.seconds_per_score else "-",
        "none" if modality.calibration == "none" else f"{modality.calibration} ({pairs})",
    ]
