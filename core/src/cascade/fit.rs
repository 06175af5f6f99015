//! Fits a cascade's heads and fusion. Each example is scored by heads that never heard its speaker.

use std::path::Path;

use ndarray::Array1;
use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;

use super::examples::{self, Example};
use super::fusion::{self, Fusion, Opinion, TERMS_AMONG_ALL, TERMS_AMONG_TRAINED};
use super::head::Head;
use super::lesson::memory::{self, Memory};
use super::states::States;
use super::token::{STAND_INS, Token, logits_of};
use super::veto::Veto;
use super::{Cascade, Settings, Stage, StageSettings, is_english};
use crate::corpus::{Clip, Skipped};
use crate::error::{Result, fail};
use crate::regression::{self, Fit, Trial};
use crate::train::FOLDS;
use crate::whisper::{self, Whisper};
use crate::{Language, Model, Progress};

/// Against a whole second, this saves a seventh of the work on 3 s of speech, and adds about 2% to the log loss.
const SILENT_POSITIONS: usize = 24;
/// More do not make a taught language any more accurate.
const MEMORIES_PER_LANGUAGE: usize = 30;
const LENGTH_EXPONENTS: [f64; 6] = [0.0, 0.1, 0.2, 0.3, 0.4, 0.5];
/// The smallest network is the most misled by an accent. In cross-validation this takes its errors
/// on English from 3.4% to 1.3%, and costs under a point over all languages.
const FIRST_STAGE_ENGLISH_LEAN: f64 = 1.0;

/// Fits on the clips whose language Whisper knows or has a stand-in for. `networks` go from smallest
/// to largest, and their outputs are kept in `states_folder`.
pub fn fit(
    networks: Vec<Whisper>,
    clips: &[Clip],
    not_speech: &[Clip],
    states_folder: &Path,
    progress: &dyn Progress,
    skipped: &mut Vec<Skipped>,
) -> Result<Model> {
    let extras =
        crate::corpus::languages(clips).into_iter().filter(|own| STAND_INS.iter().any(|(tag, _)| *tag == own.as_str()));
    let mut languages: Vec<Language> = whisper::languages().chain(extras).collect();
    languages.sort();
    let tokens: Vec<Token> = languages.iter().filter_map(Token::of).collect();
    let open = |whisper| States::open(whisper, SILENT_POSITIONS, states_folder);
    let networks: Vec<_> = networks.into_iter().map(open).collect::<Result<_>>()?;
    let examples = examples::gather(clips, &languages, &networks, progress, skipped)?;
    let census = Census::new(&examples, &languages, &tokens)?;
    let veto = Veto::fit(&examples, not_speech, &networks[0], skipped)?;

    progress.begin("Fitting the heads", networks.len());
    let mut settings = Settings { languages, stages: Vec::new(), lesson: None };
    let mut opinions: Vec<Vec<Opinion>> = examples.iter().map(|_| Vec::new()).collect();
    let mut stages = Vec::new();
    for (index, States { whisper, .. }) in networks.into_iter().enumerate() {
        let fit_without = |fold| {
            let kept = examples.iter().filter(|example| example.fold != fold);
            Head::fit(
                &Vec::from_iter(kept.map(|example| (example.language, example.readings[index].state.view()))),
                tokens.len(),
            )
        };
        // There is no fold with the last number, so that head is fitted on everything.
        let mut heads: Vec<_> = (0..=FOLDS).into_par_iter().map(fit_without).collect::<Result<_>>()?;
        let logits: Vec<_> =
            examples.iter().map(|example| logits_of(&whisper, &tokens, example.readings[index].state.view())).collect();
        let mut corrections = census.corrections(&examples, &logits);
        for ((example, logits), opinions) in examples.iter().zip(logits).zip(&mut opinions) {
            let head_scores = heads[example.fold].scores(example.readings[index].state.view());
            opinions.push(Opinion { logits, corrections: corrections.clone(), head_scores });
        }
        let fit_with = |exponent| (exponent, census.fit(&examples, &opinions, TERMS_AMONG_TRAINED, exponent));
        let fits = LENGTH_EXPONENTS.into_par_iter().map(fit_with);
        let (length_exponent, best) = fits.min_by(|a, b| a.1.loss.total_cmp(&b.1.loss)).expect("some were tried");
        let fusion = Fusion {
            weights_among_all: census.fit(&examples, &opinions, TERMS_AMONG_ALL, length_exponent).weights.data.into(),
            weights_among_trained: best.weights.data.into(),
            length_exponent,
            english_lean: if index == 0 { FIRST_STAGE_ENGLISH_LEAN } else { 0.0 },
        };
        // Whisper's own bias towards English is left in.
        if let Some(english) = settings.languages.iter().position(is_english) {
            corrections[english] = 0.0;
        }
        settings.stages.push(StageSettings { network: whisper.network(), silent_positions: SILENT_POSITIONS, fusion });
        stages.push(Stage { whisper, head: heads.swap_remove(FOLDS), corrections });
        progress.step();
    }
    let mut cascade =
        Cascade { languages: settings.languages.clone(), settings, tokens, stages, veto, lesson: None, memory: None };
    cascade.memory = Some(memory::pack(&memories(&cascade, examples, opinions)));
    Ok(Model::new(cascade))
}

