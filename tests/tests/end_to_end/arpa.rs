//! `dialtongue arpa`.

use std::process::Command;

use dialtongue_tests::*;

/// The phonotactic sum for each language, in the order of their tags.
fn trigram_sums(model: &str, file: &str) -> Vec<f64> {
    let mut scores = cli(&["identify", "--json", "--raw-scores", "--model", model, file]).json()["scores"].take();
    let scores = scores.as_array_mut().unwrap();
    scores.sort_by_key(|score| score["language"].to_string());
    scores.iter().map(|score| score["raw"][0]["value"].as_f64().unwrap()).collect()
}

#[test]
fn exported_models_import_unchanged_and_under_their_file_names() {
    let scratch = Scratch::default();
    cli(&["arpa", "export", "--out", &scratch.path("arpa")]).succeeds();
    let [english, spanish] = ["en", "es"].map(|tag| std::fs::read(scratch.path(&format!("arpa/{tag}.arpa"))).unwrap());
    let (model, swapped) =
        (scratch.path("model"), [scratch.write("en.arpa", spanish), scratch.write("es.arpa", english)]);
    cli(&["arpa", "import", "--out", &model, &swapped[0]]).exits(2, "--calibrate-on");
    cli(&["arpa", "import", "--keep-calibration", "--out", &model, &swapped[0], &swapped[1]]).succeeds();

    let (before, after) = (trigram_sums("classic", &sample("en-1.wav")), trigram_sums(&model, &sample("en-1.wav")));
    assert!((before[0] - before[1]).abs() > 0.1);
    assert!((before[0] - after[1]).abs() < 1e-3 && (before[1] - after[0]).abs() < 1e-3, "{before:?} {after:?}");
}

#[test]
#[ignore = "needs IRSTLM"]
fn irstlm_reads_our_models_and_we_read_its() {
    let scratch = Scratch::default();
    let (data, model, work) = (invented_corpus(&scratch, "train", 0..18), scratch.path("model"), scratch.path("work"));
    let irstlm = |arguments: &[&str]| run(Command::new("irstlm").args(arguments).current_dir(&work), &[]).succeeds();
    crate::training::train(&model, &data, &["--scorers", "phonotactic"]).succeeds();

    let one = invented_corpus(&scratch, "one", 300..301);
    cli(&["arpa", "export", "--model", &model, "--out", &work]).succeeds();
    cli(&["arpa", "tokens", "--model", &model, "--out", &work, &one]).succeeds();
    let report = irstlm(&["compile-lm", "qaa.arpa", "--eval=qaa.txt"]).stdout;
    let figure = |name: &str| -> f64 { report.split(name).nth(1).unwrap().split(' ').next().unwrap().parse().unwrap() };
    let ours = (-trigram_sums(&model, &scratch.path("one/qaa/300.wav"))[0] / figure("Nw=")).exp();
    assert!((figure(" PP=") - ours).abs() < 0.01, "{report} against {ours}");

    cli(&["arpa", "tokens", "--model", &model, "--out", &work, &data]).succeeds();
    let files = ["qaa", "qab"].map(|tag| {
        irstlm(&["tlm", &format!("-tr={tag}.txt"), "-n=3", "-lm=wb", &format!("-o={tag}.arpa")]);
        format!("{work}/{tag}.arpa")
    });
    let (held_out, imported) = (invented_corpus(&scratch, "held-out", 100..118), scratch.path("imported"));
    cli(&["arpa", "import", "--model", &model, "--out", &imported, "--calibrate-on", &held_out, &files[0], &files[1]])
        .succeeds();
    let result =
        cli(&["eval", "--json", "--model", &imported, "--seconds", "5", &invented_corpus(&scratch, "test", 200..218)])
            .json();
    assert!(result["results"][0]["accuracy"].as_f64().unwrap() > 0.85, "{result}");
}
