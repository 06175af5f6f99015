//! Finds a set of units in untranscribed speech: temporal decomposition of LPCC, vector quantisation
//! and labelling give a first transcription, and HMMs then learn from it and rewrite it by turns.

use std::ops::Range;

use ndarray::{Array2, Axis, s};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;

use super::codebook::Codebook;
use super::decomposition::decompose;
use super::hmm::{DIMENSIONS, GAUSSIANS_PER_STATE, Hmms, STATES, UNITS};
use super::lattice::Lattice;
use crate::error::{Result, fail};
use crate::features::{Mfcc, lpcc};
use crate::gmm::Gmm;

const RESEGMENTATIONS: usize = 5;
/// A state with fewer frames is topped up with random ones, and so gets another chance.
const FEWEST_FRAMES: usize = 8 * GAUSSIANS_PER_STATE;

pub struct Utterance {
    mfcc: Array2<f32>,
    lpcc: Array2<f32>,
}

impl Utterance {
    pub fn new(speech: &[f32]) -> Self {
        let mfcc = Mfcc::of(speech).slice(s![.., ..DIMENSIONS]).to_owned();
        Self { lpcc: lpcc(speech).slice(s![..mfcc.nrows(), ..]).to_owned(), mfcc }
    }
}

/// The frames that an utterance spends in one state.
struct Visit {
    state: usize,
    frames: Range<usize>,
}

pub fn train(utterances: &[Utterance], seed: u64) -> Result<Hmms> {
    let mut hmms = estimate(utterances, &first_transcription(utterances, seed)?, seed);
    for _ in 0..RESEGMENTATIONS {
        let visits: Vec<_> = utterances.par_iter().map(|utterance| resegment(&hmms, utterance)).collect();
        hmms = estimate(utterances, &visits, seed);
    }
    Ok(hmms)
}

fn first_transcription(utterances: &[Utterance], seed: u64) -> Result<Vec<Vec<Visit>>> {
    let events: Vec<_> = utterances.par_iter().map(|utterance| decompose(utterance.lpcc.view())).collect();
    let targets = Vec::from_iter(events.iter().flatten().map(|event| event.target.view()));
    if targets.len() < 2 * UNITS {
        fail!(Data, "the speech has {} segments, too few for {UNITS} ALISP units; add audio", targets.len());
    }
    let targets = ndarray::stack(Axis(0), &targets).expect("one width");
    let codebook = Codebook::train(targets.view(), UNITS, &mut ChaCha8Rng::seed_from_u64(seed));

    let label = |(Utterance { lpcc, .. }, events): (&Utterance, Vec<super::decomposition::Event>)| {
        let mut visits = Vec::new();
        for Range { start, end } in events.into_iter().map(|event| event.frames).filter(|span| span.len() >= STATES) {
            // The code nearest to a segment's mean is the one with the least distance from all its frames.
            let mean = lpcc.slice(s![start..end, ..]).mean_axis(Axis(0)).expect("not empty");
            let unit = codebook.nearest(mean.insert_axis(Axis(0)).view())[0];
            visits.extend(visits_of(unit, start..end, [1, 2].map(|third| third * (end - start) / STATES)));
        }
        visits
    };
    Ok(utterances.par_iter().zip(events).map(label).collect())
}

fn resegment(hmms: &Hmms, Utterance { mfcc, .. }: &Utterance) -> Vec<Visit> {
    let emissions = hmms.emissions(mfcc.view());
    let path = Lattice::new(hmms, emissions.view()).best_path(mfcc.nrows());
    let visits = |super::Segment { unit, frames }| {
        let cuts = hmms.align(unit.into(), emissions.slice(s![frames.clone(), ..]));
        visits_of(unit.into(), frames, cuts)
    };
    path.into_iter().flat_map(visits).collect()
}

fn visits_of(unit: usize, Range { start, end }: Range<usize>, cuts: [usize; 2]) -> [Visit; STATES] {
    let bounds = [start, start + cuts[0], start + cuts[1], end];
    std::array::from_fn(|state| Visit { state: state * UNITS + unit, frames: bounds[state]..bounds[state + 1] })
}

fn estimate(utterances: &[Utterance], visits: &[Vec<Visit>], seed: u64) -> Hmms {
    let mut by_state = vec![Vec::new(); STATES * UNITS];
    for (utterance, visits) in utterances.iter().zip(visits) {
        visits.iter().for_each(|visit| by_state[visit.state].push(utterance.mfcc.slice(s![visit.frames.clone(), ..])));
    }
    let fit = |(state, mut parts): (usize, Vec<_>)| {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        random.set_stream(state as u64);
        let count: usize = parts.iter().map(ndarray::ArrayView2::nrows).sum();
        let leaving = (parts.len() as f32 + 1.0) / (count as f32 + 2.0);
        for _ in count..FEWEST_FRAMES {
            let frames = &utterances[random.random_range(0..utterances.len())].mfcc;
            let frame = random.random_range(0..frames.nrows());
            parts.push(frames.slice(s![frame..=frame, ..]));
        }
        let frames = ndarray::concatenate(Axis(0), &parts).expect("one width");
        (Gmm::train(frames.view(), DIMENSIONS, GAUSSIANS_PER_STATE, &mut random), leaving)
    };
    Hmms::new(by_state.into_par_iter().enumerate().map(fit).collect())
}
