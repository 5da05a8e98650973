from __future__ import annotations

from dataclasses import asdict, replace
from pathlib import Path

import click

from biofuse import InputError
from biofuse.cli import options
from biofuse.cli.output import complain, say, say_json, say_table
from biofuse.cli.stats import sources
from biofuse.cli.stats.sources import share
from biofuse.scores.files import read_any

_ATTEMPTS = (1, 2, 3, 5, 10)


@click.command("plan")
@click.option(
    "--kind",
    type=click.Choice(["fnmr", "fmr", "fta", "fte"], case_sensitive=False),
    default="fnmr",
    show_default=True,
)
@click.option("--rate", type=float, metavar="X", help="The rate that you expect, such as 0.02.")
@click.option("--margin", type=float, required=True, metavar="X", help="The ± that you want.")
@click.option("--attempts", type=int, metavar="N", help="Decisions for each person, or pair.")
@click.option("--people", type=int, metavar="N", help="Find the attempts for this many people.")
@click.option("--rho", "--psi", type=float, metavar="X", help="Correlation within a person.")
@click.option("--eta", type=float, metavar="X", help="Correlation within a pair (FMR).")
@click.option("--omega", type=float, metavar="X", help="Between pairs that share a person (FMR).")
@click.option("--xi", type=float, metavar="X", help="With the reversed pair; 1 if symmetric (FMR).")
@click.option(
    "--pilot", type=sources.file, help="Take the rate and correlations from these scores."
)
@click.option("--threshold", type=float, metavar="T", help="The pilot's threshold.")
@sources.distance
@sources.level
@options.as_json
def command(
    kind: str,
    rate: float | None,
    margin: float,
    attempts: int | None,
    people: int | None,
    rho: float | None,
    eta: float | None,
    omega: float | None,
    xi: float | None,
    pilot: Path | None,
    threshold: float | None,
    distance: bool,
    level: float,
    as_json: bool,
) -> None:
    """How many people and attempts reach a wanted margin.

    For FMR, every person is compared with every other, in both roles.
    """
    from biofuse import stats

    pairs, known = kind == "fmr", stats.Correlations()
    if (rho is not None) if pairs else (eta, omega, xi) != (None, None, None):
        raise InputError("--eta, --omega and --xi are for --kind fmr, and --rho for the others")
    if people is not None and attempts is not None:
        raise InputError("give --people or --attempts, and the other is worked out")
    if pilot:
        if threshold is None or kind not in ("fmr", "fnmr"):
            raise InputError("--pilot needs --threshold, and --kind fmr or fnmr")
        scores = sources.source(
            pilot, read_any(pilot, distance=distance), distances=distance
        ).scores
        decide = scores.false_matches if pairs else scores.false_non_matches
        decisions = decide(sources.similarity(threshold, distances=distance))
        known, rate = stats.correlations(decisions), rate or decisions.estimate
    if not rate:
        raise InputError("give the --rate that you expect, or a --pilot that has errors")
    given = {
        "rho": rho,
        "eta": eta,
        "xi1": xi,
        "xi2": None if xi is None or eta is None else xi * eta,
    }
    given |= dict.fromkeys(("omega1", "omega2", "omega3"), omega)
    known = replace(known, **{name: value for name, value in given.items() if value is not None})
    if kind != "fte" and not any(asdict(known).values()):
        complain("Warning: no correlation is known, so this is the least that any study would need")
    if margin > rate:
        complain(
            "Warning: the margin exceeds the rate, so a study this small would see few errors "
            "and get a wider interval; ask for a margin of half the rate or less"
        )
    if people is not None:
        plans: list[tuple[int | None, int | None]] = [
            (
                people,
                stats.attempts_needed(rate, margin, known, people=people, pairs=pairs, level=level),
            )
        ]
    else:
        counts = (1,) if kind == "fte" else _ATTEMPTS if attempts is None else (attempts,)
        plans = [
            (stats.people_needed(rate, margin, known, attempts=n, pairs=pairs, level=level), n)
            for n in counts
        ]
    if as_json:
        rows = [{"people": count, "attempts": each} for count, each in plans]
        say_json(
            {
                "kind": kind,
                "rate": rate,
                "margin": margin,
                "correlations": asdict(known),
                "plans": rows,
            }
        )
        return
    say(
        f"To measure an {kind.upper()} of {share(rate)} within ±{share(margin)}, "
        f"at {100 * level:g}% confidence:"
    )
    cells = [["no number is enough" if n is None else f"{n:,}" for n in plan] for plan in plans]
    say_table([["people", "attempts each"], *cells], "  ")
