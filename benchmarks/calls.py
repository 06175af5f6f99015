"""`auto` on what real calls bring: early decisions, sounds that are not speech, strangers and switches."""

import itertools
import json
import statistics
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from common import (
    CANDIDATES,
    CLI,
    COMMON_28,
    RATE,
    YARDSTICK,
    Clip,
    by_language,
    clips_of,
    joined,
    prepare,
    print_row,
    run,
    saved,
)
from lines import gsm, white_noise
from tones import sounds

Result = dict[str, Any]
AMONG_28 = ("--languages", COMMON_28)
EN_ES = ("--languages", "en,es")
MODES = ("track", "route")
SWITCH_SECONDS = 15


def identify(clips: Sequence[Clip], *options: str) -> list[Result]:
    return [*map(json.loads, run(CLI, "identify", "--json", *options, *(clip.path for clip in clips)).splitlines())]


def share(facts: Iterable[bool]) -> str:
    known = list(facts)
    return f"{statistics.mean(known):.1%}" if known else "-"


def share_of(outcome: str, results: list[Result]) -> str:
    return share(result["outcome"] == outcome for result in results)


def precision(clips: Sequence[Clip], results: list[Result]) -> str:
    pairs = zip(clips, results, strict=True)
    return share(result["language"] == clip.language for clip, result in pairs if result["language"])


def are_top(clips: Sequence[Clip], results: list[Result]) -> list[bool]:
    pairs = zip(clips, results, strict=True)
    return [any(score["language"] == clip.language for score in result["scores"][:1]) for clip, result in pairs]


def calibration_error(clips: Sequence[Clip], results: list[Result]) -> float:
    """Of the top probability, in ten bins."""
    chances = np.array([result["scores"][0]["probability"] if result["scores"] else 0 for result in results])
    gaps = np.bincount((chances * 10).clip(0, 9).astype(int), chances - are_top(clips, results))
    return float(abs(gaps).sum() / len(results))


def decisions(parts: dict[str, list[Clip]], *options: str) -> None:
    print_row("Whole clips", "Clips", "Identified", "Of those, right", "Median speech", "ECE")
    for mode in MODES:
        rows = {f"`{name}`": (clips, identify(clips, "--mode", mode, *options)) for name, clips in parts.items()}
        if len(rows) > 1:
            rows["all"] = (
                [*itertools.chain(*parts.values())],
                [result for _, results in rows.values() for result in results],
            )
        for name, (clips, results) in rows.items():
            waits = [result["speech_seconds"] for result in results if result["language"]]
            figures = share_of("identified", results), precision(clips, results), f"{statistics.median(waits):.1f} s"
            print_row(f"`{mode}`, {name}", len(clips), *figures, f"{calibration_error(clips, results):.3f}")


def not_speech(recorded: list[Clip]) -> None:
    random, made = np.random.default_rng(0), []
    for (name, samples), level_db in itertools.product(sounds(20).items(), (-12, -25, -45)):
        clean = samples * np.float32(10 ** (level_db / 20))
        made += [saved(f"sounds/{name}{level_db}", clean)]
        made += [saved(f"sounds/{name}{level_db}-gsm", gsm(white_noise(clean, random, 25), random))]
    settings = [AMONG_28, EN_ES, ("--model", "classic")]
    print_row("Not speech", "Clips", "`no_speech`", "Identified: Common-28", "`en,es`", "`classic`")
    for (name, clips), mode in itertools.product([("recorded", recorded), ("generated", made)], MODES):
        runs = [identify(clips, "--mode", mode, *options) for options in settings]
        identified = (share_of("identified", results) for results in runs)
        print_row(f"`{mode}`, {name}", len(clips), share_of("no_speech", runs[0]), *identified)


def openings(clips: list[Clip], music: list[Clip]) -> None:
    tunes = np.concatenate([clip.read() for clip in music])
    ringbacks = [0.1 * samples for name, samples in sounds(40).items() if name.startswith("ringback")]
    print_row(f"Right, on 3 s of {len(clips)} clips", *(f"`{mode}`" for mode in MODES))
    for name in ("alone", "after ringback", "after music", "at -45 dBFS", "clipped"):
        calls = []
        for index, clip in enumerate(clips):
            speech, start = clip.read()[: 3 * RATE], index * 2_111 % (len(tunes) - 40 * RATE)
            samples = {
                "alone": speech,
                "after ringback": np.r_[ringbacks[index % len(ringbacks)], speech],
                "after music": np.r_[tunes[start : start + 40 * RATE], speech],
                "at -45 dBFS": speech / speech.std() * 10 ** (-45 / 20),
                "clipped": speech / speech.std(),
            }[name]
            calls.append(saved(f"opening/{index}", samples, clip.language))
        print_row(name, *(share(are_top(calls, identify(calls, "--mode", mode, *AMONG_28))) for mode in MODES))


