"""Times each command at a usual size and at ten times it, on one core and on two, beside its floor. Linux only."""

from hardware import UNITS_FLOPS, base_seconds, classic_seconds, peaks, reading_seconds  # isort: skip

import csv
import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import soundfile
from common import CLI, RATE, Clip, clips_of, joined, prepare, print_row, run, write_manifest

PART_SECONDS = 600
FORMATS = {
    "WAV, mu-law": ("mu.wav", "-c:a pcm_mulaw"),
    "WAV, 16 kHz": ("wide.wav", "-ar 16000"),
    "WAV, GSM": ("gsm.wav", "-c:a gsm_ms"),
    "G.722": ("a.g722", "-ar 16000"),
    "SPHERE": ("a.sph", ""),
    "FLAC": ("a.flac", ""),
    "MP3": ("a.mp3", "-ar 22050 -b:a 32k"),
    "Ogg Vorbis": ("a.ogg", ""),
    "Ogg Opus": ("a.opus", "-b:a 16k"),
    "WebM Opus": ("a.webm", "-b:a 16k"),
    "M4A": ("a.m4a", "-ar 16000 -b:a 32k"),
}
CLASSIC = ("identify", "--json", "--model", "classic")
# Training plays each clip at five speeds, and once more to calibrate.
TRAINING_PASSES = 6


