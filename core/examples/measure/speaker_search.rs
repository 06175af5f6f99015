//! Dialtongue's side of `benchmarks/speakers.py`.
//!
//! Usage: `speaker_search MODEL PROFILES SPEAKER RECORDING`. Prints the seconds and the verdict of
//! each search, and last the seconds of a whole verification, from the file.

use std::error::Error;
use std::time::Instant;

use dialtongue_core::speaker::{Profiles, Verifier};
use dialtongue_core::{Decoder, measure};

fn main() -> Result<(), Box<dyn Error>> {
    let [_, model, profiles, speaker, recording] = &Vec::from_iter(std::env::args())[..] else {
        return Err("usage: speaker_search MODEL PROFILES SPEAKER RECORDING".into());
    };
    let verifier = Verifier::load(model.as_ref())?;
    let profile = Profiles::new(profiles.as_ref(), Profiles::DEFAULT_TENANT).get(speaker)?;
    let searches = measure::speaker_searches(&verifier, &profile, Decoder::open(recording.as_ref(), None)?)?;
    let started = Instant::now();
    verifier.verify(&profile, Decoder::open(recording.as_ref(), None)?, None)?;
    println!("{}", serde_json::to_string(&(searches, started.elapsed().as_secs_f64()))?);
    Ok(())
}
