//! Dialtongue's side of `benchmarks/pipeline.py`.
//!
//! Usage: `timing MODEL SAMPLES CALL_SECONDS`, where SAMPLES is a file of 8 kHz `f32`s. Prints the
//! seconds taken to score every call, the slicer's FLOP/s, and then each call's raw scores.

use std::error::Error;
use std::time::Instant;

use dialtongue_core::{Model, SAMPLE_RATE_HZ, Session, SessionOptions, measure};

const CHUNK_SAMPLES: usize = 6_400;

fn main() -> Result<(), Box<dyn Error>> {
    let [_, model, samples, call_seconds] = &Vec::from_iter(std::env::args())[..] else {
        return Err("usage: timing MODEL SAMPLES CALL_SECONDS".into());
    };
    let model = Model::load(model)?;
    let samples: Vec<f32> = bytemuck::pod_collect_to_vec(&std::fs::read(samples)?);
    let options = SessionOptions { raw_scores: true, final_only: true, ..SessionOptions::default() };

    let started = Instant::now();
    let mut reports = Vec::new();
    for call in samples.chunks(call_seconds.parse::<usize>()? * SAMPLE_RATE_HZ as usize) {
        let mut session = Session::new(model.clone(), &options)?;
        for chunk in call.chunks(CHUNK_SAMPLES) {
            session.push(chunk);
            while session.advance().is_some() {}
        }
        reports.extend(session.finish());
    }
    println!("{}", started.elapsed().as_secs_f64());
    println!("{}", measure::slicer_flops(&model).ok_or("the model has no slicer")?);

    for mut report in reports {
        report.scores.sort_by(|a, b| a.language.cmp(&b.language));
        println!("{}", Vec::from_iter(report.scores.iter().map(|score| score.raw[0].value.to_string())).join(" "));
    }
    Ok(())
}
