"""Trying a matcher on some labelled samples, before they are stored to calibrate it."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from biofuse.enroll import parameters
from biofuse.errors import MatcherError
from biofuse.matchers.registry import registry
from biofuse.matchers.runner import Runner
from biofuse.matchers.starting import starting_model
from biofuse.models.calibration import is_contradicted
from biofuse.models.parameters import FEWEST_GENUINE
from biofuse.storage import people, templates
from biofuse.storage.modalities import Modality
from biofuse.storage.store import Store


def try_calibration(
    store: Store, modality: Modality, runner: Runner, labelled: Sequence[tuple[str, bytes]]
) -> None:
    """Raise if it gives mostly no scores, or scores mates below impostors.

    `labelled` has each sample's person and template.
    """
    mates: dict[str, bytes] = {}
    probes = []
    for person, template in labelled:
        with store.reading() as db:
            mate = mates.get(person) or templates.of_person(
                db, modality.id, people.find_person(db, person)
            )
        mates[person] = mate or template
        if mate:
            probes.append((person, template))
    genuine: list[float] = []
    impostor: list[float] = []
    fault = None
    for person, template in probes:
        others = [mate for other, mate in mates.items() if other != person]
        against = [mates[person], *others[: parameters.TRIAL_IMPOSTORS]]
        batch = runner.batch([runner.load(data) for data in against])
        scores = runner.scores(runner.prepare(runner.load(template)), batch)
        genuine.append(scores.values[0])
        impostor.extend(scores.values[1:])
        fault = fault or scores.fault
    name, missing = runner.spec.name, int(np.isnan(genuine).sum())
    if 2 * missing > len(genuine):
        cause = fault.description if fault else "it returned NaN, or no finite number"
        raise MatcherError(
            f"{name} gave no score for {missing} of {len(genuine)} pairs of mates ({cause}); "
            "nothing was stored, so fix the plugin and calibrate again"
        )
    ahead = np.nan_to_num(np.sign(np.subtract.outer(genuine, impostor)))
    if len(genuine) >= FEWEST_GENUINE and ahead.size and ahead.mean() < -parameters.WRONG_DIRECTION:
        raise MatcherError(
            f"{name} ranks impostors above mates, so its direction is declared wrongly: set "
            f"distance = {not runner.matcher.distance}, or check the samples' names; "
            "nothing was stored"
        )


def contradicts_calibration(runner: Runner, templates_by_person: Sequence[bytes]) -> bool:
    """Whether different people's templates score as its plugin says that mates do."""
    if runner.spec.name in registry().built_in or runner.matcher.refines:
        return False
    loaded = [runner.load(data) for data in templates_by_person]
    rows = [
        runner.scores(runner.prepare(probe), runner.batch(loaded[:at])).values
        for at, probe in enumerate(loaded)
        if at
    ]
    scores = np.concatenate([np.empty(0), *rows])
    return is_contradicted(starting_model(runner.matcher), scores, len(loaded))
