"""Showing identifications."""

from __future__ import annotations

from collections import Counter

import click

from biofuse import Identification, progress
from biofuse.cli.output import INCOMPLETE, complain, report_passed_over, say, say_json, say_table
from biofuse.gallery.results import Answers
from biofuse.text import duration, percent, plural


def show_all(answers: Answers, *, as_json: bool, list_passed_over: bool) -> None:
    """Print each answer as it comes, and exit with 1 unless all matched."""
    report_passed_over(answers.passed_over, listed=list_passed_over)
    decisions: Counter[str] = Counter()
    computed = possible = 0
    with progress.bar("Identifying", answers.attempts, "attempts") as bar:
        for answer in answers:
            for warning in answer.warnings:
                complain(f"Warning: {warning}")
            if as_json:
                say_json(answer.as_dict())
            else:
                show(answer)
            decisions[answer.decision] += 1
            computed, possible = (
                computed + answer.scores_computed,
                possible + answer.scores_possible,
            )
            bar.update()
    if answers.attempts > 1 and not as_json:
        say(
            f"{plural(answers.attempts, 'attempt')}: {decisions['match']:,} matched, "
            f"{decisions['no_match']:,} not matched, {decisions['failed']:,} failed; "
            f"{computed:,} of {possible:,} scores computed."
        )
    if decisions["match"] < answers.attempts:
        raise click.exceptions.Exit(INCOMPLETE)


def show(answer: Identification) -> None:
    if answer.decision == "failed":
        say(f"{answer.probe}: FAILED: {answer.reason}", fg="red")
        return
    if answer.decision == "match":
        say(
            f"{answer.probe}: MATCH {answer.person} (posterior {_sure(answer.posterior)})",
            fg="green",
        )
    else:
        near = answer.candidates and answer.posterior > 0.5
        why = (
            f" ({answer.candidates[0].person} is likeliest, but under the threshold)"
            if near
            else ""
        )
        say(f"{answer.probe}: NO MATCH{why}", fg="yellow")
    rows = [
        [
            f"{rank}.",
            candidate.person,
            _sure(candidate.posterior),
            ", ".join(f"{name} {score:.4g}" for name, score in candidate.scores.items()),
        ]
        for rank, candidate in enumerate(answer.candidates, 1)
    ]
    say_table(rows, "  ")
    screened = f", {answer.screened:,} screened" if answer.screened else ""
    say(
        f"  {answer.scores_computed:,} of {answer.scores_possible:,} scores "
        f"({percent(answer.penetration)}){screened}; extract {duration(answer.seconds.extract)}, "
        f"search {duration(answer.seconds.search)}",
        dim=True,
    )


def _sure(posterior: float) -> str:
    """A posterior of exactly 1 or 0 is rounding, not certainty."""
    return percent(min(max(posterior, 1e-9), 1 - 1e-9))
