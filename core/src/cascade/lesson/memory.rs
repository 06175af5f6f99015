//! What a model remembers of the speech that it has learned from, so that it can be taught more
//! without that audio: for some windows, the networks' summaries, at a byte for each value.

use std::borrow::Cow;

use ndarray::{Array1, Array2, ArrayView1, Axis};

use crate::cascade::Cascade;
use crate::cascade::examples::Example;
use crate::cascade::fusion::Opinion;
use crate::corpus::Clip;
use crate::error::{Error, Result, fail};
use crate::model::Tensors;
use crate::train::FOLDS;
use crate::whisper::Reading;

pub const FILE: &str = "memory";

pub struct Memory {
    pub example: Example,
    /// For each stage: the log-probabilities that the model gives with no lesson.
    pub untaught: Vec<Array1<f32>>,
    /// See [`voice_of`]; zero for the speech that the model was first fitted on.
    pub voice: u16,
}

/// A hash of the speaker's name, too short to give the name away.
pub fn voice_of(clip: &Clip) -> u16 {
    let file = || clip.path.file_name().unwrap_or_default().as_encoded_bytes();
    (crc32fast::hash(clip.speaker.as_ref().map_or_else(file, String::as_bytes)) as u16).max(1)
}

impl Memory {
    pub(in crate::cascade) fn new(cascade: &Cascade, example: Example, opinions: &[Opinion]) -> Self {
        let fuse =
            |stages| cascade.fuse(&opinions[..stages], example.seconds).iter().map(|&value| value as f32).collect();
        Self { untaught: (1..=opinions.len()).map(fuse).collect(), example, voice: 0 }
    }

    fn values(&self) -> Array1<f32> {
        let stages = self.example.readings.iter().zip(&self.untaught);
        let parts = stages.flat_map(|(reading, untaught)| reading.parts().into_iter().chain([untaught]));
        parts.flatten().copied().collect()
    }
}

pub fn pack(memories: &[Memory]) -> Cow<'static, [u8]> {
    let mut values = Array2::zeros((0, memories[0].values().len()));
    memories.iter().for_each(|memory| values.push_row(memory.values().view()).expect("one width"));
    let lowest = values.fold_axis(Axis(0), f32::MAX, |lowest, &value| lowest.min(value));
    values -= &lowest;
    let steps = values.fold_axis(Axis(0), 1e-6, |highest: &f32, &value| highest.max(value)) / 255.0;
    let column =
        |of: fn(&Example) -> usize| Array1::from_iter(memories.iter().map(|memory| of(&memory.example) as u32));
    let tensors = Tensors::default()
        .with("values", &(values / &steps).mapv(|level| level.round() as u8))
        .with("lowest", &lowest)
        .with("steps", &steps)
        .with("languages", &column(|example| example.language))
        .with("folds", &column(|example| example.fold))
        .with("voices", &Array1::from_iter(memories.iter().map(|memory| memory.voice)))
        .with("seconds", &Array1::from_iter(memories.iter().map(|memory| memory.example.seconds as f32)));
    tensors.to_bytes().into()
}

/// With the values of the cascade's own stages, which may be only the first of those that were packed.
pub(in crate::cascade) fn unpack(bytes: &[u8], cascade: &Cascade) -> Result<Vec<Memory>> {
    let widths =
        Vec::from_iter(cascade.stages.iter().map(|stage| Reading::PARTS.len() * stage.whisper.network().width()));
    let unpack = || {
        let tensors = Tensors::parse(bytes)?;
        let levels: Array2<u8> = tensors.get("values")?;
        let (count, width) = levels.dim();
        let [lowest, steps] = ["lowest", "steps"].map(|name| tensors.get_shaped::<f32, _>(name, width));
        let [languages, folds] = ["languages", "folds"].map(|name| tensors.get_shaped::<u32, _>(name, count));
        let (languages, folds, seconds) = (languages?, folds?, tensors.get_shaped::<f32, _>("seconds", count)?);
        let voices: Array1<u16> = tensors.get_shaped("voices", count)?;
        if width < widths.iter().map(|width| width + cascade.tokens.len()).sum()
            || languages.iter().any(|&language| language as usize >= cascade.languages.len())
            || folds.iter().any(|&fold| fold as usize >= FOLDS)
        {
            fail!(Model, "it does not suit the model's networks and languages");
        }
        let values = levels.mapv(f32::from) * steps? + lowest?;
        let memory = |(at, row): (usize, ArrayView1<f32>)| {
            let mut values = row.into_iter().copied();
            let mut take = |count| Vec::from_iter(values.by_ref().take(count));
            let stage = |&width| (Reading::from_values(&take(width)), Array1::from(take(cascade.tokens.len())));
            let (readings, untaught) = widths.iter().map(stage).unzip();
            let (language, fold) = (languages[at] as usize, folds[at] as usize);
            Memory {
                example: Example { language, fold, seconds: seconds[at].into(), readings },
                untaught,
                voice: voices[at],
            }
        };
        Ok(values.rows().into_iter().enumerate().map(memory).collect())
    };
    unpack().map_err(|cause| Error::Model(format!("the model's {FILE}.safetensors is damaged: {cause}")))
}
