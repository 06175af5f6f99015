"""What the benchmarks share: the release binaries, and speech to feed them."""

import argparse
import csv
import subprocess
from pathlib import Path

import numpy as np
import soundfile
from numpy.typing import NDArray

ROOT = Path(__file__).resolve().parent.parent
RELEASE = ROOT / "target" / "release"
CLI = RELEASE / "dialtongue"
RATE = 8000
COMMON_28 = "ar,ca,cs,cy,de,el,en,es,et,fa,fi,fr,hi,hu,id,it,ja,nl,pl,pt,ro,ru,sv,ta,th,tr,vi,zh"


def prepare(description: str | None) -> Path:
    """Builds the binaries, and gives the folder of speech sets named on the command line."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("speech", type=Path, help="the folder that holds cv-train.csv and the other sets")
    speech: Path = parser.parse_args().speech.resolve()
    subprocess.run(["cargo", "build", "--quiet", "--release", "--bins", "--examples"], cwd=ROOT, check=True)
    return speech


def run(*command: str | Path) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def joined_speech(manifest: Path, seconds: int) -> NDArray[np.float32]:
    """The manifest's first clips, end to end."""
    clips, samples_left = [], seconds * RATE
    for row in csv.DictReader(manifest.read_text().splitlines()):
        clips.append(soundfile.read(manifest.parent / row["path"], dtype="float32")[0][:samples_left])
        samples_left -= len(clips[-1])
        if samples_left == 0:
            return np.concatenate(clips)
    raise ValueError(f"{manifest} holds less than {seconds} s")
