//! The flags that say how a call is judged.

use clap::Args;
use dialtongue_core::{CallOptions, Channels, Group, Language, Mode, Prior, SessionOptions};

#[derive(Args)]
#[command(next_help_heading = "Judging")]
pub struct Judging {
    /// track follows all the audio; route stops at the first decision; sample judges a few windows
    #[arg(long, default_value_t)]
    mode: Mode,
    /// The candidates [default: all of the model's languages]
    #[arg(long, value_delimiter = ',', value_name = "TAGS")]
    languages: Vec<Language>,
    /// Languages that count as one answer, named after the first: id+ms,hi+ur
    #[arg(long, value_delimiter = ',', value_name = "GROUPS")]
    groups: Vec<Group>,
    /// How likely candidates are beforehand; the others share the rest: en=0.7,es=0.2
    #[arg(long, value_delimiter = ',', value_name = "PRIORS")]
    priors: Vec<Prior>,
    /// The probability that an answer needs [default: 0.92, or 0.99 with over 40 candidates]
    #[arg(long, value_name = "P", allow_negative_numbers = true)]
    threshold: Option<f64>,
    /// A channel's number from 0, mix, or each to judge them apart
    #[arg(long, value_name = "N|mix|each", default_value = "each")]
    channel: Channels,
    /// Ignore the first N seconds of each file
    #[arg(long, value_name = "N", default_value_t, allow_negative_numbers = true)]
    skip_seconds: f64,
    /// Read only the first N seconds of each file
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    max_seconds: Option<f64>,
    /// With --mode route: end without a decision after N seconds of speech [default: 15]
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    give_up_seconds: Option<f64>,
}

impl Judging {
    pub fn into_options(self, raw_scores: bool, final_only: bool, in_parallel: bool) -> CallOptions {
        let Self { mode, languages, groups, priors, threshold, channel, skip_seconds, max_seconds, give_up_seconds } =
            self;
        CallOptions {
            session: SessionOptions {
                mode,
                languages,
                groups,
                priors,
                threshold,
                skip_seconds,
                give_up_seconds,
                raw_scores,
                final_only,
                in_parallel,
            },
            max_seconds,
            channels: channel,
            keep_open: false,
        }
    }
}
