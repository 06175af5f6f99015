"""Random tunes on sampled instruments, from the FluidR3 General MIDI sound font (MIT licence)."""

from pathlib import Path

import numpy as np
import scipy.signal
import tinysoundfont
from common import RATE
from numpy.random import Generator
from sounds import LENGTH, Wave, reverberant

DRUM_CHANNEL = 9
OVERSAMPLING = 2


class Band:
    def __init__(self, sound_font: Path) -> None:
        self.synth = tinysoundfont.Synth(samplerate=OVERSAMPLING * RATE)
        self.font = self.synth.sfload(str(sound_font))

    def tune(self, random: Generator) -> Wave:
        synth, key = self.synth, random.integers(30, 42)
        channels = [*range(random.choice([1, 1, 2, 3, 4])), *[DRUM_CHANNEL] * random.integers(2)]
        for channel in channels:
            is_drums = channel == DRUM_CHANNEL
            kit = random.choice([0, 8, 16, 24, 25, 32, 40])
            synth.program_select(channel, self.font, 0, int(kit if is_drums else random.integers(128)), is_drums)
        rhythms = random.random((16, 16)) < random.uniform(0.1, 0.8, (16, 1))
        octaves, degrees, voices = random.integers(0, 4, 16), np.zeros(16, int), random.choice([1, 1, 1, 2, 3], 16)
        releases, bends = random.choice([0, 0.3, 0.9], 16), random.choice([0, 0, 0, 1500, 5000], 16)
        slice_samples, parts, bend = int(OVERSAMPLING * RATE * 15 / random.uniform(55, 160) / 4), [], 0.0
        for at in range(OVERSAMPLING * LENGTH // slice_samples + 1):
            bend = 0.8 * bend + 0.5 * random.normal()
            for channel in channels:
                synth.pitchbend(channel, int(np.clip(8192 + bends[channel] * bend, 0, 16383)))
                if at % 4 == 0 and rhythms[channel, at // 4 % 16]:
                    synth.notes_off(channel)
                    degrees[channel] = np.clip(degrees[channel] + random.integers(-3, 4), 0, 10)
                    for voice in range(voices[channel]):
                        pitch = key + 12 * octaves[channel] + round((degrees[channel] + 2 * voice) * 12 / 7)
                        note = 35 + (pitch * 7) % 47 if channel == DRUM_CHANNEL else pitch
                        synth.noteon(channel, int(note), int(random.integers(60, 120)))
                elif at % 4 == 3 and random.random() < releases[channel]:
                    synth.notes_off(channel)
            parts.append(np.frombuffer(synth.generate(slice_samples), np.float32).reshape(-1, 2).sum(1))
        synth.sounds_off()
        wave = np.asarray(scipy.signal.resample_poly(np.concatenate(parts), 1, OVERSAMPLING)[:LENGTH], float)
        return reverberant(wave, random, 2) if random.random() < 0.5 else wave
