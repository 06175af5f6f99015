"""Prints the tables for tokenizers and salient sequences in docs/accuracy.md."""

import json
import re
import statistics
import tempfile
from pathlib import Path

from common import CLI, COMMON_28, clips_of, prepare, print_row, results, run

SIZES = "32,64,128,256,512"
SALIENT = {
    "The longest match, up to 4 units": ["--salient-rule", "longest"],
    "Weighted, up to 4 units": ["--units", "shared", "--salient-length", "4", "--n-best", "1"],
    "up to 16 units": ["--units", "shared", "--n-best", "1"],
    "and the 8 best decodings": ["--units", "shared"],
    "and four parallel sets (the default)": [],
}
# Any probability over a half is an answer; the second bar leaves the least sure clips unanswered.
THRESHOLDS = ["0.500001", "0.54"]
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
    clips = clips_of(speech / "cv-dev.csv", ["fr", "de"])

    def rates(threshold: str) -> tuple[float, float]:
        options = ["--json", "--max-seconds", "3", "--threshold", threshold, "--model"]
        lines = run(CLI, "identify", *options, model, *(clip.path for clip in clips)).splitlines()
        pairs = [(json.loads(line)["language"], clip.language) for line, clip in zip(lines, clips, strict=True)]
        right = [answer == language for answer, language in pairs if answer]
        return 1 - len(right) / len(clips), statistics.mean(right)

    for name, options in SALIENT.items():
        runs = []
        for seed in SEEDS:
            recipe = ["--scorers", "salient", "--languages", "fr,de", "--seed", str(seed), *options]
            run(CLI, "train", "--out", model, *recipe, speech / "cv-train.csv")
            runs.append([rate for threshold in THRESHOLDS for rate in rates(threshold)])
        columns = zip(*runs, strict=True)
        print_row(name, *(f"{statistics.mean(own):.1%} ({min(own):.0%}-{max(own):.0%})" for own in columns))
        print(f"Seed {SEEDS[0]}:", *(f"{rate:.1%}" for rate in runs[0]))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sets_folder = prepare(__doc__)
        salient(sets_folder, Path(scratch) / "model")
        print()
        tokenizers(sets_folder, Path(scratch) / "model")
