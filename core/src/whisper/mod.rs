//! Whisper (Radford and others, 2022) as far as its guess at the language: the encoder, and one
//! step of the decoder on the start token.
//!
//! The weights are prepared once, from the parts of a published checkpoint that this needs, into a
//! file of 8-bit layers that is mapped from disk.

mod checkpoint;
mod decoder;
mod encoder;
mod layout;
mod prepare;
mod reading;
mod threads;

use std::fs::File;
use std::path::Path;

use memmap2::Mmap;
use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis, s};

pub use self::checkpoint::Excerpt;
use self::layout::Weights;
pub use self::reading::Reading;
pub(crate) use self::threads::Threads;
use crate::error::{Error, Result, fail};
use crate::kernel::layer_norm;
use crate::named::named_enum;
use crate::{Language, SAMPLE_RATE_HZ};

/// The most speech that one pass takes.
pub const LONGEST_SAMPLES: usize = 10 * SAMPLE_RATE_HZ as usize;
/// One second. The speech is followed by silence, since with none accuracy falls by several points.
pub const MOST_SILENT_POSITIONS: usize = 50;

/// -24 dBFS.
const USUAL_RMS: f32 = 0.063;

/// In the order of their tokens. Whisper itself calls Javanese `jw`.
const LANGUAGES: &str = "en zh de es ru ko fr ja pt tr pl ca nl ar sv it id hi fi vi he uk el ms cs ro da hu ta no th ur hr \
    bg lt la mi ml cy sk te fa lv bn sr az sl kn et mk br eu is hy ne mn bs kk sq sw gl mr pa si km sn yo so af oc ka be tg \
    sd gu am yi lo uz fo ht ps tk nn mt sa lb my bo tl mg as tt haw ln ha ba jv su";
const LANGUAGE_COUNT: usize = 99;

pub(crate) fn languages() -> impl Iterator<Item = Language> {
    LANGUAGES.split(' ').map(|tag| tag.parse().expect("a valid tag"))
}

named_enum! {
    /// A published Whisper network.
    "network" Network {
        /// 74 million parameters.
        Base = "whisper-base",
        /// 244 million parameters.
        Small = "whisper-small",
    }
}

impl Network {
    /// Smallest first.
    pub const ALL: [Self; 2] = [Self::Base, Self::Small];

    /// The name of its prepared file. The number is the version of that file's layout.
    pub fn file_name(self) -> String {
        format!("{self}-1.int8")
    }

    pub(crate) fn width(self) -> usize {
        match self {
            Self::Base => 512,
            Self::Small => 768,
        }
    }

    /// Counted from 1. It gave the best heads for new languages, in cross-validation.
    fn middle_layer(self) -> usize {
        match self {
            Self::Base => 4,
            Self::Small => 7,
        }
    }

    fn layers(self) -> usize {
        match self {
            Self::Base => 6,
            Self::Small => 12,
        }
    }
}

/// A prepared network, shared by all calls.
pub struct Whisper {
    network: Network,
    file: Mmap,
    silent_positions: usize,
}

impl Whisper {
    /// Maps a file that [`Excerpt::prepare`] wrote, and checks it.
    pub fn open(network: Network, path: &Path) -> Result<Self> {
        // SAFETY: prepared files are only ever replaced by renaming, never written in place.
        let file = File::open(path).and_then(|file| unsafe { Mmap::map(&file) }).map_err(Error::at(path))?;
        let is_whole = file.split_last_chunk().is_some_and(|(weights, &checksum)| {
            Weights::new(network, weights).is_some() && crc32fast::hash(weights) == u32::from_le_bytes(checksum)
        });
        if !is_whole {
            fail!(Model, "{} is damaged; delete it to have it fetched again, or put a good copy there", path.display());
        }
        Ok(Self { network, file, silent_positions: MOST_SILENT_POSITIONS })
    }

    /// Follows the speech with this many 20 ms of silence, up to [`MOST_SILENT_POSITIONS`].
    pub fn with_silence(self, positions: usize) -> Self {
        Self { silent_positions: positions.min(MOST_SILENT_POSITIONS), ..self }
    }

    /// Which network this is.
    pub fn network(&self) -> Network {
        self.network
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        &self.file
    }

    fn weights(&self) -> Weights<'_> {
        Weights::new(self.network, &self.file[..self.file.len() - 4]).expect("checked when it was opened")
    }

    /// What the network makes of up to 10 s of 8 kHz speech.
    pub fn read(&self, speech: &[f32]) -> Reading {
        self.read_with(speech, Threads::ONE)
    }

    pub(crate) fn read_with(&self, speech: &[f32], threads: Threads) -> Reading {
        let (rows, attended) = self.first_layers(speech, threads);
        let [pooled, attended] = [normalised(self.spoken(&rows)).view(), self.spoken(&attended)]
            .map(|frames| frames.sum_axis(Axis(0)) / frames.nrows().max(1) as f32);
        let weights = self.weights();
        let (rows, _) = encoder::apply(&weights.encoder[self.network.middle_layer()..], rows, threads);
        Reading { state: decoder::step(&weights, weights.encoder_norm.apply(rows.view()).view()), pooled, attended }
    }

    /// The output of the middle layer: a row for every 20 ms of up to 10 s of speech.
    pub(crate) fn frames(&self, speech: &[f32], threads: Threads) -> Array2<f32> {
        normalised(self.spoken(&self.first_layers(speech, threads).0))
    }

    fn spoken<'a>(&self, rows: &'a Array2<f32>) -> ArrayView2<'a, f32> {
        rows.slice(s![..rows.nrows() - self.silent_positions, ..])
    }

    /// Whisper is not indifferent to level, so the speech is first brought to a usual one.
    fn first_layers(&self, speech: &[f32], threads: Threads) -> (Array2<f32>, Array2<f32>) {
        let (weights, speech) = (self.weights(), ndarray::aview1(speech));
        let gain = USUAL_RMS / (speech.dot(&speech) / speech.len() as f32).sqrt().max(1e-6);
        let rows = encoder::embed(&weights, &(&speech * gain).to_vec(), self.silent_positions, threads);
        encoder::apply(&weights.encoder[..self.network.middle_layer()], rows, threads)
    }

    /// Whisper's own logit for each of its languages, in the order of their tokens.
    pub fn logits(&self, state: ArrayView1<f32>) -> Array1<f32> {
        self.weights().language_tokens.dot(&state)
    }
}

/// At one scale, since a few of a middle layer's rows are many times larger than the rest.
fn normalised(rows: ArrayView2<f32>) -> Array2<f32> {
    layer_norm(rows.to_owned(), &vec![1.0; rows.ncols()], &vec![0.0; rows.ncols()])
}
