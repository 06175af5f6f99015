"""Trains the speech gate's network on `cv-train`, `nonspeech-fit` and made-up sounds."""

import argparse
from pathlib import Path

import numpy as np
import sounds
import torch
from band import Band
from common import Samples, clips_of
from numpy_gate import DILATIONS, LAGS, NETWORK
from safetensors.torch import save_file
from scenes import Scenes
from torch.nn.functional import binary_cross_entropy_with_logits, pad

SETS = ("cv-train", "nonspeech-fit")
SCENES = 64_000
EPOCHS = 12
BATCH = 32
WIDE, WIDTH = 96, 64


def new_network() -> torch.nn.ModuleDict:
    return torch.nn.ModuleDict(
        {
            "input": torch.nn.Linear(256, WIDE),
            "narrow": torch.nn.Linear(WIDE, WIDTH),
            "delays": torch.nn.ModuleList(torch.nn.Linear(2 * WIDTH, WIDTH) for _ in DILATIONS),
            "output": torch.nn.Linear(WIDTH, LAGS),
        }
    )


def loss_of(network: torch.nn.ModuleDict, features: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
    """At each step the network judges that step and the seven before it."""
    rows = network.narrow(network.input(features).relu()).relu()
    for layer, dilation in zip(network.delays, DILATIONS, strict=True):
        rows = rows + layer(torch.cat([pad(rows, (0, 0, dilation, -dilation)), rows], -1)).relu()
    targets = torch.stack([pad(labels, (lag, -lag)) for lag in range(LAGS)], -1)
    return binary_cross_entropy_with_logits(network.output(rows), targets)


def make_scenes(speech: list[Samples], recorded: list[Samples], band: Band) -> tuple[torch.Tensor, torch.Tensor]:
    random = np.random.default_rng(0)
    counts = {band.tune: 4000, sounds.music: 1500, sounds.tones: 800, sounds.noise: 700, sounds.wail: 700}
    counts |= {sounds.modem: 150, sounds.hum: 100}
    made_up = [make(random).astype(np.float32) for make, count in counts.items() for _ in range(count)]
    scenes = Scenes(speech, recorded, made_up, random)
    features, labels = torch.empty(SCENES, 100, 256, dtype=torch.float16), torch.empty(SCENES, 100)
    for index in range(SCENES):
        features[index], labels[index] = map(torch.from_numpy, scenes.scene())
    return features, labels


def train(features: torch.Tensor, labels: torch.Tensor) -> torch.nn.ModuleDict:
    torch.manual_seed(0)
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    network = new_network()
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 3e-3, EPOCHS * len(labels) // BATCH, pct_start=0.1)
    for epoch in range(EPOCHS):
        losses = []
        for batch in torch.randperm(len(labels)).reshape(-1, BATCH):
            loss = loss_of(network, features[batch].float(), labels[batch])
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            schedule.step()
            losses.append(loss.item())
        print(f"epoch {epoch + 1}: loss {np.mean(losses):.4f}", flush=True)
    return network


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("speech", type=Path, help="the folder that holds cv-train.csv and nonspeech-fit.csv")
    parser.add_argument("--sound-font", type=Path, default=Path("/usr/share/sounds/sf2/FluidR3_GM.sf2"))
    arguments = parser.parse_args()
    speech, recorded = ([clip.read() for clip in clips_of(arguments.speech / f"{name}.csv")] for name in SETS)
    network = train(*make_scenes(speech, recorded, Band(arguments.sound_font)))
    save_file(network.state_dict(), NETWORK)


if __name__ == "__main__":
    main()