def timed(cores: int, *command: str | Path) -> tuple[float, float]:
    """Seconds and peak MB. A quick command gets the best of a few runs."""
    chosen = ",".join(map(str, sorted(os.sched_getaffinity(0))[:cores]))
    runs: list[float] = []
    while len(runs) < 7 and sum(runs) < 0.7:
        started = time.perf_counter()
        wrapped: list[str | Path] = ["/usr/bin/time", "-f", "%M", "taskset", "-c", chosen, *command]
        ended = subprocess.run(wrapped, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
        runs.append(time.perf_counter() - started)
    return min(runs), int(ended.stderr.split()[-1]) * 1024 / 1e6


def shown(seconds: float) -> str:
    return f"{1000 * seconds:.0f} ms" if seconds < 1 else f"{seconds:.1f} s"


def report(name: str, work_seconds: float, *arguments: str | Path) -> None:
    """The floor is the time to start a process, and half of the work."""
    floor = timed(2, "true")[0] + work_seconds / 2
    (one, _), (two, peak) = (timed(cores, CLI, *arguments) for cores in (1, 2))
    print_row(name, shown(one), shown(two), shown(floor), f"{two / floor:.1f}", f"{peak:.0f} MB")


def written(path: Path, clips: list[Clip], seconds: float) -> Path:
    soundfile.write(path, joined(clips, seconds), RATE, "PCM_16")
    return path


def repeated(manifest: Path, copies: int, path: Path, *languages: str) -> tuple[Path, float]:
    """A manifest of several copies as other speakers, and its seconds of audio."""
    rows = [row for row in csv.DictReader(manifest.read_text().splitlines()) if row["language"] in languages]
    clips = clips_of(manifest, languages)
    all_copies = [clip._replace(speaker=f"{clip.speaker}-{copy}") for copy in range(copies) for clip in clips]
    return write_manifest(path, all_copies), copies * sum(float(row["seconds"]) for row in rows)


def identifying(voices: list[Clip], scratch: Path) -> None:
    short = written(scratch / "short.wav", voices, 3)
    report("`identify`, `classic`, one 3 s file", classic_seconds(3), *CLASSIC, short)
    for model in ("fast", "auto"):
        report(f"the same, `{model}`", base_seconds(3), "identify", "--model", model, "--languages", "en,es", short)
    for seconds in (60, 600):
        path = written(scratch / "call.wav", voices, seconds)
        report(f"`identify`, `auto`, one {seconds} s file", seconds / 2 * base_seconds(2), "identify", path)
    parts = joined(voices, 1_500).reshape(-1, 3 * RATE)
    for count in (1_000, 10_000):
        folder = scratch / str(count)
        folder.mkdir()
        for index in range(count):
            soundfile.write(folder / f"{index}.wav", parts[index % len(parts)], RATE, "ULAW")
        report(f"`identify`, `classic`, {count:,} files of 3 s", classic_seconds(3 * count), *CLASSIC, folder)


def learning(speech: Path, voices: list[Clip], scratch: Path) -> None:
    model = scratch / "model"
    for copies in (1, 10):
        data, seconds = repeated(speech / "cv-train.csv", copies, scratch / "data.csv", "de", "fr")
        work = classic_seconds(TRAINING_PASSES * seconds)
        report(f"`train`, {seconds / 60:.0f} min", work, "train", "--out", model, data)
    for copies in (1, 10):
        data, seconds = repeated(speech / "cv-dev.csv", copies, scratch / "data.csv", "de", "fr")
        # All of it is played in trials of 10 s and of 30 s, and the first 3 s of each clip too.
        work = classic_seconds(2 * seconds + 3 * len(clips_of(data)))
        report(f"`eval` of that, {seconds / 60:.0f} min", work, "eval", "--model", model, data)
    for seconds in (360, 3_600):
        path = written(scratch / "call.wav", voices, seconds)
        report(f"`units`, {seconds // 60} min", classic_seconds(seconds, UNITS_FLOPS), "units", path)


def verifying(speech: Path, voices: list[Clip], scratch: Path) -> None:
    model, (world, enrol) = scratch / "voices", (speech / f"speakers-{name}.csv" for name in ("world", "enrol"))
    # Units are found in five rounds, and everyone is then heard once.
    world_seconds, enrol_seconds = (repeated(path, 1, scratch / "data.csv", "en")[1] for path in (world, enrol))
    work = classic_seconds(6 * world_seconds + enrol_seconds, UNITS_FLOPS)
    name = f"`speaker train`, {(world_seconds + enrol_seconds) / 60:.0f} min"
    report(name, work, "speaker", "train", "--out", model, "--replace", "--dev", enrol, world)
    desk: list[str | Path] = ["--model", model, "--profiles", scratch / "profiles"]
    for verb, option, lengths in [("enrol", "--replace", (60, 600)), ("verify", "--threshold=-99", (6, 60))]:
        for seconds in lengths:
            path = written(scratch / "call.wav", voices, seconds)
            work = classic_seconds(seconds, UNITS_FLOPS) + reading_seconds(*model.iterdir())
            report(f"`speaker {verb}`, {seconds} s", work, "speaker", verb, *desk, option, "someone", path)


def starting_cold(scratch: Path) -> None:
    """From checkpoints on disk, so that the network's speed plays no part."""
    if checkpoints := os.environ.get("DIALTONGUE_CHECKPOINTS"):
        cache, cells = scratch / "cache", []
        for cores in (1, 2):
            shutil.rmtree(cache, ignore_errors=True)
            cells.append(timed(cores, "env", f"DIALTONGUE_CACHE={cache}", CLI, "models", "pull", "--from", checkpoints))
        # The weights must be read and checked.
        floor = timed(2, "openssl", "sha256", *Path(checkpoints).glob("*/model.safetensors"))[0] / 2
        (one, _), (two, peak) = cells
        print_row("`models pull`, cold", shown(one), shown(two), shown(floor), f"{two / floor:.1f}", f"{peak:.0f} MB")


def encoded(source: Path, name: str, options: str, hours: int) -> Path:
    """Ten minutes are coded, and their packets repeated."""
    part, path, copies = source.with_name(name), source.with_name(f"long-{name}"), hours * 3_600 // PART_SECONDS
    ffmpeg = ["ffmpeg", "-v", "error", "-y"]
    if path.suffix in (".sph", ".flac"):
        run("sox", *[source] * copies, path)
    elif path.suffix == ".g722":
        run(*ffmpeg, "-i", source, *options.split(), part)
        path.write_bytes(part.read_bytes() * copies)
    else:
        run(*ffmpeg, "-i", source, *options.split(), part)
        run(*ffmpeg, "-stream_loop", str(copies - 1), "-i", part, "-c", "copy", path)
    return path


def long_files(voices: list[Clip], scratch: Path) -> None:
    print(f"The floor of `track` on 10 hours, on one core: {shown(classic_seconds(36_000))}")
    print_row("Format", "`track`, 1 h", "10 h", "Peak memory", "`sample`, 10 h", "Reading the 10 h")
    source = written(scratch / "source.wav", voices, PART_SECONDS)
    for name, form in FORMATS.items():
        path = encoded(source, *form, 10)
        hour, whole = timed(2, CLI, *CLASSIC, "--max-seconds", "3600", path), timed(2, CLI, *CLASSIC, path)
        sampled, memory = timed(2, CLI, *CLASSIC, "--mode", "sample", path)[0], f"{hour[1]:.0f} and {whole[1]:.0f} MB"
        print_row(name, shown(hour[0]), shown(whole[0]), memory, shown(sampled), shown(reading_seconds(path)))
        path.unlink()


def measure(speech: Path, scratch: Path) -> None:
    run(CLI, "models", "pull")
    voices = clips_of(speech / "speakers-world.csv")
    print("One core: {:.0f} GFLOP/s in f32, {:.0f} GOP/s in 8 bits".format(*(peak / 1e9 for peak in peaks())))
    print_row("Command", "One core", "Two", "Floor for two", "Times the floor", "Peak memory")
    starting_cold(scratch)
    identifying(voices, scratch)
    learning(speech, voices, scratch)
    verifying(speech, voices, scratch)
    long_files(voices, scratch)
    seconds, peak = timed(2, CLI, "train", "--out", scratch / "model", speech / "cv-train.csv")
    print(f"`train` on all of `cv-train`: {shown(seconds)}, {peak:.0f} MB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        measure(prepare(__doc__), Path(folder))
