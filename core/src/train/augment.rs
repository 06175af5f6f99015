//! Plays each clip at several speeds. That shifts pitch and formants as another speaker's would be
//! shifted, so a few voices stand for more (Ko and others, 2015).

use ndarray::{Array2, ArrayView2};

use crate::SAMPLE_RATE_HZ;
use crate::corpus::Clip;
use crate::decode::Resampler;
use crate::error::Result;
use crate::features::Features;
use crate::front_end::FrontEnd;

const SPEEDS_PERCENT: [u32; 5] = [100, 90, 95, 105, 110];
pub const VARIANTS: usize = SPEEDS_PERCENT.len();

/// Calls `take` with the variant's number, each window's frames, and whether it is the last.
pub fn read_variants(
    clip: &Clip,
    features: &Features,
    mut take: impl FnMut(usize, ArrayView2<f32>, bool),
) -> Result<()> {
    let begin = |percent| (Resampler::new(SAMPLE_RATE_HZ * percent / 100, SAMPLE_RATE_HZ), FrontEnd::new(features));
    let mut variants = SPEEDS_PERCENT.map(begin);
    let mut changed = Vec::new();
    let mut feed = |samples: Option<&[f32]>| {
        for (variant, (resampler, front_end)) in variants.iter_mut().enumerate() {
            changed.clear();
            match samples {
                Some(samples) => resampler.push(samples, &mut changed),
                None => resampler.finish(&mut changed),
            }
            let mut take = |frames: Array2<f32>, is_last| take(variant, frames.view(), is_last);
            front_end.push(&changed, &mut take);
            if samples.is_none() {
                front_end.finish(take);
            }
        }
    };
    clip.read_again(|samples| feed(Some(samples)))?;
    feed(None);
    Ok(())
}
