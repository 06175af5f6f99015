"""Prints the tables for tokenizers and salient sequences in docs/accuracy.md."""

import re
import statistics
import tempfile
from pathlib import Path

from common import CLI, COMMON_28, prepare, print_row, results, run

SIZES = "32,64,128,256,512"
SALIENT = {
    "The longest match, up to 4 units": ["--salient-rule", "longest"],
    "Weighted, up to 4 units, the best decoding": ["--salient-length", "4", "--n-best", "1"],
    "Weighted, up to 16 units, the best decoding": ["--n-best", "1"],
    "Weighted, up to 16 units, n-best (the default)": [],
}
SEEDS = range(5)


def tokenizers(speech: Path, model: Path) -> None:
    def train(features: str, *options: str) -> str:
        recipe = ["--features", features, "--languages", COMMON_28, *options]
        return run(CLI, "train", "--out", model, *recipe, speech / "cv-train.csv")

    def print_errors(name: str) -> None:
        sets = ("cv-dev", "fleurs")
        both = [results("eval", "--model", model, "--seconds", "3,30", speech / f"{one}.csv") for one in sets]
        print_row(name, *(f"{short['accuracy']:.1%} | {long['pooled_eer']:.1%}" for short, long in both))

    for features in ("mfcc", "encoder"):
        printed = train(features, "--scorers", "phonotactic", "--tokenizer-size", SIZES)
        fused, *alone = re.findall(r"(?:Expect|phonotactic\S*) ([\d.]+%)", printed)
        print_row(f"`{features}`, held out", *alone, fused)
        print_errors(f"`{features}`, five tokenizers")
    train("encoder", "--scorers", "phonotactic")
    print_errors("`encoder`, phonotactic alone")
    train("encoder")
    print_errors("`encoder`, with the acoustic scorer")


def salient(speech: Path, model: Path) -> None:
    for name, options in SALIENT.items():
        runs = []
        for seed in SEEDS:
            recipe = ["--scorers", "salient", "--languages", "fr,de", "--seed", str(seed), *options]
            run(CLI, "train", "--out", model, *recipe, speech / "cv-train.csv")
            runs += results("eval", "--model", model, "--seconds", "3", speech / "cv-dev.csv")
        unanswered = [metrics["unanswered"] for metrics in runs]
        right = [metrics["accuracy"] / (1 - metrics["unanswered"]) for metrics in runs]
        cells = (f"{rates[0]:.1%} | {statistics.mean(rates):.1%}" for rates in (unanswered, right))
        print_row(name, *cells, f"{min(right):.0%}-{max(right):.0%}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sets_folder = prepare(__doc__)
        salient(sets_folder, Path(scratch) / "model")
        print()
        tokenizers(sets_folder, Path(scratch) / "model")
