"""The README's chart of errors against CPU."""

from collections.abc import Sequence
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter


def draw(points: dict[str, tuple[float, float]], ours: Sequence[str], path: Path) -> None:
    """`points` holds each system's milliseconds of CPU and its share of errors."""
    figure = Figure(figsize=(6.4, 3.4), layout="constrained")
    axes = figure.subplots()
    for label, colour, is_ours in [("Dialtongue", "#0b7285", True), ("faster-whisper, int8", "#868e96", False)]:
        own = {name: point for name, point in points.items() if (name in ours) == is_ours}
        axes.plot(*zip(*sorted(own.values()), strict=True), "o-", color=colour, label=label)
        for name, point in own.items():
            axes.annotate(name, point, xytext=(6, 5), textcoords="offset points", color=colour)
    axes.set(xscale="log", xlabel="CPU per clip (ms)", ylabel="Errors", title="3 s of telephone speech, 28 languages")
    axes.margins(0.15)
    axes.set_ylim(bottom=0)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, loc="lower left")
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "chart"}):
        figure.savefig(path, metadata={"Date": None})
