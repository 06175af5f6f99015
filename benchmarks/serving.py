"""A release server on loopback, and `dialtongue bench` aimed at it."""

import json
import re
import subprocess
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from common import CANDIDATES, CLI, RELEASE, Metrics, clips_of, joined, run, saved

LISTENERS = "".join(f'{kind}listen = "127.0.0.1:0"\n' for kind in ("", "http_", "audiosocket_", "rtp_"))


class Server(NamedTuple):
    process: subprocess.Popen[bytes]
    log: Path
    grpc: str
    http: str
    audiosocket: str
    rtp: str

    def bench_command(self, *arguments: object) -> list[str]:
        return [str(CLI), "bench", "--json", "--server", self.grpc, "--http", self.http, *map(str, arguments)]

    def bench(self, *arguments: object) -> Metrics:
        return dict(json.loads(run(*self.bench_command(*arguments))))

    def metric(self, name: str) -> float:
        text = urllib.request.urlopen(f"http://{self.http}/metrics").read().decode()
        return sum(float(line.split()[-1]) for line in text.splitlines() if line.startswith(name))


@contextmanager
def serving(settings: str) -> Iterator[Server]:
    with tempfile.TemporaryDirectory() as folder:
        config, log = Path(folder) / "server.toml", Path(folder) / "log"
        config.write_text(f"grace_seconds = 0\n{LISTENERS}{settings}")
        command: list[str | Path] = [RELEASE / "dialtongue-server", "--config", config]
        with log.open("w") as stderr, subprocess.Popen(command, stderr=stderr) as process:
            try:
                while "workers=" not in log.read_text():
                    assert process.poll() is None, log.read_text()
                    time.sleep(0.05)
                yield Server(process, log, *re.findall(r"=(127\.0\.0\.1:\d+)", log.read_text())[:4])
            finally:
                process.terminate()


def long_calls(speech: Path) -> list[Path]:
    """Three minutes of unbroken speech in each of the 28 languages, from `cv-dev`."""
    dev = speech / "cv-dev.csv"
    return [saved(f"load-{tag}", joined(clips_of(dev, [tag]), 180)).path for tag in CANDIDATES]
