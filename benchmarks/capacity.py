"""Prints the capacity table in docs/speed.md. With the peer's requirements installed, it times the peer too."""

import importlib.util
import time
from pathlib import Path

from common import CANDIDATES, COMMON_28, Metrics, clips_of, prepare, print_row
from peer import Peer
from serving import Server, long_calls, serving

PEER_CLIPS = 10


def show(name: str, figures: Metrics, delay: str = "decision_delay") -> None:
    delays = (f"{figures[delay][key]:,.0f} ms" for key in ("p50_ms", "p99_ms"))
    lost = f"{figures['refused']['count']} and {figures['shed']} of {figures['offered']:,}"
    cost = f"{figures['cores']:.2f}", f"{figures['memory_mb']:.0f} MB"
    print_row(name, f"{figures['calls_held']:,.0f}", f"{figures['decisions_per_second']:.1f}", *delays, lost, *cost)


def short_calls(server: Server, calls: list[Path], per_second: float, *options: str) -> Metrics:
    """Calls of 16 s are long enough for any decision, and reach a steady load sooner than whole ones."""
    load = ["--calls", round(16 * per_second), "--call-seconds", 16, "--seconds", 30]
    return server.bench("--languages", COMMON_28, *load, *options, *calls)


def routing(model: str, at_once: int, calls: list[Path]) -> None:
    with serving(f'model = "{model}"') as server:
        load = ["--calls", at_once, "--call-seconds", 180, "--seconds", 30]
        show(f"`{model}`, `route`, {at_once:,} offered", server.bench("--languages", COMMON_28, *load, *calls))


def tracking(model: str, at_once: int, calls: list[Path], *options: str) -> None:
    with serving(f'model = "{model}"') as server:
        seconds = 20 if model == "classic" else 60
        load = ["--mode", "track", "--calls", at_once, "--call-seconds", seconds, "--seconds", 30]
        show(f"`{model}`, `track`, {at_once:,} offered", server.bench(*load, *options, *calls), "update_delay")


def overload(model: str, calls: list[Path]) -> float:
    """Gives the decisions per CPU-second under a light load."""
    with serving(f'model = "{model}"') as server:
        light = short_calls(server, calls, 1.5 if model == "auto" else 4)
        capacity = server.metric("dialtongue_workers") * light["decisions_per_cpu_second"]
        show(f"`{model}`, light load", light)
        for times in (1, 5) if model == "auto" else ():
            figures = short_calls(server, calls, times * capacity)
            show(f"`{model}`, {times} times its capacity of {capacity:.1f} calls a second", figures)
            print("Refusals:", figures["refused"], "Hurried:", figures["hurried"])
    return float(light["decisions_per_cpu_second"])


def peer_rate(speech: Path) -> float:
    peer, clips = Peer("base"), clips_of(speech / "fleurs.csv", CANDIDATES)[:PEER_CLIPS]
    peer.detect(clips[0].path, 3)
    started = time.process_time()
    for clip in clips:
        peer.detect(clip.path, 3)
    return PEER_CLIPS / (time.process_time() - started)


def measure(speech: Path) -> None:
    calls = long_calls(speech)
    rates = {model: overload(model, calls) for model in ("auto", "fast")}
    for model in ("auto", "fast"):
        with serving(f'model = "{model}"\ndefaults = {{ give_up_seconds = 3 }}') as server:
            rates[f"{model}, 3 s"] = short_calls(server, calls, 2, "--via", "twilio")["decisions_per_cpu_second"]
    if importlib.util.find_spec("faster_whisper"):
        peer = peer_rate(speech)
        print("Decisions per CPU-second: the peer", f"{peer:.2f};", {name: f"{own:.2f}" for name, own in rates.items()})
    tracking("classic", 1500, [path for path in calls if path.stem in ("load-en", "load-es")])
    tracking("auto", 60, calls, "--languages", COMMON_28)
    routing("auto", 500, calls)
    routing("fast", 1000, calls)


if __name__ == "__main__":
    measure(prepare(__doc__))
