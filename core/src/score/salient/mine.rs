//! Finds the sequences that several speakers say, by growing each frequent one a unit at a time, and
//! weighs what each says about the language (salience; Gorin, 1995).

use ndarray::{Array1, Array2};

use super::SalientRule;
use super::table::{ROOT, Table};
use crate::train::Role;
use crate::units::Unit;

const FEWEST_SPEAKERS: u16 = 2;
/// A sequence is taken to say what its parent says, with the weight of this many sightings in each language.
const PRIOR_SIGHTINGS: f32 = 5.0;
/// What makes a sequence one language's own, under the rule of the longest match.
const FEWEST_OWN_SPEAKERS: u16 = 3;
const LEAST_OWN_SHARE: f32 = 0.85;
/// The table is kept under this many weights, by asking for more speakers.
const MOST_WEIGHTS: usize = 1_500_000;
/// A match one unit longer outweighs this many, and sums of such weights are still exact.
const LONGER_MATCH: f32 = 4_096.0;

pub struct Transcript {
    pub role: Role,
    pub units: Vec<Unit>,
}

/// A transcript, and the position in it just before a match.
type Place = (u32, u32);

struct Miner<'a> {
    transcripts: &'a [&'a Transcript],
    rule: SalientRule,
    longest: usize,
    fewest_speakers: u16,
    /// For each language: what makes its counts those of a language with the mean amount of speech.
    balances: Array1<f32>,
    links: Vec<(u32, Unit)>,
    weights: Array2<f32>,
    speakers: Array2<u16>,
}

/// A speaker's transcripts must be together.
pub fn mine(transcripts: &[&Transcript], languages: usize, rule: SalientRule, longest: usize) -> Table {
    let mut totals = Array1::<f32>::zeros(languages);
    transcripts.iter().for_each(|Transcript { role, units }| totals[role.language] += role.weight * units.len() as f32);
    let balances = totals.sum() / languages as f32 / totals.mapv(|total| total.max(1.0));
    let ends = |(own, transcript): (u32, &&Transcript)| (1..=transcript.units.len() as u32).map(move |end| (own, end));

    let mut fewest_speakers = FEWEST_SPEAKERS;
    loop {
        let (links, weights, speakers) = (Vec::new(), Array2::zeros((0, languages)), Array2::zeros((0, languages)));
        let balances = balances.clone();
        let mut miner = Miner { transcripts, rule, longest, fewest_speakers, balances, links, weights, speakers };
        let even = Array1::from_elem(languages, 1.0 / languages as f32);
        miner.grow(&mut Vec::from_iter((0..).zip(transcripts).flat_map(ends)), ROOT, 1, &even);
        if miner.weights.len() <= MOST_WEIGHTS {
            return Table::new(miner.links, miner.weights, miner.speakers);
        }
        fewest_speakers *= 2;
    }
}

impl Miner<'_> {
    /// Adds the sequences of this length that end in `parent`, which is found after each of `places`
    /// and gives the languages the chances `prior`.
    fn grow(&mut self, places: &mut [Place], parent: u32, length: usize, prior: &Array1<f32>) {
        let transcripts = self.transcripts;
        let before = |&(own, at): &Place| Some(transcripts[own as usize].units[at.checked_sub(1)? as usize]);
        places.sort_by_key(before);
        for places in places.chunk_by_mut(|a, b| before(a) == before(b)) {
            let (counts, speakers) = self.tally(places);
            let is_common =
                speakers.iter().map(|&count| usize::from(count)).sum::<usize>() >= self.fewest_speakers.into();
            let Some(unit) = before(&places[0]).filter(|_| is_common) else { continue };

            let sightings = counts.sum();
            let prior_weight = PRIOR_SIGHTINGS * prior.len() as f32;
            let chances = (&counts + prior * prior_weight) / (sightings + prior_weight);
            let weights = match self.rule {
                // The parent matches too, so this adds only what the extra unit says.
                SalientRule::Weighted => (&chances / prior).ln(),
                SalientRule::Longest => Array1::from_shape_fn(prior.len(), |language| {
                    let is_own =
                        speakers[language] >= FEWEST_OWN_SPEAKERS && counts[language] >= LEAST_OWN_SHARE * sightings;
                    if is_own { LONGER_MATCH.powi(length as i32 - 1) } else { 0.0 }
                }),
            };
            let sequence = self.links.len() as u32;
            self.links.push((parent, unit));
            self.weights.push_row(weights.view()).expect("one for each language");
            self.speakers.push_row(speakers.view()).expect("one for each language");
            if length < self.longest {
                places.iter_mut().for_each(|(_, at)| *at -= 1);
                self.grow(places, sequence, length + 1, &chances);
            }
        }
    }

    /// For each language: the balanced count of the matches, and their speakers.
    fn tally(&self, places: &[Place]) -> (Array1<f32>, Array1<u16>) {
        let role = |place: &Place| self.transcripts[place.0 as usize].role;
        let (mut counts, mut speakers) =
            (Array1::zeros(self.balances.len()), Array1::<u16>::zeros(self.balances.len()));
        for own in places.chunk_by(|a, b| (role(a).language, role(a).speaker) == (role(b).language, role(b).speaker)) {
            let (language, count) = (role(&own[0]).language, own.iter().map(|place| role(place).weight).sum::<f32>());
            counts[language] += count;
            speakers[language] = speakers[language].saturating_add(1);
        }
        (counts * &self.balances, speakers)
    }
}
