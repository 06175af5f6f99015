//! What the caller's knowledge does to an answer.

use dialtongue_tests::*;
use serde_json::{Value, json};

fn score<'a>(result: &'a Value, language: &str) -> &'a Value {
    result["scores"].as_array().unwrap().iter().find(|score| score["language"] == language).unwrap()
}

#[test]
fn priors_and_the_threshold_move_the_answer_and_leave_the_likelihoods_alone() {
    let (server, call) = (Server::start(&[]), wav(&[&samples_of("es-1.wav")[..16_000]]));
    for via in [&[][..], &["--server", &server.address]] {
        let identify = |options: &[&str]| identify_bytes(&[options, via].concat(), &call).json();
        let plain = identify(&[]);
        let chance = score(&plain, "es")["probability"].as_f64().unwrap();
        for priors in ["en=0.8", "en=4,es=1"] {
            let leaning = identify(&["--priors", priors]);
            assert_near(&score(&leaning, "es")["probability"], chance / (chance + 4.0 * (1.0 - chance)), 1e-9);
            assert_near(&score(&leaning, "es")["log_likelihood"], chance.ln(), 1e-9);
        }
        for (threshold, outcome) in [(chance - 1e-6, "identified"), (chance + 1e-6, "undecided")] {
            assert_eq!(identify(&["--threshold", &threshold.to_string()])["outcome"], outcome);
        }
    }
}

#[test]
#[ignore = "needs the Whisper weights"]
fn a_group_counts_as_one_answer_named_after_its_first_language() {
    let server = Server::start(&["--model", "fast"]);
    let call = wav(&[&samples_of("es-1.wav")[..24_000]]);
    for via in [&[][..], &["--server", &server.address]] {
        let identify = |options: &[&str]| identify_bytes(&[&["--model", "fast"], options, via].concat(), &call).json();
        let apart = identify(&["--languages", "en,es,gl,ca"]);
        let grouped = identify(&["--languages", "en,es", "--groups", "gl+es+ca,hi+ur"]);
        assert_eq!(grouped["scores"].as_array().unwrap().len(), 2);
        assert_eq!(score(&grouped, "gl")["includes"], json!(["es", "ca"]));
        let total =
            ["es", "gl", "ca"].iter().map(|member| score(&apart, member)["probability"].as_f64().unwrap()).sum();
        assert_near(&score(&grouped, "gl")["probability"], total, 1e-9);
    }
}

#[test]
#[ignore = "needs the Whisper weights and the speech sets"]
fn another_language_is_unknown_and_an_accent_is_not() {
    let outcomes = |mode: &str, folder: &str| {
        let folder = speech_set("fleurs").replace("fleurs.csv", folder);
        let lines = cli(&["identify", "--json", "--model", "auto", "--languages", "en,es", "--mode", mode, &folder])
            .json_lines();
        move |outcome: &str| lines.iter().filter(|line| line["outcome"] == outcome).count() as f64 / lines.len() as f64
    };
    for mode in ["track", "route", "sample"] {
        assert!(outcomes(mode, "audio/fleurs/de")("unknown_language") > 0.7, "{mode}");
    }
    let accents = outcomes("route", "audio/accents");
    assert!(accents("identified") >= 0.9 && accents("unknown_language") == 0.0);
}
