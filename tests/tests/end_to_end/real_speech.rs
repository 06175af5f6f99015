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
fn english_and_spanish_are_told_apart_by_the_papers_method_and_by_fusion() {
    let sets = ["cv-train", "cv-dev"].map(speech_set);
    for (scorers, most) in [("phonotactic", 0.2), ("phonotactic,acoustic", 0.08)] {
        let options = ["cross-validate", "--json", "--languages", "en,es", "--seconds", "30", "--scorers", scorers];
        let evaluation = cli(&[&options[..], &[&sets[0], &sets[1]]].concat()).json();
        assert!(figure(&evaluation, 0, "pooled_eer") <= most, "{scorers}: {evaluation}");
    }
}

/// Rounding differs between instruction sets, so this compares what the models do, not their bytes.
#[test]
#[ignore = "needs the speech sets"]
fn the_embedded_model_is_what_its_command_builds() {
    let scratch = Scratch::default();
    let model = scratch.path("classic");
    cli(&["train", "--out", &model, "--languages", "en,es", &speech_set("cv-train")]).succeeds();
    assert!(crate::training::contents(&model).values().map(Vec::len).sum::<usize>() < 3_000_000);
    let [built, embedded] =
        [&model, "classic"].map(|model| cli(&["eval", "--json", "--model", model, &speech_set("cv-dev")]).json());
    assert!((figure(&built, 0, "cllr") - figure(&embedded, 0, "cllr")).abs() < 0.05, "{built} {embedded}");
    assert!(figure(&embedded, 0, "precision") >= 0.9, "{embedded}");
}
