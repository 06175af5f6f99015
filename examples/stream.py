"""Streams a recording to Dialtongue and prints each update. Needs `pip install grpcio grpcio-tools`."""

import argparse
import os
import sys
from collections.abc import Iterator
from pathlib import Path

import grpc

sys.path.append(str(Path(__file__).resolve().parent.parent / "proto"))
messages, services = grpc.protos_and_services("dialtongue/v1/language_id.proto")


def requests(path: Path) -> Iterator[object]:
    # For a live call, add encoding=messages.ENCODING_MULAW, and send each packet's payload.
    yield messages.StreamIdentifyRequest(config=messages.Config(languages=["en", "es"]))
    with path.open("rb") as file:
        while chunk := file.read(4096):
            yield messages.StreamIdentifyRequest(audio=chunk)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("address", nargs="?", default="127.0.0.1:50051")
    arguments = parser.parse_args()

    key = os.environ.get("DIALTONGUE_API_KEY")
    metadata = [("authorization", f"Bearer {key}")] if key else []
    with grpc.insecure_channel(arguments.address) as channel:
        stub = services.LanguageIdServiceStub(channel)
        for response in stub.StreamIdentify(requests(arguments.file), metadata=metadata):
            result = response.result
            scores = "  ".join(f"{score.language} {score.log_likelihood:6.2f}" for score in result.scores[:3])
            print(f"channel {result.channel}, {result.speech_seconds:5.1f} s:  {scores}")
            if response.is_final:
                print(f"channel {result.channel}: {result.language or messages.Outcome.Name(result.outcome)}")


if __name__ == "__main__":
    main()
