//! What the held-out speakers say that a new model will do.

use super::LanguageSummary;
use super::calibrate::Played;
use crate::mixtures::Settings;
use crate::score::{Calibration, Evidence, Observation};

/// Streams are judged at the last moment that was observed before this.
const JUDGED_SECONDS: f64 = 4.2;

/// Sets each language's accuracy, and words the rest.
pub fn forecast(
    streams: &[Played],
    calibration: &Calibration,
    settings: &Settings,
    languages: &mut [LanguageSummary],
) -> Vec<String> {
    let is_early = |seen: &&Observation| seen.evidence.seconds() < JUDGED_SECONDS;
    let trials =
        Vec::from_iter(streams.iter().filter_map(|stream| stream.observations.iter().rfind(is_early).cloned()));
    let fused = accuracies(&trials, calibration, languages.len());
    languages.iter_mut().zip(&fused).for_each(|(summary, &accuracy)| summary.accuracy = accuracy);

    let mean_percent = |accuracies: &[f64]| 100.0 * accuracies.iter().sum::<f64>() / accuracies.len() as f64;
    let mut lines =
        vec![format!("Expect {:.1}% right on up to 4 s of a new speaker, on lines like these.", mean_percent(&fused))];
    let is_unanswered = |seen: &Observation| seen.evidence.sums.iter().all(|sums| sums.count == 0);
    if let Some(share @ 0.01..) = crate::eval::share(trials.iter().map(is_unanswered)) {
        lines.push(format!("That counts as wrong the {:.1}% that get no answer.", 100.0 * share));
    }
    if settings.scorers.len() > 1 {
        let alone = |(scorer, name): (usize, String)| {
            let own = |Observation { language, evidence }: &Observation| Observation {
                language: *language,
                evidence: Evidence { sums: vec![evidence.sums[scorer].clone()], frames: evidence.frames },
            };
            let trials = Vec::from_iter(trials.iter().map(own));
            let accuracies = accuracies(&trials, &Calibration::fit(&trials, trials.len()), languages.len());
            let note =
                if calibration.weighs(scorer) { "" } else { " (adds too little to the others, so it gets no weight)" };
            format!("{name} {:.1}%{note}", mean_percent(&accuracies))
        };
        let each = Vec::from_iter(settings.scorer_names().into_iter().enumerate().map(alone));
        lines.push(format!("Each scorer alone: {}.", each.join(", ")));
    }
    let seconds: f64 = streams.iter().filter_map(|stream| Some(stream.observations.last()?.evidence.seconds())).sum();
    let took: f64 = streams.iter().map(|stream| stream.took.as_secs_f64()).sum();
    lines.push(format!(
        "Expect about {:.1} ms of CPU for each second of speech, on this machine.",
        1e3 * took / seconds
    ));
    lines
}

fn accuracies(trials: &[Observation], calibration: &Calibration, languages: usize) -> Vec<f64> {
    let mut tallies = vec![(0.0, 0.0); languages];
    for Observation { language, evidence } in trials {
        let scores = calibration.log_likelihoods(evidence).unwrap_or_default();
        tallies[*language].0 += f64::from(crate::decide::sole_best(&scores) == Some(*language));
        tallies[*language].1 += 1.0;
    }
    tallies.into_iter().map(|(right, all)| right / f64::max(all, 1.0)).collect()
}
