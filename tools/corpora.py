"""Every score of each real data set under the default matchers, kept in a folder for reuse."""

from __future__ import annotations

import pickle
import tempfile
from pathlib import Path

from biofuse.evaluation.corpus import Corpus
from biofuse.evaluation.images import Images
from biofuse.evaluation.scoring import Scoring
from biofuse.gallery.assignment import Assignment
from biofuse.gallery.planning import Plan
from biofuse.matchers.runner import Runners
from biofuse.samples.folders import list_samples
from biofuse.storage import cache
from tools.datasets import data_folder

#: Each set's folder, pattern and resolution. Every finger counts as a person.
SETS = {
    "MINEX": ("fingerprints/minex", "{sample}/{person}.png", None),
    "CrossMatch": ("fingerprints/crossmatch", "{person}_{sample}.tif", None),
    "FVC2002 DB1": ("fingerprints/fvc2002-db1-b", "{person}_{sample}.tif", 500),
    "FVC2002 DB2": ("fingerprints/fvc2002-db2-b", "{person}_{sample}.tif", 569),
    "LFW": ("faces/lfw", "{person}/{sample}.jpg", None),
    "ORL": ("faces/orl", "{person}/{sample}.pgm", None),
}
FINGERPRINT_SETS = list(SETS)[:4]


def corpus(name: str, work: Path) -> Corpus:
    """The refiner has scored every pair, and not only shortlists."""
    kept = work / f"corpus-{name}.pickle"
    if not kept.exists():
        folder, pattern, dpi = SETS[name]
        assignment, runners = Assignment([]), Runners()
        listing = list_samples(data_folder() / folder, pattern, assignment.suffixes())
        plan = Plan.of(listing.samples, assignment, runners, dpi)
        images = Images.of(plan, runners, dpi, len(listing.samples), seed=0)
        with tempfile.TemporaryDirectory() as scratch, cache.opened(Path(scratch) / "c") as unused:
            scored = Scoring(images, unused, None, shortlists=len(listing.samples)).corpus()
        work.mkdir(parents=True, exist_ok=True)
        kept.write_bytes(pickle.dumps(scored))
    return pickle.loads(kept.read_bytes())
