"""The report's pictures, each as the bytes of an SVG or PNG file."""

import io
from collections.abc import Mapping, Sequence
from typing import Literal

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, NullFormatter, PercentFormatter
from sklearn.metrics import precision_recall_curve
from wordcloud import WordCloud

from hushwire.arrays import Bools
from hushwire_trainer.study.results import Result

# Okabe and Ito's colours, which colour-blind readers can tell apart.
_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#777777")
_MARKERS = "osD^vPX<>p*"


def accuracy_bars(families: Mapping[str, Sequence[Result]], majority: float) -> bytes:
    """A panel per family. Bars start at the accuracy of always guessing the commoner class."""
    sizes = [len(results) + 1 for results in families.values()]
    figure = Figure((9, 1.2 + 0.25 * sum(sizes)), layout="constrained")
    panels = figure.subplots(len(sizes), sharex=True, squeeze=False, height_ratios=sizes)[:, 0]
    colours = _by_inputs([result for results in families.values() for result in results])
    for axes, (family, results) in zip(panels, families.items(), strict=True):
        names = [result.model.name for result in results]
        ours = np.array([result.means["accuracy"] for result in results])
        axes.use_sticky_edges = False
        axes.barh(
            names,
            ours - majority,
            left=majority,
            xerr=[result.spreads["accuracy"] for result in results],
            color=[colours[result.model.inputs] for result in results],
            error_kw={"elinewidth": 1},
        )
        axes.plot([result.published for result in results], names, "kD", mfc="white", ms=5)
        axes.axvline(majority, color="black", linewidth=0.8)
        axes.set_ylim(len(names) - 0.4, -0.6)
        axes.set_title(family, loc="left")
        axes.xaxis.set_major_formatter(PercentFormatter(1))
        axes.tick_params(labelbottom=True)
        _tidy(axes, "x")
    panels[-1].set_xlabel(f"Accuracy. Always guessing the commoner class gives {majority:.1%}.")
    key = [
        Line2D([], [], color="black", linewidth=1, label="Ours (bars), ± one standard deviation"),
        Line2D([], [], color="black", marker="D", mfc="white", ls="", label="The paper's"),
    ]
    figure.legend(handles=key, loc="outside upper right", ncols=2, frameon=False)
    return _svg(figure)


def precision_recall(results: Sequence[Result], positive: Bools) -> bytes:
    """The best model for each kind of input."""
    figure = Figure((9, 4.8), layout="constrained")
    axes, colours = figure.subplots(), _by_inputs(results)
    ranked = sorted(results, key=lambda result: result.means["pr_auc"], reverse=True)
    for inputs, colour in colours.items():
        best = next(result for result in ranked if result.model.inputs == inputs)
        precision, recall, _ = precision_recall_curve(positive, best.probabilities)
        label = f"{best.model.name} ({best.means['pr_auc']:.3f})"
        axes.plot(recall, precision, color=colour, label=label)
    axes.axhline(positive.mean(), color="black", linewidth=0.8, ls=":", label="chance")
    axes.set(xlabel="Recall", ylabel="Precision", xlim=(0, 1), ylim=(0, 1.02))
    figure.legend(loc="outside right upper", frameon=False, title="Model (PR-AUC)")
    _tidy(axes, "both")
    return _svg(figure)


def quality_against_speed(results: Sequence[Result]) -> bytes:
    """Colour tells the inputs and shape the learner. A line joins the unbeaten models."""
    figure = Figure((9, 5.2), layout="constrained")
    axes, colours = figure.subplots(), _by_inputs(results)
    learners = dict.fromkeys(result.model.learner for result in results)
    shapes = dict(zip(learners, _MARKERS, strict=False))
    frontier: list[tuple[float, float]] = []
    for result in sorted(results, key=lambda result: result.comments_per_second, reverse=True):
        point = result.comments_per_second, result.means["pr_auc"]
        axes.plot(*point, shapes[result.model.learner], color=colours[result.model.inputs], ms=7)
        if not frontier or point[1] > frontier[-1][1]:
            frontier.append(point)
    axes.plot(*zip(*frontier, strict=True), color="black", linewidth=0.8, zorder=1)
    axes.set(xscale="log", xlabel="Comments per CPU-second", ylabel="PR-AUC")
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.xaxis.set_minor_formatter(NullFormatter())
    key = [Line2D([], [], color=colour, lw=6, label=name) for name, colour in colours.items()]
    key += [Line2D([], [], color="#444", marker=m, ls="", label=name) for name, m in shapes.items()]
    figure.legend(handles=key, loc="outside right upper", frameon=False)
    _tidy(axes, "both")
    return _svg(figure)


def word_cloud(counts: Mapping[str, int], colours: str) -> bytes:
    shades = matplotlib.colormaps[colours]
    dark = matplotlib.colors.ListedColormap(shades(np.linspace(0.55, 1, 8)))
    cloud = WordCloud(
        width=640, height=400, max_words=80, background_color="white", colormap=dark, random_state=0
    )
    file = io.BytesIO()
    cloud.generate_from_frequencies(counts or {"(no words)": 1}).to_image().save(file, "png")
    return file.getvalue()


def _by_inputs(results: Sequence[Result]) -> dict[str, str]:
    inputs = dict.fromkeys(result.model.inputs for result in results)
    return {name: _COLOURS[i % len(_COLOURS)] for i, name in enumerate(inputs)}


def _tidy(axes: Axes, grid: Literal["x", "both"]) -> None:
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis=grid, color="#e4e4e4")
    axes.set_axisbelow(True)


def _svg(figure: Figure) -> bytes:
    file = io.BytesIO()
    with matplotlib.rc_context({"svg.hashsalt": "hushwire"}):
        figure.savefig(file, format="svg", metadata={"Date": None, "Creator": None})
    return file.getvalue()