/// A few examples of each language, with what heads that never heard their speakers made of them.
fn memories(cascade: &Cascade, examples: Vec<Example>, opinions: Vec<Vec<Opinion>>) -> Vec<Memory> {
    let mut all = Vec::from_iter(examples.into_iter().zip(opinions));
    all.shuffle(&mut ChaCha8Rng::seed_from_u64(0));
    let mut counts = vec![0; cascade.tokens.len()];
    all.retain(|(example, _)| {
        counts[example.language] += 1;
        counts[example.language] <= MEMORIES_PER_LANGUAGE
    });
    let remember = |(example, mut opinions): (Example, Vec<Opinion>)| {
        opinions
            .iter_mut()
            .zip(&cascade.stages)
            .for_each(|(opinion, stage)| opinion.corrections.assign(&stage.corrections));
        Memory::new(cascade, example, &opinions)
    };
    all.into_iter().map(remember).collect()
}

/// Which languages have examples, and what weighs them alike.
struct Census {
    trained: Vec<usize>,
    /// For each language: the weight of one of its examples.
    shares: Vec<f64>,
}

impl Census {
    fn new(examples: &[Example], languages: &[Language], tokens: &[Token]) -> Result<Self> {
        let mut folds = vec![Vec::new(); languages.len()];
        examples.iter().for_each(|example| folds[example.language].push(example.fold));
        let trained: Vec<usize> = (0..folds.len()).filter(|&at| !folds[at].is_empty() || !tokens[at].is_own).collect();
        if let Some(&lone) = trained.iter().find(|&&at| folds[at].iter().all(|fold| *fold == folds[at][0])) {
            fail!(Data, "{} needs more speakers, so that some can be held out", languages[lone]);
        }
        if trained.len() < 2 {
            fail!(Data, "a head needs recordings in two or more of Whisper's languages");
        }
        let shares =
            folds.iter().map(|own| examples.len() as f64 / (trained.len() * own.len().max(1)) as f64).collect();
        Ok(Self { trained, shares })
    }

    /// This needs no speech in a language to correct it, so it treats trained and untrained alike.
    fn corrections(&self, examples: &[Example], logits: &[Array1<f32>]) -> Array1<f32> {
        let (mut sums, mut totals) = (Array1::zeros(self.shares.len()), Array1::zeros(self.shares.len()));
        for (example, logits) in examples.iter().zip(logits) {
            let mut shares = Array1::from_elem(logits.len(), self.shares[example.language] as f32);
            shares[example.language] = 0.0;
            sums += &(&shares * (logits - logits.sum() / logits.len() as f32));
            totals += &shares;
        }
        -sums / totals
    }

    /// Only the trained languages compete. The others never occur, so a fit would learn to bury them.
    fn fit(&self, examples: &[Example], opinions: &[Vec<Opinion>], terms: usize, length_exponent: f64) -> Fit {
        let trial = |(example, opinions): (&Example, &Vec<Opinion>)| Trial {
            language: self.trained.partition_point(|&language| language < example.language),
            share: self.shares[example.language],
            scores: fusion::terms(opinions, terms).select_rows(&self.trained)
                * fusion::sharpness(example.seconds, length_exponent),
            exposure: 0.0,
        };
        regression::fit(&Vec::from_iter(examples.iter().zip(opinions).map(trial)))
    }
}
