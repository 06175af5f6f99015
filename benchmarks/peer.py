"""faster-whisper's `detect_language`, int8 on one thread, with its predictions cached on disk."""

import json
import subprocess
from functools import cached_property
from pathlib import Path
from typing import Any

import scipy.signal
import soundfile
from common import CACHE, RATE


class Peer:
    def __init__(self, size: str) -> None:
        self.size = size
        CACHE.mkdir(parents=True, exist_ok=True)
        self.log = CACHE / f"peer-{size}.jsonl"
        self.log.touch()
        # A run that was killed may have left half a line.
        self.known = dict(json.loads(line) for line in self.log.read_text().splitlines() if line.endswith("]]"))

    @cached_property
    def model(self) -> Any:  # noqa: ANN401
        from faster_whisper import WhisperModel

        folder = CACHE / f"ct2-{self.size}"
        if not (folder / "model.bin").exists():
            options = "--quantization int8 --force --copy_files tokenizer.json preprocessor_config.json --output_dir"
            source = f"openai/whisper-{self.size}"
            subprocess.run(["ct2-transformers-converter", "--model", source, *options.split(), folder], check=True)
        return WhisperModel(str(folder), device="cpu", compute_type="int8", cpu_threads=1)

    def detect(self, path: Path, seconds: float) -> list[str]:
        """Every language, likeliest first."""
        samples = soundfile.read(path, frames=int(seconds * RATE), dtype="float32")[0]
        _, _, ranked = self.model.detect_language(scipy.signal.resample_poly(samples, 2, 1))
        return [{"jw": "jv"}.get(tag, tag) for tag, _ in ranked if tag != "yue"]

    def ranking(self, path: Path, seconds: float) -> list[str]:
        key = f"{'/'.join(path.parts[-3:])} {seconds:g}"
        if key not in self.known:
            self.known[key] = self.detect(path, seconds)
            with self.log.open("a") as log:
                log.write(f"\n{json.dumps([key, self.known[key]])}")
        return list(self.known[key])
