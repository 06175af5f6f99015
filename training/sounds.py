"""Made-up sounds that are not speech, so that the gate learns more than its few recordings hold."""

import numpy as np
import scipy.signal
from common import RATE
from numpy.random import Generator
from numpy.typing import NDArray

Wave = NDArray[np.float64]
LENGTH = 8 * RATE
TIMES = np.arange(LENGTH) / RATE


def log_uniform(random: Generator, low: float, high: float) -> float:
    return float(np.exp(random.uniform(np.log(low), np.log(high))))


def unit(wave: Wave) -> Wave:
    return np.asarray(wave / (np.sqrt(np.mean(wave**2)) + 1e-9))


def coloured(wave: Wave, random: Generator, depth_db: float) -> Wave:
    """Through a random smooth filter."""
    size = scipy.fft.next_fast_len(len(wave), real=True)
    gains = 10 ** (random.normal(0, depth_db, random.integers(2, 12)) / 20)
    curve = np.interp(np.sqrt(np.linspace(0, 1, size // 2 + 1)), np.linspace(0, 1, len(gains)), gains)
    return np.asarray(scipy.fft.irfft(scipy.fft.rfft(wave, size) * curve, size)[: len(wave)])


def reverberant(wave: Wave, random: Generator, longest_seconds: float) -> Wave:
    count = int(RATE * random.uniform(0.1, longest_seconds))
    echo = unit(random.normal(size=count) * np.exp(-7 * np.arange(count) / count)) / np.sqrt(count)
    return np.asarray(wave + log_uniform(random, 0.1, 1.2) * scipy.signal.fftconvolve(wave, echo)[: len(wave)])


def oscillate(hz: Wave, strengths: Wave) -> Wave:
    """Harmonics of a moving pitch, leaving out those above the band."""
    table = np.fft.irfft(np.r_[0, strengths[: max(1, int(RATE / 2 / hz.max()))]], 4096)
    return np.asarray(2048 * table[(np.cumsum(hz) * 4096 / RATE).astype(int) % 4096])


def timbre(random: Generator) -> Wave:
    orders = np.arange(1, 81)
    hollow = np.where(orders % 2, 1, random.choice([1, 1, 0.1]))
    return np.asarray(orders ** -random.uniform(0.3, 2.5) * hollow * np.exp(random.normal(0, 0.6, 80)))


def noise(random: Generator) -> Wave:
    """Steady, swelling or in bursts."""
    wave = coloured(random.normal(size=LENGTH), random, 10)
    knots = random.normal(0, random.choice([0, 0, 0.5, 1.5, 2.5]), int(8 * log_uniform(random, 0.5, 20)))
    return np.asarray(wave * np.exp(np.interp(TIMES, np.linspace(0, 8, len(knots)), knots)))


def hum(random: Generator) -> Wave:
    return oscillate(np.full(LENGTH, random.choice([50, 60, 100, 120, 217]) * 1.0), timbre(random))


def tones(random: Generator) -> Wave:
    """Call-progress tones, key presses and beeps, in any cadence."""
    wave, at = np.zeros(LENGTH), 0
    on, off, is_tune = log_uniform(random, 0.04, 4), log_uniform(random, 0.02, 3), random.random() < 0.4
    highest, count, flutter = random.choice([650, 1700, 3000]), random.integers(1, 4), random.choice([0, 0, 17, 25, 50])
    pitches = random.uniform(330, highest, count)
    while at < LENGTH:
        pitches = random.uniform(330, highest, count) if is_tune else pitches
        times = TIMES[at : at + int(RATE * on * random.uniform(0.7, 1.3))]
        carrier = np.sin(2 * np.pi * pitches[:, None] * times).sum(0)
        wave[at : at + len(times)] = carrier * (1 + 0.8 * np.sin(2 * np.pi * flutter * times))
        at += len(times) + int(RATE * off * random.uniform(0.7, 1.3))
    return wave


def modem(random: Generator) -> Wave:
    """Frequency- or phase-shift keying, as fax machines and caller ID use."""
    bits = random.integers(0, 2, LENGTH)[(TIMES * random.choice([2.2, 45, 300, 600, 1200, 2400])).astype(int)]
    carrier, shift = random.uniform(950, 2100), random.choice([0, 200, 400, 1000])
    return np.asarray(np.sin(2 * np.pi * np.cumsum(carrier + shift * bits) / RATE + (0 if shift else np.pi * bits)))


def wail(random: Generator) -> Wave:
    """Sirens, whistles and cries: a gliding pitch above that of speech."""
    knots = random.normal(0, random.uniform(0.03, 0.2), int(8 * log_uniform(random, 0.7, 8)))
    glide = scipy.signal.resample(knots, LENGTH)
    breaths = scipy.signal.resample(random.normal(0.5, 1, int(8 * log_uniform(random, 1, 6))), LENGTH).clip(0, 1)
    wave = oscillate(log_uniform(random, 420, 1500) * np.exp(glide), timbre(random))
    return coloured(breaths * (unit(wave) + log_uniform(random, 0.01, 0.5) * random.normal(size=LENGTH)), random, 8)


def instrument(random: Generator, beat: float, key_hz: float) -> Wave:
    wave, at = np.zeros(LENGTH), 0.0
    bright, dull = timbre(random), timbre(random) / np.arange(1, 81)
    attack, decay, mellowing = (log_uniform(random, *span) for span in [(0.002, 0.15), (0.06, 4), (0.03, 3)])
    vibrato, slide = random.choice([0, 0, 0.006, 0.025]), random.choice([0, 0, 0, 0.03, 0.1])
    voices, octave, held = random.choice([1, 1, 1, 2, 3]), random.integers(0, 4), random.choice([0.5, 0.9, 1, 2.5])
    pace, degree = random.choice([0.25, 0.5, 0.5, 1, 2]), 0
    while at < 7.9:
        seconds = beat * pace * random.choice([1, 1, 1, 2, 3])
        times = TIMES[: min(int(RATE * seconds * held), LENGTH - int(at * RATE))]
        degree = int(np.clip(degree + random.integers(-3, 4), 0, 10))
        bend = 1 + vibrato * np.sin(2 * np.pi * 5.5 * times) + slide * random.normal() * np.exp(-times / 0.06)
        envelope = np.minimum(1, np.minimum(times / attack, times[::-1] / 0.02)) * np.exp(-times / decay)
        brightness = np.exp(-times / mellowing)
        for voice in range(voices * (random.random() < 0.85)):
            hz = key_hz * 2 ** (octave + round((degree + 2 * voice) * 12 / 7) / 12) * bend
            note = brightness * oscillate(hz, bright) + (1 - brightness) * oscillate(hz, dull)
            wave[int(at * RATE) :][: len(times)] += random.uniform(0.5, 1) * envelope * note
        at += seconds
    return coloured(wave, random, 6)


def drum(random: Generator, beat: float) -> Wave:
    times = TIMES[: RATE // 2]
    skin = np.sin(2 * np.pi * np.cumsum(log_uniform(random, 50, 500) * (1 + np.exp(-times / 0.03))) / RATE)
    hit = unit(coloured(random.normal(size=len(times)), random, 10)) + log_uniform(random, 0.1, 10) * skin
    strikes, starts = np.zeros(LENGTH), np.arange(0, LENGTH, int(RATE * beat / 4))
    strikes[starts] = np.resize(random.random(16) < random.uniform(0.1, 0.7), len(starts))
    decayed = hit * np.exp(-times / log_uniform(random, 0.01, 0.15))
    return np.asarray(scipy.signal.fftconvolve(strikes, decayed)[:LENGTH])


def music(random: Generator) -> Wave:
    beat, key_hz = 60 / random.uniform(60, 160), log_uniform(random, 55, 110)
    parts = [instrument(random, beat, key_hz) for _ in range(random.choice([1, 1, 2, 3, 4]))]
    parts += [drum(random, beat) for _ in range(random.choice([0, 0, 1, 2, 3]))]
    wave = unit(np.sum([log_uniform(random, 0.3, 1) * unit(part) for part in parts], axis=0))
    wave = np.tanh(wave * random.choice([0.1, 0.1, 0.1, 2]))
    return reverberant(wave, random, 2) if random.random() < 0.6 else wave
