//! Deals speakers into folds, so that each fold holds about the same share of each language.

use std::collections::BTreeMap;

use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;

use super::{Clip, Voice};
use crate::Language;

/// The fold of each clip, given with its length in seconds. A speaker's clips share a fold, in
/// whatever languages they are.
pub fn assign(clips: &[(&Clip, f64)], folds: usize, seed: u64) -> Vec<usize> {
    let mut speakers: BTreeMap<Voice, Vec<usize>> = BTreeMap::new();
    for (index, (clip, _)) in clips.iter().enumerate() {
        speakers.entry(clip.voice()).or_default().push(index);
    }
    let mut speakers: Vec<_> = speakers.into_values().collect();
    speakers.shuffle(&mut ChaCha8Rng::seed_from_u64(seed));
    // The talkative go first, while there is room to even them out; the seed orders those alike.
    speakers.sort_by_cached_key(|own| -own.iter().map(|&index| clips[index].1).sum::<f64>().max(1.0).log2() as i32);

    let mut seconds: BTreeMap<(&Language, usize), f64> = BTreeMap::new();
    let mut assigned = vec![0; clips.len()];
    for own in speakers {
        let crowding = |fold: usize| -> f64 {
            let already = |clip: &Clip| seconds.get(&(&clip.language, fold)).copied().unwrap_or(0.0);
            own.iter().map(|&index| clips[index].1 * already(clips[index].0)).sum()
        };
        let fold = (0..folds).min_by(|&a, &b| crowding(a).total_cmp(&crowding(b))).unwrap_or(0);
        for index in own {
            *seconds.entry((&clips[index].0.language, fold)).or_default() += clips[index].1;
            assigned[index] = fold;
        }
    }
    assigned
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::testing::seeded(64))]

        #[test]
        fn no_speaker_is_in_two_folds(rows in proptest::collection::vec((0..12u8, any::<bool>(), 0.5..60.0), 1..80), seed: u64) {
            let clip = |&(speaker, is_english, _): &(u8, bool, f64)| Clip {
                path: "a.wav".into(),
                language: if is_english { "en" } else { "es" }.parse().unwrap(),
                speaker: Some(speaker.to_string()),
                gender: None,
                channel: None,
                span_seconds: 0.0..1.0,
            };
            let clips: Vec<_> = rows.iter().map(clip).collect();
            let folds = assign(&Vec::from_iter(clips.iter().zip(rows.iter().map(|row| row.2))), 5, seed);
            let mut seen = BTreeMap::new();
            for (row, fold) in rows.iter().zip(folds) {
                prop_assert_eq!(*seen.entry(row.0).or_insert(fold), fold);
            }
        }
    }
}
