"""Prints core/tests/whisper/transformers.txt: the language logits that `transformers` gives on real clips.

Usage: record_transformers.py SPEECH. The audio is upsampled to 16 kHz for Whisper's own feature
extractor, and the encoder is cut to the speech and a second of silence.
"""

import csv
import sys
from pathlib import Path

import numpy as np
import scipy.signal
import soundfile
import torch
from transformers import WhisperFeatureExtractor, WhisperForConditionalGeneration

START_TOKEN = 50258
SAMPLES = 24000
POSITIONS = 200


def record(speech: Path, network: str) -> None:
    model = WhisperForConditionalGeneration.from_pretrained(f"openai/{network}")
    encoder = model.model.encoder
    encoder.config.max_source_positions = POSITIONS
    encoder.embed_positions = torch.nn.Embedding.from_pretrained(encoder.embed_positions.weight[:POSITIONS])
    for row in list(csv.DictReader((speech / "fleurs.csv").read_text().splitlines()))[::200]:
        samples = soundfile.read(speech / row["path"], frames=SAMPLES)[0]
        samples = np.pad(samples * 0.063 / np.sqrt(np.mean(samples**2)), (0, SAMPLES))
        upsampled = scipy.signal.resample(samples, 2 * len(samples))
        features = WhisperFeatureExtractor()(upsampled, sampling_rate=16000, return_tensors="pt").input_features
        with torch.no_grad():
            logits = model(features[:, :, : 2 * POSITIONS], decoder_input_ids=torch.tensor([[START_TOKEN]])).logits
        print(network, row["path"], *(f"{logit:.3f}" for logit in logits[0, 0, START_TOKEN + 1 : START_TOKEN + 100]))


if __name__ == "__main__":
    for name in ("whisper-base", "whisper-small"):
        record(Path(sys.argv[1]), name)
