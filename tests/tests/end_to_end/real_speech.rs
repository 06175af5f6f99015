//! Accuracy on people, tested on speakers that were not trained on.

use dialtongue_tests::*;
use serde_json::Value;

pub const COMMON_28: &str = "ar,ca,cs,cy,de,el,en,es,et,fa,fi,fr,hi,hu,id,it,ja,nl,pl,pt,ro,ru,sv,ta,th,tr,vi,zh";

fn figure(evaluation: &Value, length: usize, name: &str) -> f64 {
    evaluation["results"][length][name].as_f64().unwrap()
}

#[test]
#[ignore = "needs the speech sets"]
fn common_28_is_learned_calibrated_and_served() {
    let scratch = Scratch::default();
    let model = scratch.path("common");
    cli(&["train", "--out", &model, "--languages", COMMON_28, &speech_set("cv-train")]).succeeds();
    let evaluation = cli(&["eval", "--json", "--model", &model, "--seconds", "3,30", &speech_set("cv-dev")]).json();
    assert!(figure(&evaluation, 0, "ece") < 0.1 && figure(&evaluation, 1, "pooled_eer") <= 0.13, "{evaluation}");

    let (server, calls) =
        (Server::start(&["--model", &model]), speech_set("calls").replace("calls.csv", "audio/calls"));
    let streamed =
        cli(&["identify", "--json", "--updates", "--server", &server.address, "--model", "common", &calls]).succeeds();
    assert!(streamed.json_lines().len() > 20);
    assert_eq!(streamed, cli(&["identify", "--json", "--updates", "--model", &model, &calls]));
}

#[test]
#[ignore = "needs the speech sets"]
fn english_and_spanish_are_told_apart_by_the_papers_method() {
    let sets = ["cv-train", "cv-dev"].map(speech_set);
    let options = ["cross-validate", "--json", "--languages", "en,es", "--seconds", "30", "--scorers", "phonotactic"];
    let evaluation = cli(&[&options[..], &[&sets[0], &sets[1]]].concat()).json();
    assert!(figure(&evaluation, 0, "pooled_eer") <= 0.2, "{evaluation}");
}

#[test]
#[ignore = "needs the Whisper weights and the speech sets"]
fn tokens_of_the_encoder_tell_languages_apart_in_files_and_streams() {
    let (scratch, dev) = (Scratch::default(), speech_set("cv-dev"));
    let model = scratch.path("encoded");
    let recipe = ["--features", "encoder", "--scorers", "phonotactic", "--languages", "nl,tr"];
    cli(&[&["train", "--out", &model, &speech_set("cv-train")], &recipe[..]].concat()).succeeds();
    let evaluation = cli(&["eval", "--json", "--model", &model, "--seconds", "3", &dev]).json();
    assert!(figure(&evaluation, 0, "accuracy") > 0.85, "{evaluation}");

    let (server, calls) = (Server::start(&["--model", &model]), dev.replace("cv-dev.csv", "audio/calls"));
    let identify =
        |options: &[&str]| cli(&[&["identify", "--json", "--updates", "--model", &model, &calls], options].concat());
    assert_eq!(identify(&["--server", &server.address]).succeeds(), identify(&[]));
    let labels = cli(&["units", "--kind", "gaussian", "--model", &model, &sample("en-1.wav")]).succeeds().stdout;
    assert!(labels.lines().count() > 30, "{labels}");
}

#[test]
#[ignore = "needs the speech sets"]
fn salient_sequences_tell_french_from_german() {
    let scratch = Scratch::default();
    let model = scratch.path("salient");
    cli(&["train", "--out", &model, "--scorers", "salient", "--languages", "fr,de", &speech_set("cv-train")])
        .succeeds();
    let evaluation = cli(&["eval", "--json", "--model", &model, "--seconds", "3", &speech_set("cv-dev")]).json();
    assert!(figure(&evaluation, 0, "accuracy") > 0.65 && figure(&evaluation, 0, "unanswered") <= 0.1, "{evaluation}");
}

#[test]
#[ignore = "needs the speech sets"]
fn people_are_told_from_impostors() {
    let (scratch, [world, enrol, test]) =
        (Scratch::default(), ["speakers-world", "speakers-enrol", "speakers-test"].map(speech_set));
    let model = scratch.path("speakers");
    cli(&["speaker", "train", "--out", &model, "--dev", &enrol, &world]).succeeds();
    let metrics = cli(&["speaker", "eval", "--json", "--model", &model, "--enrol", &enrol, &test]).json();
    assert!(metrics["target_trials"] == 95 && metrics["impostor_trials"] == 95 * 17, "{metrics}");
    for (name, most) in
        [("plain_eer", 0.18), ("normalised_eer", 0.06), ("false_rejections", 0.2), ("false_acceptances", 0.02)]
    {
        assert!(metrics[name].as_f64().unwrap() <= most, "{metrics}");
    }
}

/// Rounding differs between instruction sets, so this compares what the models do, not their bytes.
#[test]
#[ignore = "needs the speech sets"]
fn the_embedded_model_is_what_its_command_builds() {
    let scratch = Scratch::default();
    let model = scratch.path("classic");
    let recipe = ["--languages", "en,es", "--units", "shared", "--seed", "3"];
    cli(&[&["train", "--out", &model, &speech_set("cv-train")], &recipe[..]].concat()).succeeds();
    assert!(crate::training::contents(&model).values().map(Vec::len).sum::<usize>() < 3_000_000);
    let [built, embedded] =
        [&model, "classic"].map(|model| cli(&["eval", "--json", "--model", model, &speech_set("cv-dev")]).json());
    assert!((figure(&built, 0, "cllr") - figure(&embedded, 0, "cllr")).abs() < 0.05, "{built} {embedded}");
    assert!(figure(&embedded, 0, "precision") >= 0.9 && figure(&embedded, 2, "pooled_eer") <= 0.08, "{embedded}");
}
