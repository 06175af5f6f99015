//! Fits a cascade's heads and fusion. Each example is scored by heads that never heard its speaker.

use std::path::Path;
use std::sync::Arc;

use ndarray::Array1;
use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;

use super::census::Census;
use super::examples::{self, Example};
use super::fusion::Opinion;
use super::head::Head;
use super::lesson::memory::{self, Memory};
use super::settings::StageSettings;
use super::states::States;
use super::token::{STAND_INS, Token, logits_of};
use super::veto::Veto;
use super::{Cascade, Settings, Stage, is_english};
use crate::corpus::{Clip, Skipped};
use crate::error::Result;
use crate::train::FOLDS;
use crate::whisper::{self, Whisper};
use crate::{Language, Model, Progress};

/// Against a whole second, this saves a seventh of the work on 3 s of speech, and adds about 2% to the log loss.
const SILENT_POSITIONS: usize = 24;
/// More do not make a taught language any more accurate.
const MEMORIES_PER_LANGUAGE: usize = 30;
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
        let (mut stage, own) = fit_stage(whisper, index, &examples, &tokens, &census)?;
        opinions.iter_mut().zip(own).for_each(|(opinions, own)| opinions.push(own));
        let lean = if index == 0 { FIRST_STAGE_ENGLISH_LEAN } else { 0.0 };
        let fusion = census.fusion(&examples, &opinions, lean);
        // Whisper's own bias towards English is left in.
        if let Some(english) = settings.languages.iter().position(is_english) {
            stage.corrections[english] = 0.0;
        }
        let (network, silent_positions) = (stage.whisper.network(), SILENT_POSITIONS);
        settings.stages.push(StageSettings { network, silent_positions, fusion });
        stages.push(stage);
        progress.step();
    }
    let mut cascade =
        Cascade { languages: settings.languages.clone(), settings, tokens, stages, veto, lesson: None, memory: None };
    cascade.memory = Some(memory::pack(&memories(&cascade, examples, opinions)));
    Ok(Model::new(cascade))
}

/// With each example's opinion, by heads that never heard its speaker.
fn fit_stage(
    whisper: Arc<Whisper>,
    index: usize,
    examples: &[Example],
    tokens: &[Token],
    census: &Census,
) -> Result<(Stage, Vec<Opinion>)> {
    let states = Vec::from_iter(examples.iter().map(|example| example.readings[index].state.view()));
    let fit_without = |fold| {
        let kept = examples.iter().zip(&states).filter(|(example, _)| example.fold != fold);
        Head::fit(&Vec::from_iter(kept.map(|(example, &state)| (example.language, state))), tokens.len())
    };
    // There is no fold with the last number, so that head is fitted on everything.
    let mut heads: Vec<_> = (0..=FOLDS).into_par_iter().map(fit_without).collect::<Result<_>>()?;
    let logits = Vec::from_iter(states.iter().map(|&state| logits_of(&whisper, tokens, state)));
    let corrections = census.corrections(examples, &logits);
    let opinion = |(at, logits): (usize, Array1<f32>)| {
        let head_scores = heads[examples[at].fold].scores(states[at]);
        Opinion { logits, corrections: corrections.clone(), head_scores }
    };
    let opinions = logits.into_iter().enumerate().map(opinion).collect();
    Ok((Stage { whisper, head: heads.swap_remove(FOLDS), corrections }, opinions))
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
