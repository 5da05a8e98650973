"""The fingers of a slap, from a record's boxes or as they are found."""

from __future__ import annotations

import numpy as np

from biofuse import Sample, SampleError
from biofuse_fingerprint import parameters
from biofuse_fingerprint.images import scans
from biofuse_fingerprint.splitting import segmentation
from biofuse_fingerprint.splitting.cutting import Cut, stored_dpi
from biofuse_fingerprint.splitting.hand import FINGERS, LEFT, RIGHT, Hand, label
from biofuse_fingerprint.splitting.segmentation import Patch

_TRAITS = {
    "right_slap": [f"right_{finger}" for finger in FINGERS],
    "left_slap": [f"left_{finger}" for finger in FINGERS],
    "thumbs": ["left_thumb", "right_thumb"],
}


def fingers(sample: Sample) -> list[Sample]:
    """A finger whose position is in doubt gets the trait `fingerprint`."""
    scans.image_of(sample)  # It refuses an image that is too large.
    if remark := scans.scan_of(sample).remark:
        sample.note(remark)
    traits = _TRAITS[str(sample.trait)]
    absent = [trait for trait in traits if sample.regions.get(trait, ()) is None]
    present = [trait for trait in traits if trait not in absent]
    cuts, unsure = {trait: cut for trait in present if (cut := _stated(sample, trait))}, []
    if len(cuts) < len(present):
        stated = list(cuts.values())
        for cut, trait in _found(sample, present):
            if any(other.holds(cut.centre) for other in stated):
                continue
            if trait is None or trait in cuts:
                unsure.append(cut)
            else:
                cuts[trait] = cut
    if not cuts and not unsure:
        raise SampleError(f"no finger found in this {sample.trait} image", cause="wrong_kind")
    missing = [trait for trait in present if trait not in cuts]
    if absent:
        sample.note(f"the record marks {_listed(absent)} as missing")
    if unsure:
        sample.note(
            f"found {len(cuts) + len(unsure)} of {len(traits)} fingers, and cannot tell the "
            f"position of {len(unsure)}, taken as `fingerprint`"
            + ("; a finger is missing" if len(missing) > len(unsure) else "")
        )
    elif missing:
        verb = "is" if len(missing) == 1 else "are"
        sample.note(f"{_listed(missing)} {verb} missing, or too poor to be found")
    return [
        *(cuts[trait].part(sample, trait, trait) for trait in traits if trait in cuts),
        *(cut.part(sample, f"finger {n}", "fingerprint") for n, cut in enumerate(unsure, 1)),
    ]


def _stated(sample: Sample, trait: str) -> Cut | None:
    """None if the record gives no box, or one with no room for a print inside the image."""
    corners = np.array(sample.regions.get(trait) or (), float).reshape(-1, 2)
    if len(corners) < 3 or not np.isfinite(corners).all():
        return None
    scan = scans.scan_of(sample)
    inches = np.divide(scan.grey.shape[::-1], scan.dpi)
    cut = Cut.of_polygon(np.clip(corners / stored_dpi(sample), 0, inches))
    return cut if cut.size.min() >= 2 * parameters.LEAST_PATCH_RADIUS else None


def _found(sample: Sample, present: list[str]) -> list[tuple[Cut, str | None]]:
    scan = scans.scan_of(sample)
    if not (patches := segmentation.patches(scan.grey, scan.dpi, parameters.SLAP_RIDGE_DENSITY)):
        return []
    if sample.trait == "thumbs":
        hand = Hand.of(patches, parameters.WIDEST_THUMB)
        labels = _thumbs(hand, present, scan.grey.shape[1] / scan.dpi)
    else:
        hand = Hand.of(patches)
        labels = _four_fingers(sample, hand, present)
    return [(Cut.around(tip, hand.lean_of(tip), hand.tips), one) for tip, one in labels.items()]


def _four_fingers(sample: Sample, hand: Hand, present: list[str]) -> dict[Patch, str | None]:
    traits = _TRAITS[str(sample.trait)]
    side, other = (RIGHT, "left") if sample.trait == "right_slap" else (LEFT, "right")
    places = [traits.index(trait) for trait in present]
    own, mirrored = label(hand, side, places), label(hand, -side, places)
    if mirrored.log_likelihood - own.log_likelihood > parameters.OTHER_HAND_LOG_ODDS:
        sample.note(
            f"it looks like a {other} hand, or a mirror image; if it is the {other} hand, every "
            f"finger has the wrong label, so name it {other}_slap"
        )
    return {tip: None if place is None else traits[place] for tip, place in own.fingers.items()}


def _thumbs(hand: Hand, present: list[str], width: float) -> dict[Patch, str | None]:
    """The left thumb lies on the left. A lone one is known only if it keeps to its own half."""
    odds = hand.tip_log_odds()
    likely = odds >= min(odds.max(), parameters.THUMB_LOG_ODDS)
    tips = [tip for tip, kept in zip(hand.tips, likely, strict=True) if kept]
    if len(tips) == len(present):
        return dict(zip(tips, present, strict=True))
    if len(tips) == 1 and np.ptp(sides := (tips[0].points[:, 0] > width / 2).astype(int)) == 0:
        return {tips[0]: present[sides[0]] if np.cos(hand.lean) > 0 else None}
    return dict.fromkeys(tips)


def _listed(traits: list[str]) -> str:
    return " and ".join(traits)
