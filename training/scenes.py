"""Eight seconds of a made-up call, with where its speech is."""

import numpy as np
import scipy.ndimage
import scipy.signal
from common import RATE, Samples
from lines import gsm, packet_loss
from numpy.random import Generator
from numpy_gate import STEP, features
from sounds import LENGTH, Wave, coloured, log_uniform, reverberant, unit

BAND_PASS = scipy.signal.butter(4, (250, 3500), "bandpass", fs=RATE, output="sos")


def at_speed(wave: Samples, twentieths: int) -> Wave:
    return np.asarray(scipy.signal.resample_poly(wave, 20, twentieths))


def spoken(clean: Wave) -> Wave:
    """One from just before each word to just after it, and through short pauses."""
    power = scipy.ndimage.uniform_filter1d(np.pad(clean, (0, -len(clean) % 80)).reshape(-1, 80).var(1), 3)
    loud = power > np.clip(4 * np.percentile(power, 5), 1e-3 * power.max(), 2e-2 * power.max())
    bridged = scipy.ndimage.maximum_filter1d(np.pad(loud, 20), 33)
    return np.asarray(scipy.ndimage.minimum_filter1d(bridged, 21, origin=2)[20:-20].repeat(80)[: len(clean)], float)


class Scenes:
    def __init__(
        self, speech: list[Samples], recorded: list[Samples], made_up: list[Samples], random: Generator
    ) -> None:
        self.speech, self.recorded, self.made_up, self.random = speech, recorded, made_up, random

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def other_sound(self, count: int) -> Wave:
        random, pool = self.random, self.recorded if self.chance(0.4) else self.made_up
        source = pool[random.integers(len(pool))]
        start = random.integers(max(1, len(source) - count))
        wave = at_speed(source[start : start + 2 * count], int(random.integers(12, 32)))
        wave = unit(scipy.signal.sosfilt(BAND_PASS, wave) if self.chance(0.5) else wave)
        wave = np.resize(wave[::-1] if self.chance(0.1) else wave, count)
        if self.chance(0.3):
            wave = unit(coloured(wave, random, 5))
        if self.chance(0.1):
            wave = unit(wave.clip(-(limit := log_uniform(random, 0.1, 2)), limit))
        return wave + log_uniform(random, 0.1, 1) * self.other_sound(count) if self.chance(0.15) else wave

    def utterance(self) -> tuple[Wave, Wave]:
        random = self.random
        wave = unit(at_speed(self.speech[random.integers(len(self.speech))], int(random.integers(17, 25))))
        labels = spoken(wave)
        wave = unit(coloured(wave, random, 4))
        if self.chance(0.2):
            wave = unit(reverberant(wave, random, 0.6))
        if self.chance(0.15):
            wave = unit(wave.clip(-(limit := log_uniform(random, 0.1, 2)), limit))
        # Some are cut to a word or two, and some start in the middle of one.
        start = random.integers(len(wave) // 2) if self.chance(0.25) else 0
        part = slice(start, start + random.integers(RATE // 3, RATE) if self.chance(0.15) else None)
        return wave[part], labels[part]

    def scene(self) -> tuple[Samples, Wave]:
        """Features and a label for each step."""
        random = self.random
        waves: list[Wave] = []
        labels: list[Wave] = []
        level = 10 ** (random.uniform(-52, -10) / 20)
        speech_share = random.choice([0, 0, 0.4, 0.4, 0.9])
        while sum(map(len, waves)) < LENGTH:
            if self.chance(speech_share):
                wave, label = self.utterance()
                # An echo of the far side is too faint to count.
                is_echo = self.chance(0.03)
                waves.append(wave * (10 ** (random.uniform(-80, -66) / 20) if is_echo else level))
                labels.append(label * (not is_echo))
            else:
                gain = 10 ** (random.uniform(-55, -8) / 20) if self.chance(0.5) else level * log_uniform(random, 0.4, 2)
                waves.append(gain * self.other_sound(int(random.integers(RATE // 2, 7 * RATE))))
                labels.append(np.zeros(len(waves[-1])))
            pause = np.zeros(int(RATE * log_uniform(random, 0.03, 2)) * self.chance(0.6))
            waves.append(pause)
            labels.append(pause)
        samples = self.down_the_line(np.concatenate(waves)[:LENGTH], level)
        return features(samples), np.concatenate(labels)[:LENGTH].reshape(-1, STEP).mean(1)

    def down_the_line(self, wave: Wave, level: float) -> Samples:
        random = self.random
        if self.chance(0.3):
            wave = wave + level * 10 ** (-random.uniform(4, 30) / 20) * self.other_sound(LENGTH)
        if self.chance(0.5):
            hiss = unit(coloured(random.normal(size=LENGTH), random, random.choice([0, 6])))
            wave = wave + level * 10 ** (-random.uniform(0, 45) / 20) * hiss
        samples = wave.clip(-1, 1).astype(np.float32)
        if self.chance(0.2):
            samples = gsm(samples, random)
        elif self.chance(0.3):
            step = np.float32(random.choice([2**-12, 2**-12, 2**-7 if level > 0.02 else 2**-15]))
            samples = np.round(samples / step) * step
        return packet_loss(samples, random, random.uniform(0.01, 0.1)) if self.chance(0.12) else samples
