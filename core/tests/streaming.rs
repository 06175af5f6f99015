//! Properties of a call, whatever its bytes are and however they are cut.

use std::sync::{Arc, LazyLock};

use dialtongue_core::{
    Call, CallOptions, Decoder, Encoding, Event, Mode, Model, RawFormat, Report, Result, Session, SessionOptions, Step,
};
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
fn reports(bytes: &[u8], raw: Option<RawFormat>, sizes: &[usize]) -> Result<Vec<Report>> {
    reports_in(Mode::Track, bytes, raw, sizes)
}

fn reports_in(mode: Mode, mut bytes: &[u8], raw: Option<RawFormat>, sizes: &[usize]) -> Result<Vec<Report>> {
    let options = CallOptions { session: SessionOptions { mode, ..Default::default() }, ..Default::default() };
    let mut call = Call::new(MODEL.clone(), Decoder::pushed(raw, usize::MAX), &options)?;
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
        let (file, rate) = (std::fs::read("../samples/synthetic-en-1.wav")?, rate_hz as usize);
        let samples = file[44..].as_chunks::<2>().0;
        let bytes = &Vec::from_iter((0..2 * rate).flat_map(|at| samples[at * 8_000 / rate].repeat(channels as usize)));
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

/// Pieces of English, Spanish and silence, each with its length in samples.
fn call_of(pieces: &[(usize, usize)]) -> Vec<f32> {
    let sources = ["en", "es"].map(|name| std::fs::read(format!("../samples/synthetic-{name}-1.wav")).unwrap());
    let samples = |&(source, length): &(usize, usize)| {
        let bytes = sources.get(source).map_or(&[0, 0][..], |file| &file[44..]);
        bytes.as_chunks().0.iter().cycle().take(length).map(|&bytes| f32::from(i16::from_le_bytes(bytes)) / 32_768.0)
    };
    pieces.iter().flat_map(samples).collect()
}

proptest! {
    #![proptest_config(seeded(150))]

    #[test]
    fn each_mode_ends_the_same_with_or_without_updates_and_its_segments_are_in_order(
        pieces in vec((0..3usize, prop_oneof![1..9_000usize, 1..200_000usize]), 0..6),
        mode in prop::sample::select(&[Mode::Track, Mode::Track, Mode::Route, Mode::Sample]),
        chunk_samples in 1..9_000usize,
    ) {
        let call = call_of(&pieces);
        let [streamed, whole] = [(false, chunk_samples), (true, usize::MAX)].map(|(final_only, chunk_samples)| {
            let options = SessionOptions { mode, final_only, raw_scores: true, ..SessionOptions::default() };
            let mut session = Session::new(MODEL.clone(), &options).unwrap();
            for chunk in call.chunks(chunk_samples) {
                session.push(chunk);
                while let Some(event) = session.advance() {
                    if let Event::Final(report) = event {
                        return report;
                    }
                }
            }
            session.finish().unwrap()
        });
        prop_assert_eq!(&streamed, &whole);
        let edges = whole.segments.iter().flat_map(|segment| [segment.start_seconds, segment.end_seconds]);
        prop_assert!(edges.chain([whole.audio_seconds, call.len() as f64 / 8_000.0]).is_sorted(), "{whole:?}");
        // Every frame of speech is scored exactly once.
        if let (Some(score), Mode::Track) = (whole.scores.first(), mode) {
            prop_assert!((score.raw[1].count as f64 / 100.0 - whole.speech_seconds).abs() < 0.1, "{whole:?}");
        }
    }
}

proptest! {
    #![proptest_config(seeded(12))]

    #[test]
    fn what_sample_skips_does_not_depend_on_how_the_bytes_are_cut(
        channels in vec(vec((0..3usize, 300_000..700_000usize), 6), 1..3),
        rate_hz in prop::sample::select(&[8_000, 8_025]),
        sizes in vec(1..9_000usize, 1..6),
    ) {
        let calls = Vec::from_iter(channels.iter().map(|pieces| call_of(pieces)));
        let frames = calls.iter().map(Vec::len).min().unwrap();
        let samples = Vec::from_iter((0..frames).flat_map(|at| calls.iter().map(move |call| call[at])));
        let raw = Some(RawFormat::new(Encoding::Float32, Some(rate_hz), Some(calls.len() as u32))?);
        let whole = reports_in(Mode::Sample, bytemuck::cast_slice(&samples), raw, &[usize::MAX])?;
        prop_assert!((whole[0].audio_seconds - frames as f64 / f64::from(rate_hz)).abs() < 0.001, "{whole:?}");
        prop_assert_eq!(reports_in(Mode::Sample, bytemuck::cast_slice(&samples), raw, &sizes)?, whole);
    }
}

/// A NaN is refused wherever it is decoded, so one that goes unnoticed shows that its audio was not.
#[test]
fn sample_decodes_little_of_a_long_call_and_finds_speech_after_a_hold() {
    let mut samples = call_of(&[(1, 160_000), (2, 2_400_000), (0, 16_000_000)]);
    let raw = Some(RawFormat::new(Encoding::Float32, Some(8_000), None).unwrap());
    let judge = |samples: &[f32]| reports_in(Mode::Sample, bytemuck::cast_slice(samples), raw, &[100_000]);
    let clean = judge(&samples).unwrap();
    let starts = Vec::from_iter(clean[0].segments.iter().map(|segment| segment.start_seconds));
    assert_eq!(clean[0].language.as_ref().unwrap().as_str(), "en");
    assert!(starts[0] < 1_000.0 && starts[starts.len() - 1] > 1_600.0, "{starts:?}");

    let unnoticed = (0..8).map(|place| 12_000_000 + place * 777_777).filter(|&at| {
        let sample = std::mem::replace(&mut samples[at], f32::NAN);
        let is_same = judge(&samples).is_ok_and(|reports| reports == clean);
        samples[at] = sample;
        is_same
    });
    assert!(unnoticed.count() >= 6);
}

/// The server gathers audio until it is due, and measures delays from what was needed.
#[test]
fn no_report_comes_before_it_is_due_or_after_the_audio_that_it_needed() {
    let speech = &std::fs::read("../samples/synthetic-es-1.wav").unwrap()[44..];
    let bytes = [&[0; 9_000], &speech[..30_000], &[0; 20_000], &speech[30_000..]].concat();
    let raw = RawFormat::new(Encoding::Linear16, Some(8_000), None).unwrap();
    let mut call = Call::new(MODEL.clone(), Decoder::pushed(Some(raw), 0), &CallOptions::default()).unwrap();
    let (mut due_seconds, mut updates) = (0.0, 0);
    for frame in bytes.chunks_exact(320) {
        call.decoder().push(frame);
        while let Step::Ready(event) = call.next_event().unwrap() {
            if let Event::Update(report) = event {
                assert!(call.audio_seconds() >= due_seconds && report.needed_seconds == call.audio_seconds());
                updates += 1;
            }
        }
        if call.audio_seconds() >= due_seconds {
            due_seconds = call.due_seconds();
        }
    }
    assert!(updates > 10);
}
