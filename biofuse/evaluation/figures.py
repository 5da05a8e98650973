"""The report's plots, drawn from results.json alone."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator

from biofuse.evaluation.trials import DEFAULT, TITLES, UNLIMITED
from biofuse.text import printable

Json = dict[str, Any]
_STYLE: Any = {
    "svg.hashsalt": "biofuse",
    "text.parse_math": False,
    "font.size": 9,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.alpha": 0.25,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
}
# Okabe and Ito's colours, which the colour-blind can tell apart.
_COLOURS = ("#0072b2", "#000000", "#999999", "#e69f00", "#cc79a7", "#d55e00", "#009e73", "#56b4e9")
_DASHES = ("-", ":", "-.", "--", "--", "-", "-", "-")
_PERCENT = FuncFormatter(lambda share, _: f"{100 * share:g}%")
_MOST_MODALITIES = 6


def draw_all(results: Json, folder: Path) -> list[str]:
    """Write each figure that the results support as NAME.svg, and return the names."""
    drawn = []
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        for name, draw in _FIGURES.items():
            (folder / f"{name}.svg").unlink(missing_ok=True)
            if figure := draw(results):
                figure.savefig(folder / f"{name}.svg", metadata={"Date": None})
                drawn.append(name)
    return drawn


def _single(xlabel: str, ylabel: str) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(8, 3.8), layout="constrained")
    axes = figure.subplots()
    axes.set(xlabel=xlabel, ylabel=ylabel)
    return figure, axes


def _line(axes: Axes, name: str, x: Any, y: dict[str, Any], label: str | None = None) -> None:
    """Only the default has its band, since eight would hide each other."""
    at = list(TITLES).index(name)
    width = 2.4 if name == DEFAULT else 1.3
    axes.plot(
        x, y["estimate"], _DASHES[at], color=_COLOURS[at], lw=width, label=label or TITLES[name]
    )
    if name == DEFAULT:
        axes.fill_between(x, y["low"], y["high"], color=_COLOURS[at], alpha=0.15, lw=0)


def _finish(figure: Figure, axes: Axes, *, percent_x: bool = True) -> Figure:
    axes.yaxis.set_major_formatter(_PERCENT)
    if percent_x:
        axes.xaxis.set_major_formatter(_PERCENT)
    figure.legend(loc="outside right upper")
    return figure


def _rare(axes: Axes, axis: str) -> None:
    """Logarithmic down to 0.1%, and linear from there to zero."""
    getattr(axes, f"set_{axis}scale")("symlog", linthresh=0.001, linscale=0.4)
    getattr(axes, f"set_{axis}lim")(-0.0001, 1.05)


def _retrieval(results: Json) -> Figure:
    figure, axes = _single("Penetration", "Genuine templates not yet scored")
    for name, method in results["methods"].items():
        if curve := method.get("retrieval"):
            _line(axes, name, curve["penetration"], curve["error"])
    _rare(axes, "y")
    axes.set_xlim(0, 1)
    return _finish(figure, axes)


def _tradeoff(results: Json) -> Figure:
    figure, axes = _single("FAR(N): strangers accepted", "FRR(N): members not identified")
    for name, method in results["methods"].items():
        sweep = method["sweep"]
        start = int(np.argmin(sweep["frr"]["estimate"]))
        frr = {key: values[start:] for key, values in sweep["frr"].items()}
        label = f"{TITLES[name]} ({method['mean_scores_at_eer']:,.0f} scores)"
        _line(axes, name, sweep["far"]["estimate"][start:], frr, label)
    axes.plot([0, 1], [0, 1], color="#cccccc", lw=0.8, zorder=0)
    _rare(axes, "x")
    _rare(axes, "y")
    return _finish(figure, axes)


def _cmc(results: Json) -> Figure:
    figure, axes = _single("Rank", "Mates at or above that rank")
    for name, method in results["methods"].items():
        ranks = min(len(method["cmc"]["estimate"]), results["protocol"]["enrolled"])
        _line(
            axes,
            name,
            np.arange(1, ranks + 1),
            {key: y[:ranks] for key, y in method["cmc"].items()},
        )
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    return _finish(figure, axes, percent_x=False)


def _fpir(results: Json) -> Figure:
    figure, axes = _single("FPIR asked for", "FPIR measured")
    for name, colour, nudge in ((DEFAULT, _COLOURS[0], 0.94), ("exhaustive", _COLOURS[1], 1.06)):
        points = results["methods"][name]["at_fpir"]
        asked = np.array([point["asked"] for point in points])
        y, low, high = (
            np.array([p["fpir"][key] for p in points]) for key in ("estimate", "low", "high")
        )
        axes.errorbar(
            asked * nudge,
            y,
            [y - low, high - y],
            fmt="o",
            color=colour,
            capsize=3,
            label=TITLES[name],
        )
    line = np.geomspace(asked.min() / 2, asked.max() * 2)
    axes.plot(line, line, color="#999999", lw=1, label="as asked")
    axes.set_xscale("log")
    _rare(axes, "y")
    return _finish(figure, axes)


def _discard(results: Json) -> Figure | None:
    if not results["error_versus_discard"]:
        return None
    figure, axes = _single("Genuine pairs discarded, lowest quality first", "False non-matches")
    for colour, (name, curve) in zip(
        _COLOURS, results["error_versus_discard"].items(), strict=False
    ):
        shares, start = np.array(curve["discarded"]), curve["fnmr"][0]
        axes.plot(shares, curve["fnmr"], color=colour, label=printable(name))
        ideal = np.maximum(start - shares, 0) / (1 - shares)
        axes.plot(shares, ideal, ":", color=colour, lw=1)
    axes.set_ylim(0, max(axes.get_ylim()[1], 0.01))
    return _finish(figure, axes)


def _penetration(results: Json) -> Figure:
    figure, axes = _single("Penetration", "Attempts")
    bars = {DEFAULT: results["methods"][DEFAULT]["penetration_histogram"]}
    if UNLIMITED in results["methods"]:
        bars[UNLIMITED] = results["methods"][UNLIMITED]["penetration_histogram_at_eer"]
    for place, (name, shares) in enumerate(bars.items()):
        width = 0.9 / len(shares) / len(bars)
        left = np.arange(len(shares)) / len(shares) + place * width
        axes.bar(left, shares, width, align="edge", color=_COLOURS[5 * place], label=TITLES[name])
    return _finish(figure, axes)


def _panels(results: Json, draw: Callable[[Axes, Json], None], ylabel: str) -> Figure | None:
    rows = [row for row in results["distributions"].items() if row[1]][:_MOST_MODALITIES]
    if not rows:
        return None
    # One kind of value for several modalities reads better across the page than down it.
    cells = [(name, *item) for name, kinds in rows for item in kinds.items()]
    across = max(len(kinds) for _, kinds in rows)
    across = across if across > 1 else min(2, len(cells))
    down = -(-len(cells) // across)
    figure = Figure(figsize=(8, 0.5 + 2.1 * down), layout="constrained")
    for at, (name, kind, histograms) in enumerate(cells):
        axes = figure.add_subplot(down, across, at + 1)
        draw(axes, histograms)
        axes.set(xlabel=kind, ylabel=ylabel if at % across == 0 else None)
        axes.set_title(printable(name), fontsize=9)
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=2)
    return figure


def _frequencies(axes: Axes, histograms: Json) -> None:
    for kind, total, colour in zip(
        ("genuine", "impostor"), histograms["totals"], ("#0072b2", "#d55e00"), strict=True
    ):
        axes.stairs(
            np.divide(histograms[kind], total),
            histograms["edges"],
            fill=True,
            alpha=0.55,
            color=colour,
            label=kind,
        )
    axes.yaxis.set_major_formatter(_PERCENT)


def _ratios(axes: Axes, histograms: Json) -> None:
    edges = np.array(histograms["edges"])
    genuine, impostor = np.array(histograms["genuine"]), np.array(histograms["impostor"])
    both = (genuine > 0) & (impostor > 0)
    centres = ((edges[1:] + edges[:-1]) / 2)[both]
    seen = np.log(
        genuine[both] / impostor[both] * histograms["totals"][1] / histograms["totals"][0]
    )
    axes.plot(centres, seen, "o", ms=3, color="#0072b2", label="seen in the test pairs")
    span = np.array([centres[0], centres[-1]] if len(centres) > 1 else edges[[0, -1]])
    axes.plot(
        span,
        histograms["slope"] * span + histograms["intercept"],
        "k",
        lw=1,
        label="fitted in training",
    )


def _timing(results: Json) -> Figure | None:
    seconds = results["timing"] and results["timing"]["seconds"]
    if not seconds:
        return None
    figure, axes = _single("Mean wall-clock time of an attempt (ms)", "")
    left = np.zeros(len(seconds))
    for stage, colour in zip(
        seconds[DEFAULT], ("#999999", "#56b4e9", "#009e73", "#d55e00", "#000000"), strict=True
    ):
        widths = np.array([1e3 * stages[stage] for stages in seconds.values()])
        axes.barh(
            [TITLES[name] for name in seconds],
            widths,
            left=left,
            color=colour,
            label=stage.replace("_", "-"),
        )
        left += widths
    axes.invert_yaxis()
    axes.set_xlim(0, 1.05 * left.max())
    figure.legend(loc="outside right upper")
    return figure


_FIGURES: dict[str, Callable[[Json], Figure | None]] = {
    "retrieval": _retrieval,
    "frr-far": _tradeoff,
    "cmc": _cmc,
    "fpir": _fpir,
    "error-versus-discard": _discard,
    "penetration": _penetration,
    "distributions": lambda results: _panels(results, _frequencies, "Pairs"),
    "log-likelihood-ratios": lambda results: _panels(results, _ratios, "Log-likelihood ratio"),
    "timing": _timing,
}