def strangers(others: list[Clip], ours: dict[str, list[Clip]]) -> None:
    print_row("With `en,es`", "Clips", "Identified", "Of those, right", "`unknown_language`")
    for mode in MODES:
        for name, clips in ({"8 s of another language": others} | ours).items():
            results = identify(clips, "--mode", mode, *EN_ES, *(("--max-seconds", "8") if clips is others else ()))
            figures = share_of("identified", results), precision(clips, results), share_of("unknown_language", results)
            print_row(f"`{mode}`, {name}", len(clips), *figures)


def beside_english(name: str, clips: list[Clip]) -> None:
    """English is favoured, so it is the hardest rival. Each clip's own language is the only other candidate."""
    own = by_language([clip for clip in clips if clip.language != "en"])
    results = [r for tag, some in own.items() for r in identify(some, "--mode", "route", "--languages", f"en,{tag}")]
    heard = [*itertools.chain(*own.values())]
    print_row(f"`{name}`", len(heard), share_of("identified", results), precision(heard, results))


def switches(name: str, clips: list[Clip], *options: str, rounds: int = 4) -> None:
    """Each language is followed by a few others, and is also played alone."""
    own = by_language(clips)
    languages, calls = sorted(own), []
    for turn, (index, first) in itertools.product(range(rounds), enumerate(languages)):
        second = languages[(index + 1 + 5 * turn % (len(languages) - 1)) % len(languages)]
        # Start at other clips in each round, and let the switch fall anywhere between two probes.
        before, after = (own[tag][at:] + own[tag][:at] for tag in (first, second) for at in [7 * turn % len(own[tag])])
        samples = np.r_[joined(before, SWITCH_SECONDS + index % 4 / 2), joined(after, 12)]
        calls.append(saved(f"switch/{turn}-{first}", samples, second))
    reports = identify(calls, "--updates", *options)
    delays, offsets = [], []
    for clip, (_, lines) in zip(calls, itertools.groupby(reports, lambda report: report["path"]), strict=True):
        switch = len(clip.read()) / RATE - 12
        told = [line for line in lines if line["audio_seconds"] > switch and line["segments"]]
        told = [line for line in told if line["segments"][-1]["language"] == clip.language]
        delays.append(told[0]["audio_seconds"] - switch if told else np.inf)
        offsets += [abs(line["segments"][-1]["start_seconds"] - switch) for line in told[:1]]

    whole = [saved(f"alone/{tag}", np.concatenate([clip.read() for clip in own[tag]]), tag) for tag in languages]
    updates = identify(whole, "--updates", *options)
    timelines = [(line, [segment["language"] for segment in line["segments"]]) for line in updates]
    minutes = sum(line["audio_seconds"] for line in updates if line["is_final"]) / 60
    kept = sum(a != b for line, tags in timelines if line["is_final"] for a, b in itertools.pairwise(tags))
    # Before 2 s of speech, an update names no language to act on.
    named = [(line["path"], tags[-1]) for line, tags in timelines if tags and line["speech_seconds"] >= 2]
    told_of = sum(a[0] == b[0] and a[1] != b[1] for a, b in itertools.pairwise(named))
    reported = share(delay <= 5 for delay in delays), share(delay <= 12 for delay in delays)
    medians = f"{statistics.median(delays):.1f} s", f"{statistics.median(offsets):.1f} s"
    false = (f"{10 * count / minutes:.1f} ({count})" for count in (kept, told_of))
    print_row(name, len(calls), *reported, *medians, f"{minutes:.0f} min", *false)


def lasting(clips: list[Clip], seconds: float) -> list[Clip]:
    return [clip for clip in clips if len(clip.read()) >= seconds * RATE]


def main(speech: Path) -> None:
    parts = {name: clips_of(speech / f"{name}.csv", CANDIDATES) for name in YARDSTICK}
    decisions(parts, *AMONG_28)
    fleurs = clips_of(speech / "fleurs.csv")
    known = {score["language"] for score in identify(fleurs[:1])[0]["scores"]} - {"yue"}
    decisions({"fleurs, no candidates": [clip for clip in fleurs if clip.language in known]})

    recorded = clips_of(speech / "nonspeech-test.csv")
    not_speech(recorded)
    openings([*itertools.chain(*parts.values())][::3], [clip for clip in recorded if "music" in clip.path.name])

    ours = {f"`{name}`": lasting(clips_of(speech / f"{name}.csv", ["en", "es"]), 3) for name in YARDSTICK}
    strangers(lasting([clip for clip in fleurs if clip.language not in ("en", "es")], 8), ours)

    print_row("`route`, beside English", "Clips", "Identified", "Of those, right")
    for name in ("fleurs", "cv-dev"):
        beside_english(name, parts[name])

    print_row(
        "Switches",
        "Calls",
        "Within 5 s",
        "Within 12 s",
        "Median delay",
        "Misplaced by",
        "Played alone",
        "False in 10 min: kept",
        "told",
    )
    for name in ("fleurs", "cv-dev"):
        switches(f"`{name}`", parts[name], *AMONG_28)
    prompts = clips_of(speech / "bilingual-dev.csv")
    for model in ("auto", "classic"):
        switches(f"`bilingual-dev`, `{model}`", prompts, *EN_ES, "--model", model, rounds=20)


if __name__ == "__main__":
    main(prepare(__doc__))
