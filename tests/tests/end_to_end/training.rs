//! `dialtongue train`, `eval` and `cross-validate`, on invented languages.

use std::collections::BTreeMap;

use dialtongue_tests::*;
use serde_json::json;

pub const SMALL: [&str; 4] = ["--slicer-size", "32", "--tokenizer-size", "12"];

pub fn train(out: &str, data: &str, options: &[&str]) -> Ran {
    cli(&[&["train", "--out", out, data], &SMALL[..], options].concat())
}

pub fn contents(folder: &str) -> BTreeMap<String, Vec<u8>> {
    let entries = std::fs::read_dir(folder).unwrap().map(Result::unwrap);
    entries.map(|entry| (entry.file_name().display().to_string(), std::fs::read(entry.path()).unwrap())).collect()
}

#[test]
fn each_segmenter_and_scorer_learns_languages_that_hold_for_new_speakers() {
    let scratch = Scratch::default();
    let (data, test) = (invented_corpus(&scratch, "train", 0..18), invented_corpus(&scratch, "test", 100..118));
    let model = scratch.path("model");
    for options in [
        &["--scorers", "phonotactic", "--segmenter", "gaussian"][..],
        &["--scorers", "phonotactic", "--segmenter", "euclidean"],
        &["--scorers", "phonotactic", "--segmenter", "frame"],
        &["--scorers", "acoustic"],
        &["--scorers", "salient"],
        &["--scorers", "salient", "--salient-rule", "longest"],
        &[],
    ] {
        train(&model, &data, options).succeeds();
        let results = &cli(&["eval", "--json", "--model", &model, "--seconds", "4,10", &test]).json()["results"];
        assert_eq!(json!([results[0]["trials"], results[1]["trials"]]), json!([18, 9]));
        assert!(results[0]["accuracy"].as_f64().unwrap() > 0.85, "{options:?}: {results}");
    }
}

#[test]
fn parallel_tokenizers_are_each_scored_and_fused() {
    let scratch = Scratch::default();
    let (data, model) = (invented_corpus(&scratch, "train", 0..18), scratch.path("model"));
    let printed = train(&model, &data, &["--scorers", "phonotactic", "--tokenizer-size", "12,40"]).succeeds().stdout;
    assert!(printed.contains("% right on up to 4 s") && printed.contains("phonotactic-3 "), "{printed}");
    let result = identify_bytes(&["--raw-scores", "--model", &model], &wav(&[&invented_speech(2, 100, 8)])).json();
    let raw = result["scores"][0]["raw"].as_array().unwrap();
    assert_eq!(Vec::from_iter(raw.iter().map(|raw| &raw["scorer"])), ["phonotactic", "phonotactic-2", "phonotactic-3"]);
    assert!(result["language"] == "qab" && raw[0]["value"] != raw[1]["value"], "{result}");
}

#[test]
fn options_that_do_not_go_together_are_refused_before_any_work() {
    let scratch = Scratch::default();
    let data = scratch.write("data.csv", "path,language\na.wav,en\nb.wav,es\n");
    for (options, status, message) in [
        (&["--features", "encoder", "--scorers", "salient"][..], 2, "need mfcc features"),
        (&["--salient-rule", "longest", "--salient-length", "5"], 2, "outside 1 to 4"),
        (&["--n-best", "0"], 2, "outside 1 to 32"),
        (&["--units", "per-gender"], 1, "a gender column"),
        (&["--from", "auto"], 2, "cannot be used with"),
    ] {
        train(&scratch.path("model"), &data, options).exits(status, message);
    }
    cli(&["train", "--from", "classic", "--out", &scratch.path("model"), &data]).exits(2, "cannot be taught");
}

#[test]
fn a_trained_model_is_served_and_streamed_to() {
    let scratch = Scratch::default();
    invented_corpus(&scratch, "train", 0..18);
    train(&scratch.path("mine"), &scratch.path("train"), &[]).exits(0, "no speakers are named");
    let server = Server::start(&["--model", &scratch.path("mine")]);
    let call = scratch.write("call.wav", wav(&[&invented_speech(2, 100, 8)]));
    assert_eq!(
        cli(&["identify", "--json", "--server", &server.address, "--model", "mine", &call]).json()["language"],
        "qab"
    );
}

#[test]
fn a_seed_gives_the_same_bytes_at_any_thread_count() {
    let scratch = Scratch::default();
    let (data, model) = (invented_corpus(&scratch, "train", 0..30), scratch.path("model"));
    let trained = |threads, seed| {
        run(
            command(&["train", "--out", &model, "--seed", seed, "--scorers", "phonotactic,acoustic,salient", &data])
                .args(SMALL)
                .env("RAYON_NUM_THREADS", threads),
            &[],
        )
        .succeeds();
        contents(&model)
    };
    assert!(trained("1", "7") == trained("5", "7"));
    assert!(trained("2", "7") != trained("2", "8"));
}

