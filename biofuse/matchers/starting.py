"""A plugin's starting calibration in the engine's terms, where every score is a similarity."""

from __future__ import annotations

from biofuse.engine.fitting import StartingModel
from biofuse.engine.models import Forecast, GuideModel, ScoreModel
from biofuse.engine.ratios import Line
from biofuse.errors import MatcherError
from biofuse.matchers.runner import Runner


def starting_model(runner: Runner) -> StartingModel:
    given = runner.matcher.calibration
    if given is None:
        return StartingModel(screen=_screen_model(runner))
    return StartingModel(
        scores=_score_model(runner),
        impostor_decay=abs(given.impostor_decay),
        impostor_level=None if given.impostor_level is None else runner.sign * given.impostor_level,
        base_weight=min(max(given.base_weight, 0.0), 1.0),
        fpir_weight=max(given.fpir_weight, 1e-3),
        shortlisted_share=min(max(given.shortlisted_share, 1e-9), 1.0),
        screen=_screen_model(runner),
    )


def _score_model(runner: Runner) -> ScoreModel | None:
    given = runner.matcher.calibration
    if given is None:
        return None
    if runner.sign * given.slope <= 0:
        raise MatcherError(
            f"the calibration of {runner.spec.name} favours unlike samples; its slope must be "
            "positive for similarities and negative for distances"
        )
    mates = None
    if given.mate_mean is not None:
        mates = Forecast(Line(0.0, runner.sign * given.mate_mean), given.mate_spread)
    return ScoreModel(Line(runner.sign * given.slope, given.intercept), mates)


def _screen_model(runner: Runner) -> GuideModel | None:
    if runner.matcher.screen is None:
        return None
    given = runner.matcher.screen.calibration
    mean = Line(runner.sign * given.score_slope, runner.sign * given.score_intercept)
    return GuideModel(Line(given.slope, given.intercept), Forecast(mean, given.score_spread))
