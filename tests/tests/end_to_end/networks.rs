//! `auto` and `fast`. Their weights come from the hub if they are not in the cache.

use dialtongue_core::{Call, CallOptions, Decoder, Event, Mode, Step};
use dialtongue_tests::*;
use serde_json::{Value, json};

fn windows_by_network(result: &Value) -> Vec<u64> {
    result["scores"][0]["raw"].as_array().unwrap().iter().map(|raw| raw["count"].as_u64().unwrap()).collect()
}

#[test]
#[ignore = "needs the Whisper weights"]
fn the_default_model_tells_the_samples_apart_among_100_languages() {
    let mut identify = command(&["identify", "--json", &format!("{}/samples", repository().display())]);
    let lines = run(identify.env_remove("DIALTONGUE_MODEL"), &[]).succeeds().json_lines();
    assert_eq!(Vec::from_iter(lines.iter().map(|line| &line["scores"][0]["language"])), ["en", "en", "es", "es"]);
    assert_eq!(lines[0]["scores"].as_array().unwrap().len(), 100);
}

#[test]
#[ignore = "needs the Whisper weights"]
fn a_stream_is_updated_on_schedule_and_ends_as_the_file_does() {
    let (scratch, server) = (Scratch::default(), Server::start(&["--model", "auto"]));
    let call = scratch.write("call.wav", wav(&[&samples_of("en-1.wav").repeat(3)]));
    let identify = |options: &[&str]| {
        cli(&[&["identify", "--json", "--raw-scores", "--model", "auto", "--threshold", "0.9", &call], options]
            .concat())
    };
    let mut updates = identify(&["--updates", "--server", &server.address]).succeeds().json_lines();
    let mut last = updates.pop().unwrap();
    assert_eq!(
        Vec::from_iter(updates.iter().map(|update| &update["speech_seconds"])),
        [1.0, 2.0, 3.0, 4.0, 6.0, 8.0, 10.0, 12.0, 14.0, 16.0, 18.0]
    );
    assert!(updates[..2].iter().all(|update| windows_by_network(update) == [1, 0]));
    assert_eq!(windows_by_network(&last)[0], 7);

    last.as_object_mut().unwrap().retain(|key, _| key != "path" && key != "is_final");
    assert_eq!(identify(&[]).json(), last);
}

#[test]
#[ignore = "needs the Whisper weights"]
fn a_lone_file_on_several_threads_gets_the_result_of_one_thread() {
    let [one, three] = ["1", "3"].map(|threads| {
        let mut identify = command(&["identify", "--json", "--raw-scores", "--model", "auto", &sample("es-1.wav")]);
        run(identify.env("RAYON_NUM_THREADS", threads), &[]).json()
    });
    assert_eq!(one, three);
}

#[test]
#[ignore = "needs the Whisper weights"]
fn a_model_of_format_1_gives_the_result_that_it_always_did() {
    let folder = format!("{}/tests/stored/cascade-1", repository().display());
    let result = cli(&["identify", "--json", "--model", &folder, "--languages", "es,it", &sample("es-1.wav")]).json();
    assert_near(&result["scores"][1]["log_likelihood"], -3.24, 0.15);
}

#[test]
#[ignore = "needs the Whisper weights"]
fn level_does_not_matter_and_silence_is_not_scored() {
    let scratch = Scratch::default();
    let loud = samples_of("en-1.wav");
    let quiet: Vec<i16> = loud.iter().map(|sample| sample / 8).collect();
    let call = scratch.write("call.wav", wav(&[&loud, &quiet, &[0]]));
    let lines =
        cli(&["identify", "--json", "--model", "fast", "--languages", "en,de,es", &call]).succeeds().json_lines();
    assert_eq!(
        json!([lines[0]["language"], lines[1]["language"], lines[2]["outcome"]]),
        json!(["en", "en", "no_speech"])
    );
}

