"""The speech gate in NumPy: the features that it is trained on, and a reference for the engine's."""

from pathlib import Path

import numpy as np
import scipy.fft
from common import RATE, ROOT, Samples
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from safetensors.numpy import load_file

NETWORK = ROOT / "core" / "src" / "gate" / "network.safetensors"
FRAME, HOP, STEP = 200, 160, 640
FIRST_BIN, BINS = 9, 100
DILATIONS = (1, 2, 4, 8, 16)
LAGS = 8
QUIETEST_PEAK, PEAK_DECAY = np.log(0.1), 0.06
# The log-odds needed for a step after one that was dropped, and after one that was kept.
SURE, AT_DEADLINE = (5, 2), (3, -1.5)


def filter_bank(bands: int) -> Samples:
    """Mel triangles that each take a mean."""
    mels = np.log1p((FIRST_BIN + np.arange(BINS)) * RATE / 256 / 700)
    positions = (mels - mels[0]) / (mels[-1] - mels[0]) * (bands - 1)
    triangles = np.maximum(0, 1 - abs(positions[:, None] - np.arange(bands)))
    return np.asarray(triangles / triangles.sum(0), np.float32)


FINE, COARSE = filter_bank(32), filter_bank(16)
WINDOW = np.hamming(FRAME).astype(np.float32)


def features(samples: Samples) -> Samples:
    """A row for each step of 80 ms."""
    padded = np.r_[np.zeros(FRAME - HOP, np.float32), samples[: len(samples) // STEP * STEP]]
    spectra = scipy.fft.rfft(sliding_window_view(padded, FRAME)[::HOP] * WINDOW, 256)
    powers = np.square(np.abs(spectra[:, FIRST_BIN : FIRST_BIN + BINS + 2]))
    fall = PEAK_DECAY * np.arange(len(powers))
    peaks = np.maximum.accumulate(np.log(powers[:, :BINS].sum(1) + 1e-20) + fall) - fall
    powers = powers * np.exp(-np.maximum(peaks, QUIETEST_PEAK)).astype(np.float32)[:, None] + np.float32(1e-7)
    now, higher = powers[:, :BINS], powers[:, 2:]
    before = np.r_[np.full((1, BINS), 1e-7, np.float32), now[:-1]]
    change, ripple = (abs(now - other) / (now + other) @ COARSE for other in (before, higher))
    return np.hstack([np.log(now @ FINE) / 4 + 2.5, 4 * change - 2, 4 * ripple - 2]).reshape(-1, 256)


class Gate:
    def __init__(self, path: Path) -> None:
        self.tensors = load_file(path)

    def layer(self, name: str, rows: Samples) -> Samples:
        return np.asarray(rows @ self.tensors[f"{name}.weight"].T + self.tensors[f"{name}.bias"])

    def log_odds(self, samples: Samples) -> Samples:
        rows = np.maximum(self.layer("narrow", np.maximum(self.layer("input", features(samples)), 0)), 0)
        for index, dilation in enumerate(DILATIONS):
            earlier = np.pad(rows, ((dilation, 0), (0, 0)))[: len(rows)]
            rows = rows + np.maximum(self.layer(f"delays.{index}", np.hstack([earlier, rows])), 0)
        return self.layer("output", rows)

    def kept(self, samples: Samples) -> NDArray[np.bool_]:
        log_odds = self.log_odds(samples).tolist()
        kept = [False]
        for now, row in enumerate(log_odds):
            while (lag := now + 1 - len(kept)) >= 0:
                is_due = lag == LAGS - 1 or now == len(log_odds) - 1
                is_speech = (
                    max(row[lag], row[lag if kept[-1] else max(lag - 1, 0)])
                    > (AT_DEADLINE if is_due else SURE)[kept[-1]]
                )
                if not (is_speech or is_due):
                    break
                kept.append(is_speech)
        return np.array(kept[1:])

    def speech_of(self, samples: Samples) -> Samples:
        kept = self.kept(samples)
        return np.asarray(samples[np.r_[kept, kept[-1]].repeat(STEP)[: len(samples)]])
