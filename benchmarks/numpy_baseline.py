"""The paper's pipeline in vectorised NumPy, from samples to trigram scores.

It loads a Dialtongue model and computes the same scores, so it is both the peer for speed and an
independent check of the engine. It sees a whole call at once, which a stream cannot.
"""

import tomllib
from pathlib import Path

import numpy as np
import scipy.fft
import scipy.signal
import scipy.sparse
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from numpy_gate import NETWORK, Gate
from safetensors.numpy import load_file

Floats = NDArray[np.float32]
Indices = NDArray[np.intp]

HOP = 80
# Frames per batch: enough to hide the interpreter, few enough to stay in the cache.
BATCH = 400


class Mfcc:
    def __init__(self) -> None:
        low, high = np.log1p(np.array([200, 3600]) / 700)
        position = (np.log1p(np.arange(129) * 8000 / 256 / 700) - low) / (high - low) * 25
        self.filter_bank = np.maximum(0, 1 - abs(position[:, None] - np.arange(1, 25))).astype(np.float32)
        cosines = np.cos(np.pi * np.arange(13) * (np.arange(24)[:, None] + 0.5) / 24)
        self.cosines = (np.sqrt(2 / 24) * cosines).astype(np.float32)
        self.window = np.hamming(200).astype(np.float32)

    def frames(self, speech: Floats) -> Floats:
        emphasised = speech.copy()
        emphasised[1:] -= np.float32(0.97) * speech[:-1]
        framed = sliding_window_view(emphasised, 200)[::HOP]
        bands = np.concatenate([self.bands(framed[at : at + BATCH]) for at in range(0, len(framed), BATCH)])
        cepstra = np.pad(np.log(bands + np.float32(1e-7)) @ self.cosines, ((4, 4), (0, 0)), "edge")
        deltas = slope(cepstra)
        return normalise(np.hstack([cepstra[4:-4], deltas[2:-2], slope(deltas)]), len(speech) // 4000)

    def bands(self, framed: Floats) -> Floats:
        return np.asarray(np.square(np.abs(scipy.fft.rfft(framed * self.window, 256))) @ self.filter_bank)


def slope(rows: Floats) -> Floats:
    return np.float32(0.1) * (rows[3:-1] - rows[1:-3]) + np.float32(0.2) * (rows[4:] - rows[:-4])


def grouping(starts: Indices, count: int) -> scipy.sparse.csr_array:
    """A matrix that sums runs of rows, several times faster than `np.add.reduceat`."""
    return scipy.sparse.csr_array((np.ones(count, np.float32), np.arange(count), np.r_[starts, count]))


def normalise(frames: Floats, whole_windows: int) -> Floats:
    starts = np.r_[0, 34 + 50 * np.arange(whole_windows)]
    sizes, windows = np.diff(np.r_[starts, len(frames)]), grouping(starts, len(frames))
    counts, sums, squares = (
        scipy.signal.lfilter([1], [1, -0.85], totals, axis=0)
        for totals in (sizes[:, None], windows @ frames, windows @ np.square(frames))
    )
    means = sums / counts
    means[:, 13:] = 0
    scales = 1 / np.sqrt(squares / counts - means**2 + 1e-3)
    frames -= np.repeat(means.astype(np.float32), sizes, axis=0)
    frames *= np.repeat(scales.astype(np.float32), sizes, axis=0)
    return frames


class Gmm:
    def __init__(self, path: Path) -> None:
        weights, means, variances = map(load_file(path).__getitem__, ["weights", "means", "variances"])
        constants = np.log(weights) - 0.5 * (means**2 / variances + np.log(2 * np.pi * variances)).sum(axis=1)
        self.map = np.vstack([(means / variances).T, (-0.5 / variances).T, constants]).astype(np.float32)

    def best(self, frames: Floats, ranks: int) -> Indices:
        expanded = np.hstack([frames, np.square(frames), np.ones((len(frames), 1), np.float32)])
        found = np.empty((ranks, len(frames)), np.intp)
        for at in range(0, len(frames), BATCH):
            densities = expanded[at : at + BATCH] @ self.map
            for rank in range(ranks):
                found[rank, at : at + BATCH] = best = densities.argmax(axis=1)
                densities[np.arange(len(best)), best] = -np.inf
        return found


class PlainGmm(Gmm):
    """The search as NumPy's manual would write it: one product for the call, then `argpartition`."""

    def best(self, frames: Floats, ranks: int) -> Indices:
        densities = np.hstack([frames, np.square(frames)]) @ self.map[:-1] + self.map[-1]
        return np.argpartition(-densities, ranks - 1, axis=1)[:, :ranks].T


def segment_means(frames: Floats, best: Indices) -> Floats:
    related = (best[:, None, 1:] == best[None, :, :-1]).any(axis=(0, 1))
    starts = np.r_[0, np.flatnonzero(~related) + 1]
    sizes = np.diff(np.r_[starts, len(frames)]).astype(np.float32)
    return np.asarray(((grouping(starts, len(frames)) @ frames) / sizes[:, None])[sizes > 1])


class Trigram:
    def __init__(self, path: Path) -> None:
        tensors = load_file(path)
        self.unigrams, self.bigrams = tensors["unigrams"], tensors["bigrams"]
        self.table = tensors["backoffs"][:, :, None] + self.bigrams
        pairs = np.repeat(np.arange(self.bigrams.size), np.diff(tensors["trigram_starts"]))
        self.table.reshape(self.bigrams.size, -1)[pairs, tensors["trigram_tokens"]] = tensors["trigram_values"]

    def score(self, tokens: Indices) -> float:
        opening = self.unigrams[tokens[0]] + self.bigrams[tokens[0], tokens[1]]
        return float(opening + self.table[tokens[:-2], tokens[1:-1], tokens[2:]].sum())


class Baseline:
    def __init__(self, model: Path, gmm: type[Gmm]) -> None:
        languages = tomllib.loads((model / "model.toml").read_text())["languages"]
        self.gate, self.mfcc = Gate(NETWORK), Mfcc()
        self.slicer, self.tokenizer = gmm(model / "slicer.safetensors"), gmm(model / "tokenizer.safetensors")
        self.trigrams = [Trigram(model / f"trigram-{language}.safetensors") for language in languages]

    def scores(self, samples: Floats) -> list[float]:
        frames = self.mfcc.frames(self.gate.speech_of(samples))
        (tokens,) = self.tokenizer.best(segment_means(frames, self.slicer.best(frames, 2)), 1)
        return [trigram.score(tokens) for trigram in self.trigrams]