#[test]
#[ignore = "needs the Whisper weights and the speech sets"]
fn the_larger_network_is_asked_only_when_the_smaller_is_unsure() {
    let folder = speech_set("fleurs").replace("fleurs.csv", "audio/fleurs");
    let folders = ["de", "ca", "ko", "pl"].map(|language| format!("{folder}/{language}"));
    let [auto, fast] = ["auto", "fast"].map(|model| {
        let options =
            ["identify", "--json", "--raw-scores", "--max-seconds", "3", "--threshold", "0.92", "--model", model];
        cli(&[&options[..], &folders.each_ref().map(String::as_str)].concat()).succeeds().json_lines()
    });
    let mut kinds = std::collections::BTreeSet::new();
    for (auto, fast) in auto.iter().zip(&fast) {
        let is_asked = windows_by_network(auto) == [1, 1];
        assert_eq!(is_asked, fast["outcome"] != "identified");
        assert_eq!(is_asked, auto["scores"][0]["log_likelihood"] != fast["scores"][0]["log_likelihood"]);
        kinds.insert(is_asked);
    }
    assert_eq!(kinds.len(), 2);
}

#[test]
#[ignore = "needs the Whisper weights and the speech sets"]
fn accents_untrained_languages_and_cantonese_are_recognised() {
    for (set, languages, least) in [
        ("accents", crate::real_speech::COMMON_28, 0.9),
        ("fleurs", "ko,he,uk,bg,de,fr,es,ru", 0.85),
        ("cv-dev", "yue,zh", 0.85),
    ] {
        let evaluation =
            cli(&["eval", "--json", "--model", "auto", "--seconds", "3", "--languages", languages, &speech_set(set)])
                .json();
        assert!(evaluation["results"][0]["accuracy"].as_f64().unwrap() >= least, "{set}: {evaluation}");
    }
}

#[test]
#[ignore = "needs the Whisper weights and the speech sets"]
fn heads_are_fitted_and_a_second_fit_reuses_the_states() {
    let scratch = Scratch::default();
    let (manifest, folder) =
        (std::fs::read_to_string(speech_set("cv-train")).unwrap(), speech_set("cv-train").replace("cv-train.csv", ""));
    let rows =
        [",yue,", ",zh,", ",de,"].iter().flat_map(|tag| manifest.lines().filter(move |row| row.contains(tag)).take(20));
    let data = scratch.write(
        "few.csv",
        String::from("path,language,speaker\n") + &String::from_iter(rows.map(|row| format!("{folder}{row}\n"))),
    );
    let (model, states) = (scratch.path("model"), scratch.path("states"));
    let [first, second] = [(); 2].map(|()| {
        cli(&[
            "models",
            "fit",
            "--out",
            &model,
            "--states",
            &states,
            "--not-speech",
            &speech_set("nonspeech-fit"),
            &data,
        ])
        .succeeds();
        [&model, &states].map(|folder| crate::training::contents(folder))
    });
    assert!(first == second);
    let evaluation =
        cli(&["eval", "--json", "--model", &model, "--seconds", "3", "--languages", "yue,zh", &speech_set("cv-dev")])
            .json();
    assert!(
        evaluation["results"][0]["languages"]
            .as_array()
            .unwrap()
            .iter()
            .all(|own| own["accuracy"].as_f64().unwrap() > 0.6),
        "{evaluation}"
    );
}

#[test]
#[ignore = "needs the Whisper weights"]
fn a_call_in_a_hurry_skips_stale_windows_and_says_so() {
    let (model, bytes) = (dialtongue_hub::load("fast".as_ref()).unwrap(), wav(&[&samples_of("en-1.wav").repeat(3)]));
    for mode in [Mode::Route, Mode::Track] {
        let [calm, hurried] = [false, true].map(|is_in_a_hurry| {
            let mut options = CallOptions::default();
            (options.session.mode, options.session.threshold, options.session.raw_scores) =
                (mode, Some(1.0 - 1e-9), true);
            let mut call = Call::new(model.clone(), Decoder::from_bytes(bytes.clone(), None), &options).unwrap();
            call.hurry(is_in_a_hurry);
            let mut reports = Vec::new();
            while let Step::Ready(event) = call.next_event().unwrap() {
                if let Event::Update(report) | Event::Final(report) = event {
                    reports.push(report);
                }
            }
            (reports.len(), reports.pop().unwrap())
        });
        assert!(hurried.0 < calm.0 && hurried.1.hurried && !calm.1.hurried, "{mode}: {} {}", hurried.0, calm.0);
        assert_eq!(hurried.1.scores[0].language.as_str(), "en");
    }
}
