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
fn an_open_call_holds_under_100_kb_however_long_it_runs() {
    let model = Model::load("classic").unwrap();
    let speech = &std::fs::read("../samples/synthetic-en-1.wav").unwrap()[44..];
    for (rate_hz, chunk_bytes) in [(8_000, 320), (8_000, 65_536), (16_000, 640), (44_100, 1_764), (48_000, 65_536)] {
        let before = bytes_held();
        let raw = RawFormat::new(Encoding::Linear16, Some(rate_hz), None).unwrap();
        let mut call = Call::new(model.clone(), Decoder::pushed(Some(raw), 0), &CallOptions::default()).unwrap();
        let mut most_held = 0;
        for chunk in std::iter::repeat_n(speech, 100).flat_map(|speech| speech.chunks(chunk_bytes)) {
            call.decoder().push(chunk);
            while call.next_event().unwrap() != Step::NeedsBytes {}
            most_held = most_held.max(bytes_held() - before);
        }
        println!("{rate_hz} Hz in chunks of {chunk_bytes} bytes: {most_held} bytes");
        assert!(most_held < 100_000);
    }
}
