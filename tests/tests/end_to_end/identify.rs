//! `dialtongue identify`.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use dialtongue_tests::*;
use serde_json::{Value, json};

#[test]
fn the_samples_are_identified() {
    let lines = cli(&["identify", "--json", &format!("{}/samples", repository().display())]).succeeds().json_lines();
    assert_eq!(Vec::from_iter(lines.iter().map(|line| &line["language"])), ["en", "en", "es", "es"]);
    for line in lines {
        let [best, other] = &line["scores"].as_array().unwrap()[..] else { panic!("{line}") };
        let number = |score: &Value, key: &str| score[key].as_f64().unwrap();
        assert_eq!(
            (&line["channel"], &line["outcome"], &best["language"]),
            (&json!(0), &json!("identified"), &line["language"])
        );
        assert!((number(best, "probability") + number(other, "probability") - 1.0).abs() < 1e-9);
        let odds = number(best, "probability") / number(other, "probability");
        assert!((odds.ln() - number(best, "log_likelihood") + number(other, "log_likelihood")).abs() < 1e-9);
    }
}

#[test]
fn channels_are_judged_apart_and_times_include_silence() {
    let scratch = Scratch::default();
    let late = [vec![0; 80_000], samples_of("es-1.wav")].concat();
    let call = scratch.write("call.wav", wav(&[&samples_of("en-1.wav"), &late, &[0]]));
    let lines = cli(&["identify", "--json", "--threshold", "0.7", &call]).succeeds().json_lines();
    let summary = Vec::from_iter(lines.iter().map(|line| json!([line["channel"], line["outcome"], line["language"]])));
    assert_eq!(
        summary,
        [json!([0, "identified", "en"]), json!([1, "identified", "es"]), json!([2, "no_speech", null])]
    );
    assert!((lines[1]["segments"][0]["start_seconds"].as_f64().unwrap() - 10.0).abs() < 0.2);
    assert_eq!((&lines[2]["scores"], &lines[2]["speech_seconds"]), (&json!([]), &json!(0.0)));
}

#[test]
fn channels_can_be_picked_or_mixed() {
    let (server, speech) = (Server::start(&[]), samples_of("es-1.wav"));
    let alone = identify_bytes(&[], &wav(&[&speech])).json();
    for via in [&[][..], &["--server", &server.address]] {
        let identify = |channel: &str, call: &[u8]| identify_bytes(&[&["--channel", channel], via].concat(), call);
        let mut picked = identify("1", &wav(&[&samples_of("en-1.wav")[..40_000], &speech])).json();
        assert_eq!(std::mem::replace(&mut picked["channel"], 0.into()), 1);
        assert_eq!(picked, alone);
        let [early, late] = [[&speech[..20_000], &[]].concat(), [&[0; 20_000], &speech[20_000..]].concat()];
        assert_eq!(identify("mix", &wav(&[&early, &late])).json()["language"], "es");
        identify("2", &wav(&[&speech, &speech])).exits(1, "no channel 2: the audio has 2");
    }
}

#[test]
fn max_seconds_is_the_same_as_a_shorter_file() {
    let scratch = Scratch::default();
    let short = scratch.write("short.wav", wav(&[&samples_of("es-1.wav")[..12_000]]));
    assert_eq!(
        cli(&["identify", "--json", "--max-seconds", "1.5", &sample("es-1.wav")]).json(),
        cli(&["identify", "--json", &short]).json()
    );
}

#[test]
fn many_inputs_come_in_order_and_the_same_through_a_server() {
    let (scratch, server) = (Scratch::default(), Server::start(&[]));
    let speech = samples_of("en-1.wav");
    let mut paths = vec![scratch.write("long.wav", wav(&[&speech.repeat(20), &speech]))];
    paths.extend((1..30).map(|step| scratch.write(&format!("{step}.wav"), wav(&[&speech[..step * 1_500]]))));
    paths.extend([
        scratch.write("empty.wav", ""),
        scratch.write("notes.wav", "not audio at all"),
        scratch.path("absent.wav"),
    ]);
    paths.extend([sample("en-2.flac"), sample("es-2.ogg"), scratch.write("raw.sln", linear16(&speech))]);

    for options in [&["--json", "--raw-scores"][..], &["--json", "--updates", "--max-seconds", "60"], &[]] {
        let arguments = [&["identify"], options, &Vec::from_iter(paths.iter().map(String::as_str))].concat();
        let local = cli(&arguments).exits(1, "notes.wav: this is text");
        let remote = cli(&[&arguments[..], &["--server", &server.address]].concat());
        if options.contains(&"--updates") {
            // Each channel's updates are in order, but two channels' may interleave in any way.
            let [remote, local] = [&remote, &local].map(|ran| {
                let mut lines = ran.json_lines();
                lines.sort_by_key(|line| line["channel"].as_u64());
                lines
            });
            assert_eq!(remote, local);
        } else {
            assert_eq!(remote, local);
        }
        if options.contains(&"--json") {
            let mut printed: Vec<_> = local.json_lines().iter().map(|line| line["path"].clone()).collect();
            printed.dedup();
            assert_eq!(printed, paths);
            assert_eq!(local.json_lines().iter().filter(|line| line["error"].is_string()).count(), 3);
        }
    }
}

