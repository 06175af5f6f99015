//! `dialtongue units`.

use std::fmt::Write;

use dialtongue_tests::*;

use crate::training::{contents, train};

/// Each label's start and end in seconds, and its name.
fn parse(text: &str, separator: char, steps_per_second: f64) -> Vec<(f64, f64, String)> {
    let label = |line: &str| {
        let [start, end, name] = Vec::from_iter(line.split(separator))[..] else { panic!("{line:?}") };
        let [start, end] = [start, end].map(|time| time.parse::<f64>().unwrap() / steps_per_second);
        (start, end, name.to_owned())
    };
    text.lines().map(label).collect()
}

pub fn labels(options: &[&str], samples: &[i16]) -> Vec<(f64, f64, String)> {
    parse(&run(command(&["units", "-"]).args(options), &wav(&[samples])).succeeds().stdout, ' ', 1e7)
}

#[test]
fn labels_are_in_order_and_only_where_the_speech_is() {
    let speech = samples_of("en-1.wav");
    let (call, length) = ([&ringback(6), &speech[..], &[0; 160_000], &speech].concat(), speech.len() as f64 / 8_000.0);
    for (kind, letter) in [("alisp", 'u'), ("gaussian", 't')] {
        let labels = labels(&["--kind", kind], &call);
        assert!(labels.iter().all(|(start, end, name)| start < end && name.starts_with(letter)));
        assert!(labels.windows(2).all(|pair| pair[0].1 <= pair[1].0));
        let seconds_from = |first: f64| {
            let within = labels.iter().filter(|(start, end, _)| *start > first - 0.5 && *end < first + length + 0.5);
            within.map(|(start, end, _)| end - start).sum::<f64>()
        };
        let (first, second) = (seconds_from(6.0), seconds_from(26.0 + length));
        assert!(first > 0.7 * length && second > 0.7 * length, "{kind}: {first} and {second} of {length}");
        assert!((labels.iter().map(|(start, end, _)| end - start).sum::<f64>() - first - second).abs() < 1e-6);
        assert!((0.03..0.15).contains(&((first + second) / labels.len() as f64)), "{kind}: {} labels", labels.len());
    }
}

#[test]
fn both_forms_are_written_and_agree() {
    let scratch = Scratch::default();
    let (out, broken) = (scratch.path("labels"), scratch.write("broken.wav", "no audio"));
    cli(&["units", "--out", &out, &broken, &sample("es-1.wav")]).exits(1, "broken.wav: ");
    let files = contents(&out);
    assert_eq!(Vec::from_iter(files.keys()), ["synthetic-es-1.alisp.lab", "synthetic-es-1.alisp.txt"]);
    let [lab, audacity] =
        ["lab", "txt"].map(|form| str::from_utf8(&files[&format!("synthetic-es-1.alisp.{form}")]).unwrap());
    assert_eq!(parse(lab, ' ', 1e7), parse(audacity, '\t', 1.0));
    assert_eq!(cli(&["units", "--format", "audacity", &sample("es-1.wav")]).succeeds().stdout, audacity);

    cli(&["units", &sample("es-1.wav"), &sample("en-1.wav")]).exits(2, "pass --out");
    cli(&["units", "--out", &out, &broken, &scratch.write("other/broken.wav", "")]).exits(2, "would have one name");
    let stereo = scratch.write("stereo.wav", wav(&[&[0], &samples_of("es-1.wav")]));
    cli(&["units", &stereo]).exits(1, "has 2 channels");
    assert_eq!(cli(&["units", "--channel", "1", &stereo]).succeeds().stdout, lab);
}

#[test]
fn units_per_gender_are_chosen_by_the_voice() {
    let (scratch, mut manifest) = (Scratch::default(), String::from("path,language,speaker,Gender\n"));
    for take in 0..8 {
        for (voice, gender) in [(0, "M"), (1, "male"), (12, "Female"), (13, "f")] {
            let path = scratch.write(&format!("{voice}-{take}.wav"), wav(&[&invented_voice(voice, take, 5)]));
            writeln!(manifest, "{path},{},{voice}-{take},{gender}", ["qaa", "qab"][voice as usize % 2]).unwrap();
        }
    }
    let (data, model) = (scratch.write("data.csv", manifest), scratch.path("model"));
    train(&model, &data, &["--scorers", "acoustic"]).succeeds();
    cli(&["units", "--model", &model, &sample("en-1.wav")]).exits(2, "no ALISP units");

    train(&model, &data, &["--scorers", "salient", "--units", "per-gender"]).succeeds();
    for (voice, letter) in [(0, 'm'), (13, 'f')] {
        let labels = labels(&["--model", &model], &invented_voice(voice, 50, 6));
        let own = labels.iter().filter(|(.., name)| name.starts_with(letter)).count();
        assert!(own as f64 > 0.9 * labels.len() as f64, "{own} of {labels:?}");
    }
}
