//! Tells which language is spoken in telephone audio, while the call goes on.
//!
//! The crate is synchronous and knows no network. A [`Call`] takes encoded audio and runs a
//! [`Session`] for each channel; a session takes 8 kHz samples and gives [`Report`]s.
//!
//! ```
//! use dialtongue_core::{Call, CallOptions, Decoder, Event, Model, Step};
//!
//! let model = Model::load("classic")?;
//! let decoder = Decoder::open("../samples/synthetic-es-1.wav".as_ref(), None)?;
//! let mut call = Call::new(model, decoder, &CallOptions::default())?;
//! while let Step::Ready(event) = call.next_event()? {
//!     if let Event::Final(report) = event {
//!         assert_eq!(report.scores[0].language.as_str(), "es");
//!     }
//! }
//! # Ok::<(), dialtongue_core::Error>(())
//! ```
//!
//! `examples/stream.rs` pushes the bytes as they arrive. `auto` and `fast` need Whisper's weights,
//! which `dialtongue_hub::load` fetches.
//!
//! The items here are all that identifying takes. The modules are for other jobs: [`train`] and
//! [`eval`] work on a [`corpus`], [`units`] and [`arpa`] open up a trained model, [`speaker`]
//! verifies voices, and [`whisper`] prepares the networks.

#![warn(missing_docs)]

pub mod arpa;
mod call;
mod cascade;
pub mod corpus;
mod decide;
mod decode;
mod engine;
mod error;
pub mod eval;
mod features;
mod front_end;
mod gate;
mod gmm;
mod kernel;
mod language;
#[doc(hidden)]
pub mod measure;
mod mixtures;
mod model;
mod named;
mod progress;
mod regression;
mod report;
mod score;
mod session;
pub mod speaker;
#[cfg(test)]
mod testing;
mod text;
pub mod train;
pub mod units;
pub mod whisper;

pub use call::{Call, CallOptions, Event};
pub use decide::{Group, Prior, UNKNOWN_BAR};
pub use decode::{Channels, Decoder, Encoding, RawFormat, Step, is_audio_path};
pub use error::{Error, Result};
pub use language::Language;
pub use model::{BuiltIn, Model};
pub use progress::Progress;
pub use report::{LanguageScore, NamedReport, Outcome, RawScore, Report, Segment};
pub use session::{Mode, Session, SessionOptions};
pub use text::read_text;

/// The rate that all audio is brought to.
pub const SAMPLE_RATE_HZ: u32 = 8_000;

/// 10 ms: the step of the speech gate and of the features.
const HOP_SAMPLES: usize = 80;

fn seconds_in(samples: u64) -> f64 {
    samples as f64 / f64::from(SAMPLE_RATE_HZ)
}
