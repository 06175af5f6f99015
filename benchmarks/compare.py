"""`auto` and `fast` beside faster-whisper: errors, CPU, memory and start-up. Draws docs/comparison.svg.

The peer's predictions are cached, so only the first run is slow, and a stopped one resumes.
"""

from hardware import peaks  # isort: skip

import itertools
import json
import resource
import statistics
import subprocess
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from chart import draw
from common import (
    CANDIDATES,
    CLI,
    RELEASE,
    ROOT,
    YARDSTICK,
    Clip,
    by_language,
    clips_of,
    joined,
    prepare,
    print_row,
    run,
    saved,
)
from lines import FAULTS
from peer import Peer

MODELS = ("auto", "fast")
TIMED_CLIPS = 50
# The systems take turns, since the first run may find its weights on disk and a shared machine's speed drifts.
ROUNDS = 3
# The peer's other sizes are run on every third clip.
THINNING = 3


def identify(model: str, clips: list[Clip], seconds: float, candidates: Sequence[str], *more: str) -> list[str | Path]:
    options = ["--model", model, "--max-seconds", str(seconds), *more]
    options += ["--languages", ",".join(candidates)] if candidates else []
    return [CLI, "identify", "--json", *options, *(clip.path for clip in clips)]


def accuracy(system: str | Peer, clips: list[Clip], seconds: float, candidates: Sequence[str]) -> float:
    if isinstance(system, Peer):
        rankings = [system.ranking(clip.path, seconds) for clip in clips]
    else:
        lines = run(*identify(system, clips, seconds, candidates)).splitlines()
        rankings = [[score["language"] for score in json.loads(line)["scores"]] for line in lines]
    tops = (next((tag for tag in ranking if not candidates or tag in candidates), None) for ranking in rankings)
    return statistics.mean(top == clip.language for top, clip in zip(tops, clips, strict=True))


def cpu_ms(
    system: str | Peer, clips: list[Clip], candidates: Sequence[str] = CANDIDATES, seconds: float = 3, *more: str
) -> float:
    """For each clip. Dialtongue's includes starting the process; the peer's model is already warm."""
    if isinstance(system, Peer):
        system.detect(clips[0].path, 3)
    who = resource.RUSAGE_SELF if isinstance(system, Peer) else resource.RUSAGE_CHILDREN
    before = sum(resource.getrusage(who)[:2])
    if isinstance(system, Peer):
        for clip in clips:
            system.detect(clip.path, seconds)
    else:
        run("env", "RAYON_NUM_THREADS=1", *identify(system, clips, seconds, candidates, *more))
    return 1000 * (sum(resource.getrusage(who)[:2]) - before) / len(clips)


def peak_mb(command: list[str | Path]) -> float:
    timed = subprocess.run(["/usr/bin/time", "-f", "%M", *command], check=True, capture_output=True, text=True)
    return int(timed.stderr.split()[-1]) * 1024 / 1e6


def wall_seconds(command: list[str | Path]) -> float:
    started = time.perf_counter()
    run(*command)
    return time.perf_counter() - started


def compare_accuracy(speech: Path, parts: dict[str, list[Clip]], peer: Peer) -> None:
    print_row("Right", "Clips", *MODELS, "peer, base")
    systems: list[str | Peer] = [*MODELS, peer]
    rates = {name: [accuracy(system, clips, 3, CANDIDATES) for system in systems] for name, clips in parts.items()}
    sizes = [len(clips) for clips in parts.values()]
    print_row(
        "yardstick",
        sum(sizes),
        *(f"{statistics.fmean(column, sizes):.1%}" for column in zip(*rates.values(), strict=True)),
    )
    for name, clips in parts.items():
        print_row(f"`{name}`", len(clips), *(f"{rate:.1%}" for rate in rates[name]))
    everything = clips_of(speech / "fleurs.csv", peer.ranking(parts["fleurs"][0].path, 3))
    for seconds in (3, 8):
        cells = (f"{accuracy(system, everything, seconds, []):.1%}" for system in systems)
        print_row(f"all of `fleurs`, {seconds} s", len(everything), *cells)


