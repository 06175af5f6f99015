"""Prints the figures for speaker verification in docs/accuracy.md and docs/speed.md."""

import json
import statistics
import tempfile
from pathlib import Path

from common import CLI, RELEASE, clips_of, joined, prepare, print_row, run, saved, write_manifest

SEARCHES = ["Dialtongue", "Plain DTW, the same unit only", "Plain DTW, every segment"]
# With these, the world has about 20,000 segments.
EXTRA_WORLD_CLIPS = 150


def accuracy(speech: Path, model: Path) -> None:
    world, enrol, test = (speech / f"speakers-{name}.csv" for name in ("world", "enrol", "test"))
    print(run(CLI, "speaker", "train", "--out", model, "--dev", enrol, world))
    print(run(CLI, "speaker", "eval", "--model", model, "--enrol", enrol, test), flush=True)


def speed(speech: Path, folder: Path) -> None:
    model, profiles, enrol = folder / "model", folder / "profiles", speech / "speakers-enrol.csv"
    world = clips_of(speech / "speakers-world.csv") + clips_of(speech / "cv-train.csv", ["en"])[:EXTRA_WORLD_CLIPS]
    manifest = write_manifest(folder / "world.csv", world)
    trained = run(CLI, "speaker", "train", "--out", model, "--replace", "--dev", enrol, manifest)
    print(trained.split(".")[0])

    enrolment, tests = clips_of(enrol), clips_of(speech / "speakers-test.csv")
    speakers = sorted({clip.speaker for clip in enrolment})
    for speaker in speakers:
        own = [clip.path for clip in enrolment if clip.speaker == speaker]
        run(CLI, "speaker", "enrol", "--model", model, "--profiles", profiles, speaker, *own)
    trials = []
    for number, speaker in enumerate(speakers):
        recording = saved("claim", joined([clip for clip in tests if clip.speaker == speaker], 15)).path
        for claimed in (speaker, speakers[number - 1]):
            trials.append(json.loads(run(RELEASE / "examples" / "speaker_search", model, profiles, claimed, recording)))

    times = [statistics.mean(searches[which][0] for searches, _ in trials) for which in range(len(SEARCHES))]
    for which, name in enumerate(SEARCHES):
        same = sum(searches[which][1]["accepted"] == searches[0][1]["accepted"] for searches, _ in trials)
        print_row(name, f"{1e3 * times[which]:,.1f} ms", f"{times[which] / times[0]:,.0f}", f"{same} of {len(trials)}")
    print(f"From the file to the verdict: {1e3 * statistics.mean(whole for _, whole in trials):.1f} ms")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sets_folder = prepare(__doc__)
        accuracy(sets_folder, Path(scratch) / "model")
        speed(sets_folder, Path(scratch))
