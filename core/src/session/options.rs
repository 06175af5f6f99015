//! What a caller may choose about a session.

use crate::decide::Question;
use crate::error::{Result, fail};
use crate::named::named_enum;
use crate::{Group, Language, Prior};

named_enum! {
    /// How much of the audio is judged.
    #[derive(Default)]
    "mode" Mode {
        /// All of it, following any switch of language.
        #[default]
        Track = "track",
        /// Only as much as the first decision needs.
        Route = "route",
        /// A few windows spread over its speech.
        Sample = "sample",
    }
}

/// What a caller may choose about a session.
#[derive(Clone, Debug, Default)]
pub struct SessionOptions {
    /// How much of the audio is judged.
    pub mode: Mode,
    /// The candidates; by default, all of the model's languages.
    pub languages: Vec<Language>,
    /// A group with a candidate in it makes all of its languages candidates.
    pub groups: Vec<Group>,
    /// By default, the candidates are equally likely.
    pub priors: Vec<Prior>,
    /// The probability that an answer needs. The default is 0.92, or 0.99 with more than 40 candidates.
    pub threshold: Option<f64>,
    /// Ignores the start of the audio. Times still count from the true start.
    pub skip_seconds: f64,
    /// For [`Mode::Route`]: the speech after which it ends without a decision.
    pub give_up_seconds: Option<f64>,
    /// Adds each scorer's own value to the scores.
    pub raw_scores: bool,
    /// Skips the updates, and work that serves only them. The final report is the same either way.
    pub final_only: bool,
    /// Spreads each pass through a network over rayon's threads, with the same results. This suits a
    /// program that has only one call to judge.
    pub in_parallel: bool,
}

impl SessionOptions {
    /// Used when [`give_up_seconds`](Self::give_up_seconds) is not set.
    pub const DEFAULT_GIVE_UP_SECONDS: f64 = 15.0;

    /// Checks every option against a model's languages.
    pub(crate) fn question(&self, known: &[Language]) -> Result<Question> {
        if !(0.0..1e9).contains(&self.skip_seconds) {
            fail!(Options, "the seconds to skip must be zero or more, not {}", self.skip_seconds);
        }
        match self.give_up_seconds {
            Some(_) if self.mode != Mode::Route => {
                fail!(Options, "only the route mode gives up; {} hears the audio to its end", self.mode)
            }
            Some(seconds) if seconds.is_nan() || seconds <= 0.0 => {
                fail!(Options, "the seconds to give up after must be above zero, not {seconds}")
            }
            _ => Question::new(self, known),
        }
    }
}
