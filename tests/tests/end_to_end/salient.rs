//! `dialtongue salient`, and the rule of the longest match.

use dialtongue_tests::*;
use serde_json::Value;

use crate::training::train;
use crate::units::labels;

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

#[test]
fn listed_sequences_are_found_in_their_language_where_the_units_are() {
    let scratch = Scratch::default();
    let model = scratch.path("model");
    train(&model, &invented_corpus(&scratch, "train", 0..18), &["--scorers", "salient", "--units", "shared"])
        .succeeds();
    let listed = cli(&["salient", "--json", "--model", &model, "--top", "3"]).succeeds().json_lines();
    assert_eq!(Vec::from_iter(listed.iter().map(|line| &line["language"])), ["qaa", "qaa", "qaa", "qab", "qab", "qab"]);
    let all = cli(&["salient", "--json", "--model", &model, "--top", "99999"]).succeeds().json_lines();
    assert!(all.iter().any(|line| text(&line["sequence"]).split('-').count() > 4));

    let speech = [ringback(6), invented_speech(2, 100, 10)].concat();
    let found = cli(&["salient", "--json", "--model", &model, &scratch.write("call.wav", wav(&[&speech]))])
        .succeeds()
        .json_lines();
    let own = found.iter().filter(|line| line["language"] == "qab").count();
    assert!(own > 5 && own > 3 * (found.len() - own), "{found:?}");
    let labels = labels(&["--model", &model], &speech);
    for line in found {
        let [first, last] = ["start_seconds", "end_seconds"].map(|name| line[name].as_f64().unwrap());
        let within = labels.iter().filter(|(start, end, _)| *start > first - 1e-3 && *end < last + 1e-3);
        let [mut names, mut wanted] =
            [Vec::from_iter(within.map(|(.., name)| name.as_str())), text(&line["sequence"]).split('-').collect()];
        // A pause cuts a unit's label in two.
        names.dedup();
        wanted.dedup();
        assert_eq!(names, wanted);
    }
    train(&model, &scratch.path("train.csv"), &["--scorers", "salient"]).succeeds();
    let found = cli(&["salient", "--json", "--top", "99", "--model", &model, &scratch.path("call.wav")]).json_lines();
    assert!(["u", "v", "w", "x"].iter().all(|set| found.iter().any(|line| text(&line["sequence"]).starts_with(set))));
    assert!(found.iter().map(|line| line["start_seconds"].as_f64()).is_sorted());
    cli(&["salient", "--model", "classic"]).exits(2, "no salient scorer");
}

#[test]
fn the_longest_match_wins_and_no_match_is_undecided() {
    let scratch = Scratch::default();
    let (data, model) = (invented_corpus(&scratch, "train", 0..18), scratch.path("model"));
    train(&model, &data, &["--scorers", "salient", "--salient-rule", "longest"]).succeeds();
    let (mut unanswered, mut answered) = (0, 0);
    for take in 0..30 {
        let call =
            scratch.write("call.wav", wav(&[&invented_voice(take % 3 * 6, take, 1)[..3_000 + 150 * take as usize]]));
        let result = cli(&["identify", "--json", "--threshold", "0.5001", "--model", &model, &call]).json();
        let found = cli(&["salient", "--json", "--top", "99999", "--model", &model, &call]).succeeds().json_lines();
        let [one, other] = ["qaa", "qab"].map(|language| {
            let own = found.iter().filter(|line| line["language"] == language);
            let lengths = Vec::from_iter(own.map(|line| text(&line["sequence"]).split('-').count()));
            [4, 3, 2, 1].map(|length| lengths.iter().filter(|&&own| own == length).count())
        });
        if one != other {
            answered += 1;
            assert_eq!(result["language"], if one > other { "qaa" } else { "qab" }, "{one:?} {other:?} {result}");
        } else if result["outcome"] != "no_speech" {
            unanswered += 1;
            assert!(result["outcome"] == "undecided" && result["scores"][0]["probability"] == 0.5, "{result}");
        }
    }
    assert!(answered > 0 && unanswered > 0, "{answered} and {unanswered}");
}
