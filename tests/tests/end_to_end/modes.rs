//! `route`, `track` and `sample`, and the drawings of a call.

use std::io::Write;
use std::process::Stdio;

use dialtongue_tests::*;
use serde_json::{Value, json};

/// 6 s of ringback, 20 s of one invented language, 6 s of ringback, then the other.
fn transferred_call(last_seconds: usize) -> Vec<i16> {
    [ringback(6), invented_speech(1, 1, 20), ringback(6), invented_speech(2, 1, last_seconds)].concat()
}

fn languages(result: &Value) -> Vec<&Value> {
    result["segments"].as_array().unwrap().iter().map(|segment| &segment["language"]).collect()
}

#[test]
fn track_reports_a_switch_and_answers_for_the_whole_call() {
    let scratch = Scratch::default();
    let model = &invented_model(&scratch);
    let call = wav(&[&transferred_call(60)]);
    let result = identify_bytes(&["--model", model], &call).json();
    assert_eq!(json!([result["language"], languages(&result)]), json!(["qab", ["qaa", "qab"]]));
    assert_near(&result["segments"][0]["start_seconds"], 6.0, 0.3);
    assert_near(&result["segments"][1]["end_seconds"], 92.0, 0.3);

    let mut updates = identify_bytes(&["--model", model, "--updates"], &call).succeeds().json_lines();
    assert_eq!(updates.pop().unwrap()["scores"], result["scores"]);
    let told = updates.iter().find(|update| languages(update).len() == 2).unwrap();
    assert!(
        told["scores"][0]["language"] == "qaa" && told["scores"][1]["probability_now"].as_f64().unwrap() > 0.5,
        "{told}"
    );
}

#[test]
fn route_stops_at_its_decision_though_the_audio_goes_on() {
    let scratch = Scratch::default();
    let model = &invented_model(&scratch);
    let server = Server::start(&["--model", model]);
    for via in [&[][..], &["--server", &server.address]] {
        let mut child = command(&["identify", "--json", "--model", model, "--mode", "route", "-"]);
        let mut child = child.args(via).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut still_open = child.stdin.take().unwrap();
        let _ = still_open.write_all(&wav(&[&transferred_call(1)]));
        let result: Value = serde_json::from_slice(&child.wait_with_output().unwrap().stdout).unwrap();
        assert!(result["language"] == "qaa" && result["audio_seconds"].as_f64().unwrap() < 20.0, "{result}");
    }
}

#[test]
fn route_skips_gives_up_and_keeps_channels_in_order() {
    let scratch = Scratch::default();
    let model = &invented_model(&scratch);
    let route = |options: &[&str], call: &[u8]| {
        identify_bytes(&[&["--model", model, "--mode", "route"], options].concat(), call)
    };
    let call = wav(&[&transferred_call(30)]);
    let skipped = route(&["--skip-seconds", "27"], &call).json();
    assert_eq!(skipped["language"], "qab");
    assert_near(&skipped["segments"][0]["start_seconds"], 32.0, 0.3);
    assert_eq!(route(&["--skip-seconds", "999"], &call).json()["outcome"], "no_speech");

    for (options, seconds) in [(&[][..], 15.0), (&["--give-up-seconds", "4"], 4.0)] {
        let result = route(&[&["--threshold", "0.999999999999999"], options].concat(), &call).json();
        assert_eq!(json!([result["outcome"], result["speech_seconds"]]), json!(["undecided", seconds]));
    }
    let lines = route(&[], &wav(&[&transferred_call(1), &invented_speech(2, 1, 20)])).succeeds().json_lines();
    assert_eq!(
        json!(Vec::from_iter(lines.iter().map(|line| [&line["channel"], &line["language"]]))),
        json!([[0, "qaa"], [1, "qab"]])
    );
}

#[test]
fn sample_weighs_each_language_by_its_speech_and_not_by_its_pauses() {
    let scratch = Scratch::default();
    let model = &invented_model(&scratch);
    let (halting, fluent) =
        ([invented_speech(1, 1, 5), vec![0; 200_000]].concat().repeat(40), invented_speech(2, 1, 520));
    for call in [[&halting[..], &fluent].concat(), [&fluent[..], &halting].concat()] {
        let result = identify_bytes(&["--model", model, "--mode", "sample"], &wav(&[&call])).json();
        assert_eq!(result["language"], "qab", "{result}");
    }
}

#[test]
fn sample_spreads_its_windows_over_the_speech() {
    let scratch = Scratch::default();
    let model = &invented_model(&scratch);
    let server = Server::start(&["--model", model]);
    let call = wav(&[&transferred_call(400)]);
    let result = identify_bytes(&["--model", model, "--mode", "sample"], &call).json();
    assert_eq!(json!([result["language"], result["speech_seconds"]]), json!(["qab", 12.0]));
    let starts = Vec::from_iter((0..3).map(|at| result["segments"][at]["start_seconds"].as_f64().unwrap()));
    assert!(starts[0] < 150.0 && starts[2] > 280.0, "{starts:?}");
    assert_eq!(
        identify_bytes(&["--model", model, "--mode", "sample", "--server", &server.address], &call).json(),
        result
    );
}

