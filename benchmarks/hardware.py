"""What one core of this machine can do at best, and the least time that a job could therefore take."""

import os

# Import this module first. These hold OpenBLAS to an older processor's kernels, which would flatter Dialtongue.
for variable in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
    os.environ.pop(variable, None)
os.environ |= {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}

import socket
import timeit
from functools import cache
from pathlib import Path

import numpy as np
from common import RELEASE, run

# Multiplies and adds for a second of speech: the gate's 73,000 weights, and 512 Gaussians on 39 features.
GATE_FLOPS = 2 * 73_000 * 12.5
SLICER_FLOPS = 4 * 512 * 39 * 100
# 64 units, of three states with four Gaussians.
UNITS_FLOPS = 4 * 64 * 3 * 4 * 39 * 100
SILENT_POSITIONS = 24


def matrix_multiply_flops() -> float:
    square = np.random.default_rng(0).random((2048, 2048), np.float32)
    return 2 * 2048**3 / min(timeit.repeat(lambda: square @ square, number=1, repeat=2))


@cache
def peaks() -> tuple[float, float]:
    """Operations a second in `f32` and in 8 bits."""
    return matrix_multiply_flops(), 1e9 * float(run(RELEASE / "examples" / "int8_rate").split()[3])


def classic_seconds(speech_seconds: float, flops: float = SLICER_FLOPS) -> float:
    return speech_seconds * (GATE_FLOPS + flops) / peaks()[0]


def base_seconds(speech_seconds: float) -> float:
    """One pass through the encoder of Whisper base."""
    rows, width, layers = 50 * speech_seconds + SILENT_POSITIONS, 512, 6
    linear = 2 * rows * (12 * layers * width**2 + 3 * width**2 + 6 * 80 * width)
    return linear / peaks()[1] + 4 * layers * rows**2 * width / peaks()[0]


def reading_seconds(*paths: Path) -> float:
    buffer = bytearray(1 << 16)

    def read() -> None:
        for path in paths:
            with path.open("rb", buffering=0) as file:
                while file.readinto(buffer):
                    pass

    return min(timeit.repeat(read, number=1, repeat=2))


@cache
def message_seconds() -> float:
    """To send and receive one small message on loopback, with no thread to wake."""
    with socket.create_server(("127.0.0.1", 0)) as listener, socket.create_connection(listener.getsockname()) as near:
        near.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with listener.accept()[0] as far:
            return min(timeit.repeat(lambda: (near.send(bytes(160)), far.recv(160)), number=1000)) / 1000
