"""Times each RPC beside its floor, and finds the memory of an open stream. Linux only."""

from hardware import UNITS_FLOPS, classic_seconds, message_seconds  # isort: skip

import http.client
import queue
import re
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import grpc
import numpy as np
from common import CLI, RATE, ROOT, clips_of, joined, prepare, print_row, run, saved
from serving import Server, serving

sys.path.append(str(ROOT / "proto"))
messages, services = grpc.protos_and_services("dialtongue/v1/language_id.proto")
speaker_messages, speaker_services = grpc.protos_and_services("dialtongue/v1/speaker.proto")

STREAMS = 500
ROUNDS = 40


def report(server: Server, name: str, work_seconds: float, ask: Callable[[], object]) -> None:
    """The wait includes Python's client, and the server's CPU does not."""

    def cpu_seconds() -> float:
        threads = Path(f"/proc/{server.process.pid}/task").glob("*/schedstat")
        return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e9

    ask()
    before, waits = cpu_seconds(), []
    for _ in range(ROUNDS):
        started = time.perf_counter()
        ask()
        waits.append(time.perf_counter() - started)
    cpu, floor = (cpu_seconds() - before) / ROUNDS, 2 * message_seconds() + work_seconds
    print_row(name, *(f"{1000 * seconds:.2f} ms" for seconds in (statistics.median(waits), cpu, floor)))


def measure_rpcs(speech: Path, server: Server) -> None:
    channel, web = grpc.insecure_channel(server.grpc), http.client.HTTPConnection(server.http)
    languages, speakers = services.LanguageIdServiceStub(channel), speaker_services.SpeakerServiceStub(channel)
    voices = clips_of(speech / "speakers-test.csv")
    audio = {seconds: saved("rpc", joined(voices, seconds)).path.read_bytes() for seconds in (6, 60, 600)}

    def stream(wav: bytes) -> object:
        parts = (messages.StreamIdentifyRequest(audio=wav[at : at + 16_000]) for at in range(0, len(wav), 16_000))
        return [*languages.StreamIdentify(iter([messages.StreamIdentifyRequest(config=messages.Config()), *parts]))]

    def post(wav: bytes) -> object:
        web.request("POST", "/v1/identify?call_id=one", wav)
        return web.getresponse().read()

    def enrol(name: str, seconds: int) -> object:
        return speakers.Enrol(
            speaker_messages.EnrolRequest(speaker=name, recordings=[{"audio": audio[seconds]}], replace=True)
        )

    print_row("Request", "Wait", "Server's CPU", "Floor")
    for seconds in (6, 60):
        wav, work = audio[seconds], classic_seconds(seconds)
        report(
            server, f"`Identify`, {seconds} s", work, partial(languages.Identify, messages.IdentifyRequest(audio=wav))
        )
        report(server, f"`StreamIdentify`, {seconds} s", work, partial(stream, wav))
        report(server, f"`POST /v1/identify`, {seconds} s", work, partial(post, wav))
    report(server, "`ListModels`", 0, lambda: languages.ListModels(messages.ListModelsRequest()))
    report(server, "`GetCall`", 0, lambda: languages.GetCall(messages.GetCallRequest(call_id="one")))
    report(server, "`WatchCalls`", 0, lambda: next(languages.WatchCalls(messages.WatchCallsRequest(call_id="one"))))
    for seconds in (60, 600):
        report(server, f"`Enrol`, {seconds} s", classic_seconds(seconds, UNITS_FLOPS), partial(enrol, "one", seconds))
    for seconds in (6, 60):
        claim = speaker_messages.VerifyRequest(speaker="one", recording={"audio": audio[seconds]})
        report(server, f"`Verify`, {seconds} s", classic_seconds(seconds, UNITS_FLOPS), partial(speakers.Verify, claim))
    report(server, "`ListSpeakers`", 0, lambda: speakers.ListSpeakers(speaker_messages.ListSpeakersRequest()))
    names = iter([f"leaver {number}" for number in range(ROUNDS + 1) if enrol(f"leaver {number}", 60)])
    delete = speaker_messages.DeleteSpeakerRequest
    report(server, "`DeleteSpeaker`", 0, lambda: speakers.DeleteSpeaker(delete(speaker=next(names))))


def measure_streams(speech: Path, address: str, server: int) -> None:
    def resident_bytes() -> int:
        return 1024 * int(re.findall(r"VmRSS:\s+(\d+)", Path(f"/proc/{server}/status").read_text())[0])

    audio = (joined(clips_of(speech / "fleurs.csv"), 4) * 32767).astype(np.int16).tobytes()
    config = messages.Config(encoding=messages.ENCODING_LINEAR16, sample_rate_hz=RATE)
    before, calls = resident_bytes(), []
    for _ in range(STREAMS):
        # A connection each, as separate gateways would have.
        channel = grpc.insecure_channel(address, [("grpc.use_local_subchannel_pool", 1)])
        requests: queue.Queue[object] = queue.Queue()
        requests.put(messages.StreamIdentifyRequest(config=config))
        for at in range(0, len(audio), 320):
            requests.put(messages.StreamIdentifyRequest(audio=audio[at : at + 320]))
        responses = services.LanguageIdServiceStub(channel).StreamIdentify(iter(requests.get, None))
        while next(responses).result.speech_seconds < 3:
            pass
        calls.append((channel, requests, responses))
    print(f"server memory per open stream and connection: {(resident_bytes() - before) / STREAMS / 1000:.0f} KB")
    for channel, requests, _ in calls:
        requests.put(None)
        channel.close()


def measure(speech: Path, scratch: Path) -> None:
    with serving('model = "classic"') as server:
        measure_streams(speech, server.grpc, server.process.pid)
    world, enrol = (speech / f"speakers-{name}.csv" for name in ("world", "enrol"))
    run(CLI, "speaker", "train", "--out", scratch / "voices", "--dev", enrol, world)
    folders = f'speaker_model = "{scratch}/voices"\nspeaker_profiles = "{scratch}/profiles"'
    with serving(f'model = "classic"\n{folders}') as server:
        measure_rpcs(speech, server)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        measure(prepare(__doc__), Path(folder))
