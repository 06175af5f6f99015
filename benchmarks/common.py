"""What the benchmarks share: the release binaries, and speech to feed them."""

import argparse
import csv
import itertools
import json
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import soundfile
from numpy.typing import NDArray

ROOT = Path(__file__).resolve().parent.parent
RELEASE = ROOT / "target" / "release"
CLI = RELEASE / "dialtongue"
RATE = 8000
COMMON_28 = "ar,ca,cs,cy,de,el,en,es,et,fa,fi,fr,hi,hu,id,it,ja,nl,pl,pt,ro,ru,sv,ta,th,tr,vi,zh"
CANDIDATES = COMMON_28.split(",")
YARDSTICK = ("fleurs", "cv-dev", "accents")
CACHE = ROOT / "target" / "benchmark-cache"

Samples = NDArray[np.float32]
Metrics = dict[str, Any]


class Clip(NamedTuple):
    path: Path
    language: str
    speaker: str = ""

    def read(self) -> Samples:
        return np.asarray(soundfile.read(self.path, dtype="float32")[0])


def clips_of(manifest: Path, languages: Sequence[str] = ()) -> list[Clip]:
    rows = csv.DictReader(manifest.read_text().splitlines())
    clips = (Clip(manifest.parent / row["path"], row["language"], row["speaker"]) for row in rows)
    return [clip for clip in clips if not languages or clip.language in languages]


def by_language(clips: Sequence[Clip]) -> dict[str, list[Clip]]:
    return {tag: [clip for clip in clips if clip.language == tag] for tag in sorted({clip.language for clip in clips})}


def write_manifest(path: Path, clips: Sequence[Clip]) -> Path:
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([Clip._fields, *clips])
    return path


def saved(name: str, samples: Samples, language: str = "") -> Clip:
    """Made-up audio, as a 16-bit WAV file in the cache."""
    path = CACHE / "audio" / f"{name}.wav"
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, samples.clip(-1, 0.9999), RATE, "PCM_16")
    return Clip(path, language)


def prepare(description: str | None) -> Path:
    """Builds the binaries, and gives the folder of speech sets named on the command line."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("speech", type=Path, help="the folder that holds cv-train.csv and the other sets")
    speech: Path = parser.parse_args().speech.resolve()
    subprocess.run(["cargo", "build", "--quiet", "--release", "--bins", "--examples"], cwd=ROOT, check=True)
    return speech


def run(*command: str | Path) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def results(*arguments: str | Path) -> list[Metrics]:
    """What `eval` or `cross-validate` finds at each length."""
    return list(json.loads(run(CLI, *arguments, "--json"))["results"])


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def joined(clips: Sequence[Clip], seconds: float) -> Samples:
    """The first clips, end to end; all of them, over and over, if they are too few."""
    parts, samples_left = [], int(seconds * RATE)
    for clip in itertools.cycle(clips):
        parts.append(clip.read()[:samples_left])
        samples_left -= len(parts[-1])
        if samples_left == 0:
            break
    return np.concatenate(parts)