#[test]
fn a_call_is_drawn_in_the_terminal_and_plotted() {
    let scratch = Scratch::default();
    let model = &invented_model(&scratch);
    let (call, plot) = (scratch.write("<b>&.wav", wav(&[&transferred_call(28)])), scratch.path("plot.svg"));
    let drawn = cli(&["identify", "--model", model, "--timeline", "--plot", &plot, &call]).succeeds().stdout;
    let [_, bar, first, second] = &Vec::from_iter(drawn.lines())[..] else { panic!("{drawn}") };
    assert!(
        bar.contains("····█") && bar.ends_with("▒ 1:00.0") && first.ends_with("qaa") && second.ends_with("qab"),
        "{drawn}"
    );
    let svg = std::fs::read_to_string(plot).unwrap();
    assert!(svg.contains("&lt;b&gt;&amp;.wav") && svg.contains("\nqaa\n") && svg.contains("\nqab\n"), "{svg}");
}

fn fleurs_folder(language: &str) -> String {
    speech_set("fleurs").replace("fleurs.csv", &format!("audio/fleurs/{language}"))
}

fn spoken(language: &str, seconds: usize) -> Vec<i16> {
    let mut samples = Vec::new();
    for path in dialtongue_core::corpus::audio_files(fleurs_folder(language).as_ref()) {
        samples.extend(decoded(path.unwrap()).iter().map(|sample| (sample * 32_767.0) as i16));
    }
    samples[..seconds * 8_000].to_vec()
}

#[test]
#[ignore = "needs the Whisper weights and the speech sets"]
fn route_wants_more_than_the_threshold_only_before_four_seconds() {
    let folders = ["cs", "fi", "hu", "nl", "pl", "ro", "sv"].map(fleurs_folder);
    let options = ["identify", "--json", "--model", "fast", "--mode", "route", "--languages", "cs,fi,hu,nl,pl,ro,sv"];
    let results = cli(&[&options[..], &folders.each_ref().map(String::as_str)].concat()).succeeds().json_lines();
    let least_sure = |seconds: &[f64]| {
        let stopped = results.iter().filter(|result| seconds.iter().any(|&look| result["speech_seconds"] == look));
        stopped.map(|result| result["scores"][0]["probability"].as_f64().unwrap()).reduce(f64::min).unwrap()
    };
    assert!(least_sure(&[1.0, 2.0, 3.0]) >= 0.973);
    assert!((0.92..0.973).contains(&least_sure(&[4.0])), "{}", least_sure(&[4.0]));
}

#[test]
#[ignore = "needs the Whisper weights and the speech sets"]
fn route_does_not_settle_on_english_by_its_favour_alone() {
    // With the favour, base is over 99% sure that these are English.
    for (language, clip) in [("de", "de_23773215"), ("nl", "nl_24074695")] {
        let path = speech_set("cv-dev").replace("cv-dev.csv", &format!("audio/cv/{language}/{clip}.ogg"));
        let options = ["identify", "--json", "--model", "auto", "--mode", "route", "--languages"];
        let result = cli(&[&options[..], &[&format!("en,{language}"), &path]].concat()).succeeds().json();
        assert_ne!(result["language"], "en", "{result}");
    }
}

#[test]
#[ignore = "needs the Whisper weights and the speech sets"]
fn sample_does_not_blend_two_languages_into_a_third() {
    let call = wav(&[&[spoken("es", 20), spoken("fr", 20), spoken("es", 20)].concat()]);
    let sample =
        |more: &[&str]| identify_bytes(&[&["--model", "fast", "--mode", "sample"], more].concat(), &call).json();
    let result = sample(&["--languages", "en,es,de,fr"]);
    assert!(result["language"] == "es" && result["unknown_probability"].as_f64().unwrap() < 0.1, "{result}");
    assert_eq!(sample(&[])["scores"][0]["language"], "es");
}

#[test]
#[ignore = "needs the Whisper weights and the speech sets"]
fn the_networks_place_a_switch_and_spend_little_while_nothing_changes() {
    let call = wav(&[&[spoken("de", 15), ringback(6), spoken("fr", 45)].concat()]);
    let result = identify_bytes(&["--model", "auto", "--raw-scores"], &call).json();
    assert_eq!(json!([result["language"], languages(&result)]), json!(["fr", ["de", "fr"]]));
    assert_near(&result["segments"][0]["end_seconds"], 15.0, 0.7);
    assert_near(&result["segments"][1]["start_seconds"], 21.0, 0.7);
    assert!(result["scores"][0]["raw"][1]["count"].as_u64().unwrap() <= 4, "{result}");
}
