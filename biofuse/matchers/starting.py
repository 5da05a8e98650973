"""A plugin's starting calibration in the models' terms, where every score is a similarity."""

from __future__ import annotations

from dataclasses import replace

from biofuse.contract.matcher import Calibration, Matcher, ScreenCalibration
from biofuse.errors import MatcherError
from biofuse.models.calibration import Forecast, GuideModel, ScoreModel, StartingModel
from biofuse.models.ratios import Line


def as_similarities(
    matcher: Matcher | type[Matcher], sign: float | None = None
) -> Calibration | None:
    """`sign` is −1 for distances; by default it is as the matcher says."""
    if (given := matcher.calibration) is None or (sign or 1 - 2 * matcher.distance) > 0:
        return given
    mean, level = (None if v is None else -v for v in (given.mate_mean, given.impostor_level))
    return replace(given, slope=-given.slope, mate_mean=mean, impostor_level=level)


def screen_as_similarities(matcher: Matcher | type[Matcher]) -> ScreenCalibration | None:
    own = matcher.screen.calibration if matcher.screen else None
    if own is None or not matcher.distance:
        return own
    return replace(own, score_slope=-own.score_slope, score_intercept=-own.score_intercept)


def starting_model(matcher: Matcher | type[Matcher], sign: float | None = None) -> StartingModel:
    screen = mates = None
    if own := screen_as_similarities(matcher):
        mean = Line(own.score_slope, own.score_intercept)
        screen = GuideModel(Line(own.slope, own.intercept), Forecast(mean, own.score_spread))
    if (given := as_similarities(matcher, sign)) is None:
        return StartingModel(screen=screen)
    if given.slope <= 0:
        raise MatcherError(
            f"the calibration of {matcher.name} favours unlike samples; its slope must be "
            "positive for similarities and negative for distances"
        )
    if given.mate_mean is not None:
        mates = Forecast(Line(0.0, given.mate_mean), given.mate_spread)
    return StartingModel(
        scores=ScoreModel(Line(given.slope, given.intercept), mates),
        impostor_decay=abs(given.impostor_decay),
        miss_rate=min(max(given.miss_rate, 1e-4), 1.0),
        impostor_level=given.impostor_level,
        base_weight=min(max(given.base_weight, 0.0), 1.0),
        fpir_weight=max(given.fpir_weight, 1e-3),
        shortlisted_share=min(max(given.shortlisted_share, 1e-9), 1.0),
        screen=screen,
    )
