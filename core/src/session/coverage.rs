//! What `sample` has listened to, and so how much speech it has probably skipped.

use std::ops::Range;

use crate::seconds_in;

/// A shorter run would miss the pauses between one party's turns.
const LEAST_RUN_SECONDS: f64 = 20.0;

/// The audio between two skips.
struct Run {
    seconds: Range<f64>,
    /// Positions in the speech that was heard.
    speech: Range<u64>,
}

impl Run {
    fn speech_seconds(&self) -> f64 {
        seconds_in(self.speech.end - self.speech.start)
    }

    fn audio_seconds(&self) -> f64 {
        self.seconds.end - self.seconds.start
    }
}

#[derive(Default)]
pub struct Coverage {
    runs: Vec<Run>,
    resumed_seconds: f64,
}

impl Coverage {
    /// Whether the present run, if it ended at this time, would show how full of speech the audio is.
    pub fn is_long_enough(&self, seconds: f64) -> bool {
        seconds - self.resumed_seconds >= LEAST_RUN_SECONDS
    }

    /// Notes that this audio is not listened to, after `position` samples of speech were.
    pub fn skip(&mut self, seconds: Range<f64>, position: u64) {
        let speech = self.runs.last().map_or(0, |run| run.speech.end)..position;
        self.runs.push(Run { seconds: self.resumed_seconds.min(seconds.start)..seconds.start, speech });
        self.resumed_seconds = seconds.end;
    }

    /// Notes that the audio is over, perhaps in the middle of a skip.
    pub fn end(&mut self, seconds: f64, position: u64) {
        self.skip(seconds..seconds, position);
    }

    /// All the speech before a position in what was heard. A skip is taken to be as full of it as the runs beside it.
    pub fn seconds_before(&self, position: u64) -> f64 {
        let skipped = |(before, after): (&Run, &Run)| {
            let share =
                (before.speech_seconds() + after.speech_seconds()) / (before.audio_seconds() + after.audio_seconds());
            share * (after.seconds.start - before.seconds.end)
        };
        let skips = self.runs.iter().zip(self.runs.iter().skip(1));
        seconds_in(position) + skips.filter(|(before, _)| before.speech.end <= position).map(skipped).sum::<f64>()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::SECOND;

    #[test]
    fn a_skip_holds_as_much_speech_as_the_audio_around_it() {
        let mut coverage = Coverage::default();
        coverage.skip(16.0..116.0, 4 * SECOND);
        coverage.skip(120.0..220.0, 8 * SECOND);
        coverage.end(150.0, 8 * SECOND);
        assert_eq!([2, 6, 8].map(|seconds| coverage.seconds_before(seconds * SECOND)), [2.0, 46.0, 78.0]);
    }
}
