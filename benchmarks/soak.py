"""Thirty minutes of calls on every way in, among clients that vanish, stall and send garbage. Linux only."""

import itertools
import json
import random
import socket
import struct
import subprocess
import time
from collections import deque
from contextlib import suppress

from common import ROOT, prepare, print_row
from serving import Server, serving

MINUTES = 30
SAMPLE = ROOT / "samples" / "synthetic-es-1.wav"
WAYS = ("grpc", "twilio", "freeswitch", "audiosocket", "rtp")
WATCHED = ("process_resident_memory_bytes", "process_open_fds", "dialtongue_tasks", "dialtongue_calls_total")
# Short, so that results expire and stalled clients are dropped many times over.
SETTINGS = 'model = "classic"\nidle_seconds = 10\nkeep_seconds = 30\nrtp_idle_seconds = 2'
STALLED = 300


def frame(kind: int, flags: int, stream: int, payload: bytes) -> bytes:
    return len(payload).to_bytes(3, "big") + struct.pack(">BBI", kind, flags, stream) + payload


def openings(server: Server) -> list[tuple[str, bytes]]:
    """The start of a true call on each listener."""
    audio = SAMPLE.read_bytes()[:16_000]
    path = b"/dialtongue.v1.LanguageIdService/StreamIdentify"
    fields = [(b":method", b"POST"), (b":scheme", b"http"), (b":path", path), (b"content-type", b"application/grpc")]
    headers = b"".join(bytes([0, len(name)]) + name + bytes([len(value)]) + value for name, value in fields)
    messages = [b"\x0a\x02\x20\x01", b"\x12\x80\x7d" + audio]
    grpc = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + frame(4, 0, 0, b"") + frame(1, 4, 1, headers)
    grpc += b"".join(frame(0, 0, 1, struct.pack(">BI", 0, len(message)) + message) for message in messages)
    upgrade = b"GET /v1/stream?encoding=alaw&mode=track HTTP/1.1\r\nHost: localhost\r\nConnection: Upgrade\r\n"
    upgrade += b"Upgrade: websocket\r\nSec-WebSocket-Version: 13\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n"
    return [
        (server.grpc, grpc),
        (server.http, upgrade + b"\x82\xfe" + struct.pack(">HI", len(audio), 0) + audio),
        (server.http, b"POST /v1/identify HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99999\r\n\r\n" + audio),
        (server.audiosocket, b"\x01\x00\x10" + bytes(16) + b"\x10" + struct.pack(">H", len(audio)) + audio),
    ]


def misbehave(server: Server, seconds: float, chance: random.Random, stalled: deque[socket.socket]) -> None:
    end = time.monotonic() + seconds
    for address, opening in itertools.takewhile(lambda _: time.monotonic() < end, itertools.cycle(openings(server))):
        host, port = address.split(":")
        client = socket.create_connection((host, int(port)))
        whole_or_cut = opening[: chance.choice([len(opening), chance.randrange(200)])]
        with suppress(OSError):
            client.sendall(whole_or_cut + chance.randbytes(chance.choice([0, 0, 500])))
        time.sleep(0.02)
        if chance.random() < 0.3:
            stalled.append(client)
        else:
            client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", chance.randrange(2), 0))
            client.close()
        with socket.socket(type=socket.SOCK_DGRAM) as sender:
            sender.sendto(b"\x80" + chance.randbytes(chance.randrange(200)), (host, int(server.rtp.split(":")[1])))
        if len(stalled) > STALLED:
            stalled.popleft().close()


def soak(server: Server) -> None:
    def show(name: str) -> None:
        memory, *counts = map(server.metric, WATCHED)
        print_row(name, f"{memory / 1e6:.1f} MB", *(f"{count:,.0f}" for count in counts))

    show("idle")
    load = ["--mode", "track", "--calls", 20, "--call-seconds", 5, "--seconds", 60 * MINUTES - 5, SAMPLE]
    benches = [subprocess.Popen(server.bench_command("--via", via, *load), stdout=subprocess.PIPE) for via in WAYS]
    chance, stalled = random.Random(0), deque[socket.socket]()
    for minute in range(1, MINUTES + 1):
        misbehave(server, 59.5, chance, stalled)
        show(f"minute {minute}")
    for via, bench in zip(WAYS, benches, strict=True):
        figures = json.loads(bench.communicate()[0])
        print(via, {key: figures[key] for key in ("offered", "identified", "shed", "failed")})
    # The stalled clients are still connected, and it is the server that must let them go. For a gRPC connection, that
    # takes a ping after 60 s and 20 s with no answer.
    time.sleep(85)
    show("idle again")
    print("Panics:", server.log.read_text().count("panicked"))


if __name__ == "__main__":
    prepare(__doc__)
    with serving(SETTINGS) as running:
        soak(running)