def compare_cost(yardstick: list[Clip], peers: list[Peer]) -> None:
    thinned, timed = yardstick[::THINNING], yardstick[:: len(yardstick) // TIMED_CLIPS][:TIMED_CLIPS]
    systems: dict[str, str | Peer] = {name: name for name in MODELS} | {peer.size: peer for peer in peers}
    rounds = [{name: cpu_ms(system, timed) for name, system in systems.items()} for _ in range(ROUNDS)]
    points = {
        name: (statistics.median(times[name] for times in rounds), 1 - accuracy(system, thinned, 3, CANDIDATES))
        for name, system in systems.items()
    }
    print_row("System", f"Errors, {len(thinned)} clips", "CPU per clip", "Base's CPU over this")
    for name, (cpu, errors) in points.items():
        print_row(name, f"{errors:.1%}", f"{cpu:.0f} ms", f"{points['base'][0] / cpu:.1f}")
    print("Base's CPU over auto's, by round:", *(f"{times['base'] / times['auto']:.1f}" for times in rounds))
    draw(points, MODELS, ROOT / "docs" / "comparison.svg")

    for model in MODELS:
        print(f"{model} with no candidates: {cpu_ms(model, timed, []):.0f} ms")
        starts = [wall_seconds(identify(model, [clip], 3, [])) for clip in timed[:15]]
        memory = peak_mb(identify(model, timed[:8], 60, []))
        print(
            f"{model}: first answer in {statistics.median(starts):.3f} s (at most {max(starts):.3f}); peak {memory:.0f} MB"
        )
    print(run(RELEASE / "examples" / "int8_rate"), f"sgemm: {peaks()[0] / 1e9:.0f} GFLOP/s")


def compare_lengths(clips: list[Clip]) -> None:
    lengths = (1, 2, 3, 5, 10)
    print_row(f"Right, {len(clips)} clips of `fleurs`", *(f"{seconds} s" for seconds in lengths))
    for model in MODELS:
        print_row(model, *(f"{accuracy(model, clips, seconds, CANDIDATES):.1%}" for seconds in lengths))


def compare_lines(yardstick: list[Clip], peer: Peer) -> None:
    thinned = yardstick[::THINNING]
    print_row(f"Errors, {len(thinned)} clips", *MODELS, "peer, base")
    systems: list[str | Peer] = [peer, *MODELS]
    for name, fault in FAULTS.items():
        clips = [
            saved(f"{name}/{seed}", fault(clip.read(), np.random.default_rng(seed)), clip.language)
            for seed, clip in enumerate(thinned)
        ]
        theirs, *ours = (f"{1 - accuracy(system, clips, 3, CANDIDATES):.1%}" for system in systems)
        print_row(name, *ours, theirs)


def compare_long_calls(yardstick: list[Clip], peer: Peer) -> None:
    """Three minutes in each language. The peer is timed on one 30 s window of each, and needs six."""
    own = by_language(yardstick)
    calls = [saved(f"long/{tag}", joined(clips, 180), tag) for tag, clips in own.items()]
    window = cpu_ms(peer, calls, seconds=30)
    print_row(f"{len(calls)} recordings of 3 min", "CPU", "Of the peer's one window", "Of its six")
    print_row("peer, base, one window", f"{window:.0f} ms")
    for mode, candidates in itertools.product(("track", "sample", "route"), (CANDIDATES, [])):
        cpu = cpu_ms("auto", calls, candidates, 180, "--mode", mode)
        name = f"`{mode}`" + ("" if candidates else ", no candidates")
        print_row(name, f"{cpu:.0f} ms", f"{cpu / window:.2f}", f"{cpu / window / 6:.2f}")


def main() -> None:
    speech = prepare(__doc__)
    run(CLI, "models", "pull")
    parts = {name: clips_of(speech / f"{name}.csv", CANDIDATES) for name in YARDSTICK}
    peers = [Peer(size) for size in ("tiny", "base", "small")]
    yardstick = [clip for clips in parts.values() for clip in clips]
    compare_cost(yardstick, peers)
    compare_long_calls(yardstick, peers[1])
    compare_accuracy(speech, parts, peers[1])
    compare_lines(yardstick, peers[1])
    compare_lengths(parts["fleurs"])


if __name__ == "__main__":
    main()