#[test]
fn updates_are_printed_while_standard_input_is_still_open() {
    let server = Server::start(&[]);
    for via in [&[][..], &["--server", &server.address]] {
        let mut child = command(&["identify", "--json", "--updates", "-"]);
        let mut child = child.args(via).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (mut stdin, stdout) = (child.stdin.take().unwrap(), child.stdout.take().unwrap());
        let mut lines =
            BufReader::new(stdout).lines().map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
        stdin.write_all(&std::fs::read(sample("es-1.wav")).unwrap()[..30_001]).unwrap();
        for seconds in [0.5, 1.0] {
            let update = lines.next().unwrap();
            assert_eq!((&update["speech_seconds"], &update["is_final"]), (&json!(seconds), &json!(false)));
        }
        drop(stdin);
        assert_eq!(lines.last().unwrap()["is_final"], true);
        assert!(child.wait().unwrap().success());
    }
}

#[test]
fn a_mistake_in_the_options_is_a_usage_error_with_or_without_a_server() {
    let (server, file) = (Server::start(&[]), sample("en-1.wav"));
    for via in [&[][..], &["--server", &server.address]] {
        for (options, cause) in [
            (["--languages", "en,fr"], "no language fr; it has en, es"),
            (["--languages", "en,en-GB"], "only candidate"),
            (["--max-seconds", "0"], "above zero"),
            (["--encoding", "linear16"], "needs a sample rate"),
            (["--encoding=alaw", "--rate=5"], "5 Hz is outside"),
            (["--languages", "en,Spanish"], "did you mean es (Spanish)?"),
            (["--threshold", "95"], "above 0 and below 1"),
            (["--priors", "en=1"], "leaves nothing for es"),
            (["--priors", "en=0,es=1"], "must be above zero"),
            (["--priors", "en"], "write one like en=0.7"),
            (["--groups", "en+es"], "only candidate"),
            (["--groups", "en"], "two or more languages"),
            (["--mode", "fast"], "choose from track, route, sample"),
            (["--channel", "middle"], "a number from 0, mix or each"),
            (["--skip-seconds", "-1"], "zero or more"),
            (["--skip-seconds=9", "--max-seconds=5"], "leaves nothing"),
            (["--give-up-seconds", "5"], "only the route mode"),
            (["--plot", "call.wav"], "ends in .svg"),
            (["-", "-"], "only once"),
        ] {
            assert_eq!(cli(&[&["identify", &file], &options[..], via].concat()).exits(2, cause).stdout, "");
        }
        cli(&[&["identify", &file, "--languages", "EN_us,es-419"], via].concat()).succeeds();
    }
    cli(&["identify", &file, "--server", &server.address, "--model", "other"]).exits(2, "it has classic");
}

#[test]
fn a_server_that_is_not_there_is_named() {
    let address = Server::start(&[]).address.clone();
    cli(&["identify", "--server", &address, &sample("en-1.wav")]).exits(1, "no Dialtongue server answers at");
}

#[test]
fn a_file_name_cannot_steer_the_terminal() {
    let scratch = Scratch::default();
    scratch.write("calls/a\x1b[2J\n.wav", wav(&[&samples_of("en-1.wav")]));
    scratch.write("calls/b\x1b[2J.WAV", "");
    scratch.write("calls/._a.wav", "");
    scratch.write("calls/notes.txt", "");
    let ran = cli(&["identify", &scratch.path("calls")]).exits(1, "the input is empty");
    for text in [ran.stdout, ran.stderr] {
        assert!(!text.contains('\x1b') && text.lines().count() == 1, "{text}");
    }
}
