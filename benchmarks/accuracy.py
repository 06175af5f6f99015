"""Prints the tables for `classic` and trained models in docs/accuracy.md."""

import statistics
import tempfile
from pathlib import Path

from common import CLI, COMMON_28, Metrics, prepare, print_row, results, run

SYSTEMS = {
    "Gaussian segmentation": ["--scorers", "phonotactic"],
    "Euclidean segmentation": ["--scorers", "phonotactic", "--segmenter", "euclidean"],
    "A token per frame": ["--scorers", "phonotactic", "--segmenter", "frame"],
    "Acoustic": ["--scorers", "acoustic"],
    "Fused (the default)": [],
}
SEEDS = range(3)


def eer(runs: list[Metrics]) -> str:
    columns = zip(*([metrics["pooled_eer"], *metrics["pooled_eer_interval"]] for metrics in runs), strict=True)
    rate, low, high = (100 * statistics.mean(column) for column in columns)
    return f"{rate:.1f}% ({low:.0f}-{high:.0f}; {runs[0]['trials']} trials)"


def print_details(name: str, evaluation: list[Metrics]) -> None:
    for metrics in evaluation:
        rates = [metrics[key] for key in ("accuracy", "identified", "precision", "pooled_eer")]
        costs = [metrics[key] for key in ("cavg", "calibration_loss", "ece")]
        cells = ["-" if rate is None else f"{rate:.1%}" for rate in rates]
        cells += ["-" if cost is None else f"{cost:.3f}" for cost in costs]
        print_row(name, f"{metrics['seconds']:.0f} s", metrics["trials"], *cells)


def measure(speech: Path, model: Path) -> None:
    train, dev = speech / "cv-train.csv", speech / "cv-dev.csv"
    for name, options in SYSTEMS.items():
        pair = ["cross-validate", *options, "--languages", "en,es", "--seconds", "30"]
        folded = [results(*pair, "--seed", str(seed), train, dev)[0] for seed in SEEDS]
        run(CLI, "train", "--out", model, "--languages", COMMON_28, *options, train)
        print_row(name, eer(folded), eer(results("eval", "--model", model, "--seconds", "30", dev)))
    print()
    for name in ("cv-dev", "fleurs"):
        print_details(f"Common-28, `{name}`", results("eval", "--model", model, speech / f"{name}.csv"))
    for name, seconds in [("cv-dev", "3,10,30"), ("accents", "3"), ("bilingual-dev", "3,30")]:
        evaluation = results("eval", "--model", "classic", "--seconds", seconds, speech / f"{name}.csv")
        print_details(f"`classic`, `{name}`", evaluation)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        measure(prepare(__doc__), Path(folder) / "model")
