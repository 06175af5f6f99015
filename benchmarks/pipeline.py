"""Times the paper's pipeline on one core, in Dialtongue and in NumPy, and checks that they agree."""

from hardware import matrix_multiply_flops  # isort: skip

import tempfile
import time
from pathlib import Path

import numpy as np
from common import CLI, RATE, RELEASE, clips_of, joined, prepare, run
from numpy_baseline import Baseline, Gmm, PlainGmm
from threadpoolctl import threadpool_info

CALLS = 40
CALL_SECONDS = 30
ROUNDS = 9
# Rounding flips a near tie now and then, and with it a token.
TOLERANCE = 0.005


def compare(speech: Path, scratch: Path) -> None:
    model, samples = scratch / "model", scratch / "samples"
    run(CLI, "train", "--out", model, "--languages", "en,es", "--scorers", "phonotactic", speech / "cv-train.csv")
    calls = joined(clips_of(speech / "fleurs.csv"), CALLS * CALL_SECONDS).reshape(CALLS, CALL_SECONDS * RATE)
    calls.tofile(samples)
    baselines = [Baseline(model, PlainGmm), Baseline(model, Gmm)]

    rounds = []
    for _ in range(ROUNDS):
        seconds, flops, *lines = run(RELEASE / "examples" / "timing", model, samples, str(CALL_SECONDS)).splitlines()
        speeds = [CALLS * CALL_SECONDS / float(seconds)]
        for baseline in baselines:
            started = time.perf_counter()
            expected = [baseline.scores(call) for call in calls]
            speeds.append(CALLS * CALL_SECONDS / (time.perf_counter() - started))
            np.testing.assert_allclose([[*map(float, line.split())] for line in lines], expected, rtol=TOLERANCE)
        rounds.append([*speeds, float(flops), matrix_multiply_flops()])

    ours, plain, tuned, kernel, peak = np.max(rounds, axis=0)
    print(f"OpenBLAS kernels: {threadpool_info()[0]['architecture']}; best of {ROUNDS} alternating rounds")
    print(f"Dialtongue: {ours:,.0f} times real time")
    for name, theirs in [("plain", plain), ("tuned", tuned)]:
        print(f"NumPy, {name}: {theirs:,.0f} times real time; Dialtongue is {ours / theirs:.2f} times as fast")
    print(f"GMM kernel: {kernel / 1e9:.0f} GFLOP/s; OpenBLAS sgemm {peak / 1e9:.0f}; {kernel / peak:.0%}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        compare(prepare(__doc__), Path(folder))
