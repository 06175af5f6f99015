//! Properties of a call, whatever its bytes are and however they are cut.

use std::sync::{Arc, LazyLock};

use dialtongue_core::{Call, CallOptions, Decoder, Encoding, Event, Model, RawFormat, Result, Step};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

static MODEL: LazyLock<Arc<Model>> = LazyLock::new(|| Model::load("classic").unwrap());

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

fn any_sample() -> impl Strategy<Value = Vec<u8>> {
    let names = prop::sample::select(&["es-1.wav", "en-2.flac", "es-2.ogg"]);
    names.prop_map(|name| std::fs::read(format!("../samples/synthetic-{name}")).unwrap())
}

/// Pushes `bytes` in chunks of these sizes, in turn. Each channel's reports come out together.
fn reports(mut bytes: &[u8], raw: Option<RawFormat>, sizes: &[usize]) -> Result<Vec<dialtongue_core::Report>> {
    let mut call = Call::new(MODEL.clone(), Decoder::pushed(raw, usize::MAX), &CallOptions::default())?;
    let (mut sizes, mut reports) = (sizes.iter().cycle(), Vec::new());
    loop {
        match call.next_event()? {
            Step::Ready(Event::Update(report) | Event::Final(report)) => reports.push(report),
            Step::Ready(_) => {}
            Step::NeedsBytes if bytes.is_empty() => call.decoder().close(),
            Step::NeedsBytes => {
                call.decoder().push(bytes.split_off(..bytes.len().min(*sizes.next().unwrap())).unwrap())
            }
            Step::End => break,
        }
    }
    reports.sort_by_key(|report| report.channel);
    Ok(reports)
}

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn files_give_the_same_reports_however_they_are_cut(bytes in any_sample(), sizes in vec(1..3_000usize, 1..6)) {
        prop_assert_eq!(reports(&bytes, None, &sizes)?, reports(&bytes, None, &[usize::MAX])?);
    }

    #[test]
    fn so_does_headerless_audio(
        rate_hz in prop::sample::select(&[8_000, 11_025, 16_000, 7_919]),
        channels in 1..4u32,
        sizes in vec(1..500usize, 1..6),
    ) {
        let bytes = &std::fs::read("../samples/synthetic-en-1.wav")?[44..];
        let raw = Some(RawFormat::new(Encoding::Linear16, Some(rate_hz), Some(channels))?);
        let whole = reports(bytes, raw, &[usize::MAX])?;
        prop_assert!(whole.len() > channels as usize);
        prop_assert_eq!(reports(bytes, raw, &sizes)?, whole);
    }
}

proptest! {
    #![proptest_config(seeded(600))]

    #[test]
    fn damaged_files_give_an_error_or_sound_probabilities(
        mut bytes in any_sample(),
        length in 0..9_000usize,
        damage in vec((prop_oneof![0..64usize, 0..9_000usize], any::<u8>()), 0..8),
    ) {
        damage.into_iter().for_each(|(at, byte)| bytes[at] = byte);
        for report in reports(&bytes[..length], None, &[700]).unwrap_or_default() {
            let total: f64 = report.scores.iter().map(|score| score.probability).sum();
            prop_assert!(report.scores.is_empty() || (total - 1.0).abs() < 1e-9, "{report:?}");
        }
    }
}
