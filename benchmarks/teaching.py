"""Prints the tables for taught models in docs/accuracy.md."""

import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from common import CANDIDATES, CLI, YARDSTICK, Clip, clips_of, prepare, print_row, results, run, saved, write_manifest
from lines import gsm, white_noise

NEW = ["cv", "dv", "eo", "fy", "ga", "ia", "ky", "lg", "rm", "rw", "sah", "cnh"]
ADAPTED = ["ca", "de", "es", "fr"]


def teach(model: Path, languages: Sequence[str], data: Path) -> str:
    return run(CLI, "train", "--from", "auto", "--out", model, "--languages", ",".join(languages), data)


def accuracy(model: str | Path, manifests: Sequence[Path], spoken: Sequence[str], candidates: Sequence[str]) -> str:
    """On the first 3 s of the clips in the `spoken` languages, or in any that both models know."""
    options = ["--languages", ",".join(candidates)] if candidates else []
    rows = results("eval", "--model", model, "--seconds", "3", *options, *manifests)[0]["languages"]
    rows = [row for row in rows if (row["language"] in spoken if spoken else row["language"] not in NEW)]
    return f"{np.average([row['accuracy'] for row in rows], weights=[row['trials'] for row in rows]):.1%}"


def on_a_bad_line(clips: Sequence[Clip], manifest: Path) -> Path:
    """Overdriven, noisy and GSM-coded: worse than any line that `auto` was fitted on."""
    heard = []
    for number, clip in enumerate(clips):
        samples, random = clip.read(), np.random.default_rng(number)
        samples = gsm(white_noise(samples.clip(-samples.std(), samples.std()), random, 15), random)
        heard.append(saved(f"{manifest.stem}/{number}", samples, clip.language)._replace(speaker=clip.speaker))
    return write_manifest(manifest, heard)


def measure(speech: Path, folder: Path) -> None:
    train, dev, fleurs = (speech / f"{name}.csv" for name in ("cv-train", "cv-dev", "fleurs"))
    one, twelve, adapted = folder / "one", folder / "twelve", folder / "adapted"
    for model, languages in [(one, ["rw"]), (twelve, NEW)]:
        started = time.perf_counter()
        print(teach(model, languages, train), f"in {time.perf_counter() - started:.0f} s\n", flush=True)
    for manifest in (dev, fleurs):
        evaluation = results("eval", "--model", twelve, "--languages", ",".join(NEW), "--seconds", "3,10", manifest)
        print_row(manifest.stem, *(f"{metrics['accuracy']:.1%} of {metrics['trials']}" for metrics in evaluation))

    print()
    yardstick = [speech / f"{name}.csv" for name in YARDSTICK]
    print_row("The yardstick", *(accuracy(model, yardstick, CANDIDATES, CANDIDATES) for model in ("auto", twelve)))
    print_row("with the 12 as candidates too", "", accuracy(twelve, yardstick, CANDIDATES, CANDIDATES + NEW))
    print_row("`fleurs`, no candidates", *(accuracy(model, [fleurs], [], []) for model in ("auto", twelve)))

    print()
    teach(adapted, ADAPTED, on_a_bad_line(clips_of(train, ADAPTED), folder / "bad-train.csv"))
    bad_dev = on_a_bad_line(clips_of(dev, CANDIDATES), folder / "bad-dev.csv")
    others = [language for language in CANDIDATES if language not in ADAPTED]
    for name, manifest in [("the bad line", bad_dev), ("a clean line", dev)]:
        for group, spoken in [("The four", ADAPTED), ("The other 24", others)]:
            cells = (accuracy(model, [manifest], spoken, CANDIDATES) for model in ("auto", adapted))
            print_row(f"{group}, on {name}", *cells)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        measure(prepare(__doc__), Path(scratch))
