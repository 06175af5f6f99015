"""Prints the gateways' figures in docs/speed.md: how soon a webhook comes, and what a call costs on each way in."""

from hardware import classic_seconds, message_seconds  # isort: skip

import base64
import json
import queue
import statistics
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
from common import CANDIDATES, COMMON_28, ROOT, Metrics, clips_of, joined, prepare, print_row, saved
from serving import serving
from websockets.sync.client import connect

FRAME_SECONDS = 0.02
WAYS = ("grpc", "websocket", "twilio", "telnyx", "jambonz", "freeswitch", "asterisk", "audiosocket", "rtp")
deliveries: queue.Queue[tuple[float, Metrics]] = queue.Queue()


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        deliveries.put((time.monotonic(), json.loads(self.rfile.read(int(self.headers["content-length"])))["data"]))
        self.send_response_only(204)
        self.end_headers()


def webhook_delays(speech: Path) -> None:
    receiver = ThreadingHTTPServer(("127.0.0.1", 0), Receiver)
    threading.Thread(target=receiver.serve_forever, daemon=True).start()
    secret = base64.b64encode(bytes(24)).decode()
    webhook = f'url = "http://127.0.0.1:{receiver.server_port}", secret = "{secret}", events = ["call.decided"]'
    delays = []
    with serving(f"webhooks = [{{ {webhook} }}]") as server:
        for tag in CANDIDATES:
            audio = (joined(clips_of(speech / "cv-dev.csv", [tag]), 30) * 32767).astype(np.int16).tobytes()
            with connect(f"ws://{server.http}/v1/freeswitch?rate=8000&languages={COMMON_28}") as socket:
                started = time.monotonic()
                for index in range(len(audio) // 320):
                    time.sleep(max(0, started + (index + 1) * FRAME_SECONDS - time.monotonic()))
                    socket.send(audio[320 * index : 320 * (index + 1)])
                    if not deliveries.empty():
                        break
            arrived, call = deliveries.get(timeout=30)
            delays.append([1000 * (arrived - started - call[since]) for since in ("needed_seconds", "audio_seconds")])
    names = ("the frame that allowed it", "the end of the speech that was scored")
    for name, own in zip(names, zip(*delays, strict=True), strict=True):
        print_row(name, f"{statistics.median(own):.0f} ms", f"{max(own):.0f} ms")


def costs(speech: Path) -> None:
    """`classic` decides the sample in its first seconds. Connecting and deciding are counted too."""
    voice = saved("voice", joined(clips_of(speech / "speakers-test.csv"), 20)).path
    floor = classic_seconds(1) + message_seconds() / 2 / FRAME_SECONDS
    print_row("Way in", "Tracking, 50 calls", f"500 calls (floor {floor:.3%})", "Decided", "Memory, decided")
    for via in WAYS:
        with serving('model = "classic"\nhand_back_seconds = 0') as server:
            load = ["--via", via, "--calls", 200, "--call-seconds", 20, "--seconds", 5]
            decided = server.bench(*load, ROOT / "samples" / "synthetic-es-1.wav")
            load = ["--via", via, "--mode", "track", "--call-seconds", 4, "--seconds", 4, voice]
            runs = [*(server.bench("--calls", calls, *load) for calls in (50, 500)), decided]
            shares = (f"{figures['core_percent_per_call']:.3f}%" for figures in runs)
            print_row(via, *shares, f"{decided['memory_kb_per_call']:.0f} KB")


if __name__ == "__main__":
    sets_folder = prepare(__doc__)
    webhook_delays(sets_folder)
    costs(sets_folder)
