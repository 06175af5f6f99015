//! What an open call holds on the heap. This is alone in its program because it counts allocations.

use std::alloc::System;

use dialtongue_core::{Call, CallOptions, Decoder, Encoding, Model, RawFormat, Step};
use stats_alloc::{INSTRUMENTED_SYSTEM, StatsAlloc};

#[global_allocator]
static ALLOCATOR: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

fn bytes_held() -> usize {
    let totals = ALLOCATOR.stats();
    totals.bytes_allocated - totals.bytes_deallocated
}

#[test]
fn an_open_telephone_call_holds_under_100_kb_however_long_it_runs() {
    let model = Model::load("classic").unwrap();
    let speech = &std::fs::read("../samples/synthetic-en-1.wav").unwrap()[44..];
    // The tables that all calls share are made on first use.
    let mut first = Call::new(
        model.clone(),
        Decoder::from_bytes(speech.to_vec(), RawFormat::from_extension("a.sln".as_ref())),
        &CallOptions::default(),
    )
    .unwrap();
    while first.next_event().unwrap() != Step::End {}
    for (rate_hz, chunk_bytes) in [(8_000, 320), (8_000, 65_536), (16_000, 640), (44_100, 1_764), (48_000, 65_536)] {
        let before = bytes_held();
        let raw = RawFormat::new(Encoding::Linear16, Some(rate_hz), None).unwrap();
        let mut call = Call::new(model.clone(), Decoder::pushed(Some(raw), 0), &CallOptions::default()).unwrap();
        let mut most_held = 0;
        let samples = speech.as_chunks::<2>().0;
        let at_rate =
            (0..samples.len() * rate_hz as usize / 8_000).flat_map(|at| samples[at * 8_000 / rate_hz as usize]);
        let speech = Vec::from_iter(at_rate);
        for chunk in std::iter::repeat_n(&speech, 30).flat_map(|speech| speech.chunks(chunk_bytes)) {
            call.decoder().push(chunk);
            while call.next_event().unwrap() != Step::NeedsBytes {}
            most_held = most_held.max(bytes_held() - before - speech.capacity());
        }
        println!("{rate_hz} Hz in chunks of {chunk_bytes} bytes: {most_held} bytes");
        // The filter that brings music rates down to 8 kHz is as large as the rest.
        assert!(most_held < if rate_hz <= 16_000 { 100_000 } else { 120_000 });
    }
}
