"""What a bad telephone line does to audio. Each result depends only on the audio and the seed."""

import io
from collections.abc import Callable

import numpy as np
import soundfile
from common import RATE, Samples

PACKET_SAMPLES = RATE // 50


def gsm(samples: Samples, _: np.random.Generator) -> Samples:
    coded = io.BytesIO()
    soundfile.write(coded, samples.clip(-1, 0.9999), RATE, "GSM610", format="WAV")
    coded.seek(0)
    return np.asarray(soundfile.read(coded, dtype="float32")[0][: len(samples)])


def packet_loss(samples: Samples, random: np.random.Generator, share: float = 0.05) -> Samples:
    """Lost packets of 20 ms become silence: nothing conceals them."""
    arrived = random.random(len(samples) // PACKET_SAMPLES + 1) >= share
    return np.asarray(samples * arrived.repeat(PACKET_SAMPLES)[: len(samples)], np.float32)


def white_noise(samples: Samples, random: np.random.Generator, snr_db: float = 10) -> Samples:
    return np.asarray(samples + random.normal(0, samples.std() * 10 ** (-snr_db / 20), len(samples)), np.float32)


FAULTS: dict[str, Callable[[Samples, np.random.Generator], Samples]] = {
    "gsm": gsm,
    "packet-loss": packet_loss,
    "noise": white_noise,
}
