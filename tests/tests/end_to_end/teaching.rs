//! `dialtongue train --from`.

use dialtongue_tests::*;
use serde_json::Value;

/// The first clips of some languages in `cv-train`, each under a label of its own.
fn few(scratch: &Scratch, labels: &[(&str, &str)], count: usize) -> String {
    let (manifest, folder) =
        (std::fs::read_to_string(speech_set("cv-train")).unwrap(), speech_set("cv-train").replace("cv-train.csv", ""));
    let mut text = String::from("path,language,speaker\n");
    for (language, label) in labels.iter().map(|(language, label)| (format!(",{language},"), format!(",{label},"))) {
        let rows = manifest.lines().filter(|row| row.contains(&language)).take(count);
        text.extend(rows.map(|row| format!("{folder}{}\n", row.replace(&language, &label))));
    }
    scratch.write("few.csv", text)
}

fn evaluate(model: &str, languages: &str) -> Value {
    let options = ["eval", "--json", "--seconds", "3", "--model", model, "--languages", languages];
    cli(&[&options[..], &[&speech_set("cv-dev")]].concat()).json()["results"][0].take()
}

#[test]
#[ignore = "needs the Whisper weights and the speech sets"]
fn a_new_language_reaches_the_larger_network_and_is_served() {
    let scratch = Scratch::default();
    let model = scratch.path("mine");
    let printed =
        cli(&["train", "--from", "auto", "--out", &model, &few(&scratch, &[("fy", "fy")], 30)]).succeeds().stdout;
    assert!(printed.contains("all 101 languages") && printed.contains("ms of CPU"), "{printed}");

    // Whisper takes Frisian for Dutch.
    let (dev, server) = (speech_set("cv-dev"), Server::start(&["--model", &model]));
    let manifest = std::fs::read_to_string(&dev).unwrap();
    let paths = manifest
        .lines()
        .filter(|row| row.contains(",fy,"))
        .map(|row| dev.replace("cv-dev.csv", row.split(',').next().unwrap()));
    let mut identify = command(&["identify", "--json", "--raw-scores", "--model", "mine", "--languages", "fy,nl,tr"]);
    let lines = run(identify.args(["--server", &server.address]).args(paths), &[]).succeeds().json_lines();
    let share = |test: fn(&Value) -> bool| {
        lines.iter().filter(|line| test(&line["scores"][0])).count() as f64 / lines.len() as f64
    };
    assert!(
        share(|best| best["language"] == "fy") > 0.75 && share(|best| best["raw"][1]["count"] != 0) > 0.9,
        "{lines:?}"
    );
    assert!(evaluate(&model, "fy,nl")["accuracy"].as_f64().unwrap() > 0.8);
}

#[test]
#[ignore = "needs the Whisper weights and the speech sets"]
fn lessons_add_up_and_the_rest_are_not_forgotten() {
    let scratch = Scratch::default();
    let model = scratch.path("mine");
    cli(&["train", "--from", "fast", "--out", &model, &few(&scratch, &[("rw", "rw")], 78)]).succeeds();
    cli(&["train", "--from", &model, "--out", &model, &few(&scratch, &[("ga", "ga"), ("zh", "cmn")], 53)]).succeeds();

    let taught = evaluate(&model, "rw,ga,zh,de");
    assert!(
        taught["languages"].as_array().unwrap().iter().all(|own| own["accuracy"].as_f64().unwrap() > 0.7),
        "{taught}"
    );
    let [before, after] = ["fast", &model].map(|model| evaluate(model, "de,nl,sv,it"));
    assert_eq!(before["confusions"], after["confusions"]);
    let result = cli(&["identify", "--json", "--model", &model, &sample("en-1.wav")]).json();
    assert!(result["scores"][0]["language"] == "en" && result["scores"].as_array().unwrap().len() == 102, "{result}");
}

#[test]
#[ignore = "needs the Whisper weights and the speech sets"]
fn a_later_lesson_neither_harms_an_earlier_one_nor_flatters_its_forecast() {
    let scratch = Scratch::default();
    let model = scratch.path("mine");
    let teach = |from: &str, labels: &[(&str, &str)], count| {
        cli(&["train", "--from", from, "--out", &model, &few(&scratch, labels, count)]).succeeds().stdout
    };
    let figure = |printed: &str, after: &str| -> f64 {
        printed.split_once(after).and_then(|(_, rest)| rest.split('%').next()?.parse().ok()).expect(printed)
    };
    let alone = figure(&teach("fast", &[("rw", "rw")], 40), "Expect ");
    let printed = teach(&model, &[("de", "de-CH"), ("es", "spa")], 20);
    assert!(figure(&printed, "is now right ") > alone - 8.0, "{alone} {printed}");
    assert!(printed.contains("es is adapted") && printed.contains("de-CH is added as a dialect of de"), "{printed}");
    assert!(figure(&teach(&model, &[("rw", "rw")], 12), "Expect ") < alone + 25.0);
}

#[test]
#[ignore = "needs the Whisper weights"]
fn a_dialect_from_one_recording_comes_with_a_warning_and_answers_to_its_language() {
    let scratch = Scratch::default();
    let (model, data) = (scratch.path("mine"), scratch.path("data"));
    scratch.write("data/es-MX/call.wav", wav(&[&invented_speech(2, 1, 2)]));
    cli(&["train", "--from", "fast", "--out", &model, &data]).exits(1, "needs at least 3 s");
    scratch.write("data/es-MX/call.wav", wav(&[&samples_of("es-1.wav").repeat(5)]));
    cli(&["train", "--from", "fast", "--out", &model, &data]).exits(0, "es-MX has no speaker to hold out");
    for (languages, answer) in [("en,es,es-MX", "es-MX"), ("en,es", "es")] {
        let result =
            cli(&["identify", "--json", "--model", &model, "--languages", languages, &sample("es-1.wav")]).json();
        assert_eq!(result["language"], answer, "{result}");
    }
}
