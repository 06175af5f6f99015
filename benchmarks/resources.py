"""Time and peak memory of training, of long and many files, and of open streams. Linux only."""

import csv
import queue
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import grpc
import numpy as np
import soundfile
from common import CLI, RATE, ROOT, clips_of, joined, prepare
from serving import serving

sys.path.append(str(ROOT / "proto"))
messages, services = grpc.protos_and_services("dialtongue/v1/language_id.proto")

STREAMS = 500


def report(name: str, *arguments: str | Path) -> None:
    command: list[str | Path] = ["/usr/bin/time", "-f", "%M", CLI, *arguments]
    started = time.perf_counter()
    peak_kib = subprocess.run(command, check=True, capture_output=True, text=True).stderr.split()[-1]
    print(f"| {name} | {time.perf_counter() - started:.3f} s | {int(peak_kib) * 1024 / 1e6:.0f} MB |", flush=True)


def measure_training(speech: Path, scratch: Path) -> None:
    report("`train`, all of `cv-train`", "train", "--out", scratch / "model", speech / "cv-train.csv")
    rows = list(csv.DictReader((speech / "cv-train.csv").read_text().splitlines()))
    copies = (f"{speech / row['path']},{row['language']},{row['speaker']}-{copy}" for copy in range(10) for row in rows)
    (scratch / "tenfold.csv").write_text("\n".join(["path,language,speaker", *copies]))
    report("`train`, ten copies of it", "train", "--out", scratch / "model", scratch / "tenfold.csv")


def measure_files(speech: Path, scratch: Path, address: str) -> None:
    hour = joined(clips_of(speech / "fleurs.csv"), 3600)
    inputs = {
        "one 6 s WAV": ROOT / "samples" / "synthetic-es-1.wav",
        "`fleurs`, a folder of Ogg": speech / "audio/fleurs",
    }
    for hours in (1, 10):
        inputs[f"a {hours}-hour WAV"] = path = scratch / f"{hours}.wav"
        with soundfile.SoundFile(path, "w", RATE, 1, "ULAW") as file:
            for _ in range(hours):
                file.write(hour)
    for name, path in inputs.items():
        report(f"`identify`, {name}", "identify", "--model", "classic", path)
        report("the same with `--server`", "identify", "--server", address, path)
    for seconds in ("360", "3600"):
        report(f"`auto`, {seconds} s", "identify", "--max-seconds", seconds, inputs["a 1-hour WAV"])


def measure_streams(speech: Path, address: str, server: int) -> None:
    def resident_bytes() -> int:
        return 1024 * int(re.findall(r"VmRSS:\s+(\d+)", Path(f"/proc/{server}/status").read_text())[0])

    audio = (joined(clips_of(speech / "fleurs.csv"), 4) * 32767).astype(np.int16).tobytes()
    config = messages.Config(encoding=messages.ENCODING_LINEAR16, sample_rate_hz=RATE)
    before, calls = resident_bytes(), []
    for _ in range(STREAMS):
        # A connection each, as separate gateways would have.
        channel = grpc.insecure_channel(address, [("grpc.use_local_subchannel_pool", 1)])
        requests: queue.Queue[object] = queue.Queue()
        requests.put(messages.StreamIdentifyRequest(config=config))
        for at in range(0, len(audio), 320):
            requests.put(messages.StreamIdentifyRequest(audio=audio[at : at + 320]))
        responses = services.LanguageIdServiceStub(channel).StreamIdentify(iter(requests.get, None))
        while next(responses).result.speech_seconds < 3:
            pass
        calls.append((channel, requests, responses))
    print(f"server memory per open stream and connection: {(resident_bytes() - before) / STREAMS / 1000:.0f} KB")
    for channel, requests, _ in calls:
        requests.put(None)
        channel.close()


def measure(speech: Path, scratch: Path) -> None:
    with serving('model = "classic"') as server:
        measure_streams(speech, server.grpc, server.process.pid)
        measure_files(speech, scratch, server.grpc)
    measure_training(speech, scratch)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        measure(prepare(__doc__), Path(folder))
