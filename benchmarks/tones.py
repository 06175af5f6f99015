"""What a line carries besides speech. The tones are those of ITU-T E.180, Q.23 and T.30."""

import numpy as np
import scipy.signal
from common import RATE, Samples

# Frequencies, then seconds on and off in turn.
TONES = {
    "ringback-us": ((440, 480), (2, 4)),
    "ringback-uk": ((400, 450), (0.4, 0.2, 0.4, 2)),
    "ringback-eu": ((425,), (1, 4)),
    "ringback-jp": ((384, 400, 416), (1, 2)),
    "ringback-in": ((375, 400, 425), (0.4, 0.2, 0.4, 2)),
    "busy-us": ((480, 620), (0.5, 0.5)),
    "congestion-eu": ((425,), (0.25, 0.25)),
    "dial-us": ((350, 440), (1, 0)),
    "off-hook-us": ((1400, 2060, 2450, 2600), (0.1, 0.1)),
    "fax-calling": ((1100,), (0.5, 3)),
    "fax-answer": ((2100,), (3, 0.075)),
    "hum-50": (tuple(range(50, 1000, 100)), (1, 0)),
    "hum-60": (tuple(range(60, 2000, 60)), (1, 0)),
}


def tone(name: str, seconds: float) -> Samples:
    pitches, cadence = TONES[name]
    times = np.arange(int(seconds * RATE)) / RATE
    is_on = np.searchsorted(np.cumsum(cadence), times % sum(cadence), "right") % 2 == 0
    return np.asarray(is_on * np.sin(2 * np.pi * np.outer(pitches, times)).sum(0), np.float32)


def sounds(seconds: int) -> dict[str, Samples]:
    """Each at a power of 1."""
    random, count = np.random.default_rng(0), seconds * RATE
    times, white = np.arange(count) / RATE, random.normal(size=count)
    keys = (times / 0.18).astype(int)
    rows, columns = (random.choice(hz, count)[keys] for hz in [(697, 770, 852, 941), (1209, 1336, 1477)])
    fax_hz = random.choice([1650, 1850], count)[(times * 300).astype(int)]
    made = {name: tone(name, seconds) for name in TONES} | {
        "dtmf": (times % 0.18 < 0.1) * (np.sin(2 * np.pi * rows * times) + np.sin(2 * np.pi * columns * times)),
        "special-information": (times % 2 < 1) * np.sin(2 * np.pi * (950 + 425 * (times % 1 * 3 // 1)) * times),
        "fax-handshake": np.sin(2 * np.pi * np.cumsum(fax_hz) / RATE),
        "white-noise": white,
        "comfort-noise": scipy.signal.lfilter([1], [1, -0.9], white),
        "pulsing-noise": white * (1.05 + np.sin(2 * np.pi * 4 * times)),
    }
    return {name: np.asarray(samples / samples.std(), np.float32) for name, samples in made.items()}