#[test]
fn unusable_files_are_listed_and_the_rest_are_learned() {
    let scratch = Scratch::default();
    invented_corpus(&scratch, "train", 0..9);
    scratch.write("train/qaa/broken.wav", "not audio at all");
    scratch.write("train/qab/quiet.wav", wav(&[&[0; 16_000]]));
    let ran = train(&scratch.path("model"), &scratch.path("train"), &[]).exits(1, "broken.wav: this is text");
    ran.exits(1, "quiet.wav: too little speech").exits(1, "qab has only 3 speakers");
    cli(&["eval", "--model", &scratch.path("model"), &scratch.path("train")]).exits(1, "skipped");

    scratch.write("train/qac/broken.wav", "");
    let ran = train(&scratch.path("other"), &scratch.path("train"), &[]);
    ran.exits(1, "qac has 0.0 s of usable speech").exits(1, "qac/broken.wav: there is no audio");
    train(&scratch.path("other"), &scratch.path("train"), &["--languages", "qaa"]).exits(1, "two or more languages");
}

#[test]
fn an_evaluation_with_too_little_audio_for_any_trial_says_so() {
    let scratch = Scratch::default();
    let (model, test) = (invented_model(&scratch), invented_corpus(&scratch, "test", 0..3));
    cli(&["eval", "--model", &model, "--seconds", "100", &test]).exits(1, "pass a shorter one in --seconds");
}

#[test]
fn one_long_recording_for_each_language_is_enough_with_a_warning() {
    let scratch = Scratch::default();
    scratch.write("data/qaa/all.wav", wav(&[&invented_speech(1, 1, 400)]));
    scratch.write("data/qab/all.wav", wav(&[&invented_speech(2, 1, 20)]));
    train(&scratch.path("model"), &scratch.path("data"), &[]).exits(0, "qab has no speaker to hold out");
    let call = scratch.write("call.wav", wav(&[&invented_speech(2, 1, 40)[160_000..]]));
    let result = cli(&["identify", "--json", "--model", &scratch.path("model"), &call]).json();
    assert_eq!(result["scores"][0]["language"], "qab");
}

#[test]
fn only_a_model_is_ever_replaced_and_only_by_a_whole_one() {
    let scratch = Scratch::default();
    let (data, model) = (invented_corpus(&scratch, "train", 0..9), scratch.path("models/mine"));
    train(&model, &data, &[]).succeeds();
    let before = contents(&model);
    train(&model, &scratch.write("bad.csv", "path,language\na.wav,en\nb.wav,es\n"), &[]).exits(1, "usable speech");
    assert!(contents(&model) == before);

    train(&model, &data, &["--scorers", "acoustic"]).succeeds();
    assert_eq!(Vec::from_iter(contents(&model).keys()), ["acoustic.safetensors", "model.toml", "slicer.safetensors"]);
    assert_eq!(std::fs::read_dir(scratch.path("models")).unwrap().count(), 1);

    scratch.write("models/mine/notes.txt", "mine");
    train(&model, &data, &[]).exits(2, "holds \"notes.txt\"");
    assert_eq!(contents(&model)["notes.txt"], b"mine");
}

#[test]
fn cross_validation_tests_every_clip_once_and_is_not_fooled_by_voices() {
    let scratch = Scratch::default();
    let validate =
        |data: &str| cli(&[&["cross-validate", "--json", "--seconds", "3", data], &SMALL[..]].concat()).json();
    let result = &validate(&invented_corpus(&scratch, "real", 0..24))["results"][0];
    assert!(result["trials"] == 24 && result["accuracy"].as_f64().unwrap() > 0.85, "{result}");

    // Both labels are one language, and each speaker repeats a recording that could be memorised.
    let mut manifest = String::from("path,language,speaker\n");
    for speaker in 0..30 {
        let path = scratch.write(&format!("{speaker}.wav"), wav(&[&invented_speech(1, speaker, 3)]));
        manifest += &format!("{path},{},{speaker}\n", ["qaa", "qab"][speaker as usize % 2]).repeat(2);
    }
    let result = &validate(&scratch.write("same.csv", manifest))["results"][0];
    assert!(result["accuracy"].as_f64().unwrap() < 0.75 && result["identified"].as_f64().unwrap() < 0.2, "{result}");
}
