"""The results in a few plain sentences, and the settings to deploy."""

from __future__ import annotations

import shlex
from typing import Any

from biofuse.evaluation import parameters
from biofuse.evaluation.trials import DEFAULT, EXHAUSTIVE, UNIMODAL
from biofuse.text import duration, percent, plural


def interval(rate: dict[str, float]) -> str:
    return f"{percent(rate['estimate'])} ({percent(rate['low'])} to {percent(rate['high'])})"


def verdict(results: dict[str, Any]) -> dict[str, Any]:
    ours, protocol = results["methods"][DEFAULT], results["protocol"]
    point, differences = ours["at_fpir"][0], results["default_minus"]
    asked, fpir, fnir = point["asked"], point["fpir"], point["fnir"]
    found = {"estimate": 1 - fnir["estimate"], "low": 1 - fnir["high"], "high": 1 - fnir["low"]}
    sentences = [
        f"With {protocol['enrolled']:,} people enrolled, biofuse identifies {interval(found)} of "
        f"members' attempts and accepts {interval(fpir)} of strangers' attempts. "
        f"It computes {percent(ours['penetration'])} of the scores of a full scan."
    ]
    settings = ["--fpir", f"{asked:g}"]

    if ours["rank1"]["estimate"] > found["estimate"] + 0.1:
        loosest = max(ours["at_fpir"], key=lambda other: other["asked"])
        sentences.append(
            f"The right person comes first in {percent(ours['rank1']['estimate'])} of attempts, so "
            "many misses are scores too low to rule out a stranger. More traits help, and so does "
            f"more data; at an FPIR of {percent(loosest['asked'])} it identifies "
            f"{percent(1 - loosest['fnir']['estimate'])}."
        )
    lost = differences[EXHAUSTIVE]["fnir"]
    if lost["estimate"] > 0 and lost["p_value"] < parameters.SIGNIFICANT:
        sentences.append(
            f"A full scan misses {100 * lost['estimate']:.1f} points fewer (p = "
            f"{lost['p_value']:.2g}), so the settings below never give up early."
        )
        settings += ["--miss-budget", "0"]
    elif ours["penetration"] > 0.99:
        sentences.append("At this size and cost, scanning is the quickest search.")
    else:
        sentences.append("A full scan is not measurably more accurate.")
    if len(results["modalities"]) > 1:
        gain = differences[UNIMODAL]["fnir"]
        sentences.append(
            f"Fusing the modalities misses {-100 * gain['estimate']:.1f} points fewer than the "
            "best one alone."
            if gain["estimate"] < 0 and gain["p_value"] < parameters.SIGNIFICANT
            else "Fusing the modalities is not measurably better than the best one alone."
        )

    if fpir["low"] > asked:
        sentences.append(
            f"That is more strangers than the {percent(asked)} asked for. Look for people who are "
            "in the data under two names; until then, use the stricter rate below."
        )
        settings[1] = f"{asked**2 / fpir['estimate']:.1g}"
    elif fpir["high"] > 2 * asked:
        sentences.append(
            f"With {plural(fpir['people'], 'stranger')}, the {percent(asked)} asked for cannot be "
            "confirmed; "
            "that rate rests on the extrapolated tail of the impostor scores."
        )
    if timing := results["timing"] and results["timing"]["seconds"]:
        default, scan = (sum(timing[name].values()) for name in (DEFAULT, EXHAUSTIVE))
        against = f", and {duration(scan)} with a full scan" if ours["penetration"] < 0.9 else ""
        sentences.append(f"An attempt takes {duration(default)} from its files{against}.")
    dpi = f" --dpi {protocol['dpi']:g}" if protocol["dpi"] else ""
    matchers = "".join(f" --matcher {shlex.quote(request)}" for request in protocol["matchers"])
    commands = [
        f"biofuse enroll GALLERY FOLDER{matchers}{dpi}",
        f"biofuse identify GALLERY INPUT... {' '.join(settings)}{dpi}",
    ]
    if labelled := protocol["calibration_samples"]:
        commands.insert(1, f"biofuse calibrate GALLERY LABELLED{dpi}")
        sentences.append(
            f"These rates need `biofuse calibrate` on about {plural(labelled, 'further attempt')} "
            "by known people."
        )
    return {"sentences": sentences, "deploy": commands[-1], "commands": commands}
