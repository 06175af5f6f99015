//! The repository's samples, WAV files, and invented languages that are quick to learn.

use std::f32::consts::TAU;
use std::fmt::Write;
use std::path::Path;

use dialtongue_core::{Decoder, Step};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::{Scratch, repository};

pub fn sample(name: &str) -> String {
    format!("{}/samples/synthetic-{name}", repository().display())
}

/// The samples of one of the repository's WAV files.
pub fn samples_of(name: &str) -> Vec<i16> {
    std::fs::read(sample(name)).unwrap()[44..].as_chunks().0.iter().map(|&bytes| i16::from_le_bytes(bytes)).collect()
}

/// A file's first channel, at 8 kHz.
pub fn decoded(path: impl AsRef<Path>) -> Vec<f32> {
    let (mut decoder, mut samples) = (Decoder::open(path.as_ref(), None).unwrap(), Vec::new());
    while let Step::Ready(channels) = decoder.next_block().unwrap() {
        samples.extend_from_slice(&channels[0]);
    }
    samples
}

pub fn linear16(samples: &[i16]) -> Vec<u8> {
    samples.iter().flat_map(|sample| sample.to_le_bytes()).collect()
}

pub fn mulaw(samples: &[i16]) -> Vec<u8> {
    samples.iter().map(|&sample| audio_codec_algorithms::encode_ulaw(sample)).collect()
}

/// 16 bits at 8 kHz, with a 44-byte header.
pub fn wav(channels: &[&[i16]]) -> Vec<u8> {
    let frames = channels.iter().map(|channel| channel.len()).max().unwrap();
    let frame = |at: usize| channels.iter().map(move |channel| channel.get(at).copied().unwrap_or(0));
    let data = linear16(&Vec::from_iter((0..frames).flat_map(frame)));
    let (count, size) = (channels.len() as u32, data.len() as u32);
    let format = [16, 1 | count << 16, 8_000, 16_000 * count, (2 * count) | 16 << 16].map(u32::to_le_bytes);
    [b"RIFF", &(size + 36).to_le_bytes()[..], b"WAVEfmt ", format.as_flattened(), b"data", &size.to_le_bytes(), &data]
        .concat()
}

/// Language 1 or 2: scraps of one sample in a random order, at a speed that is the speaker's own.
pub fn invented_speech(language: usize, speaker: u64, seconds: usize) -> Vec<i16> {
    let source = samples_of(["en-1.wav", "es-1.wav"][language - 1]);
    let mut random = ChaCha8Rng::seed_from_u64(speaker);
    scraps(&source, random.random_range(0.96..1.04), seconds, &mut random)
}

/// Voices differ far more than [`invented_speech`]'s speakers do, and each take is new speech.
pub fn invented_voice(voice: u64, take: u64, seconds: usize) -> Vec<i16> {
    let source = samples_of(["en-1.wav", "es-1.wav"][voice as usize % 2]);
    scraps(&source, 0.76 + 0.07 * (voice / 2) as f32, seconds, &mut ChaCha8Rng::seed_from_u64(100 * voice + take))
}

fn scraps(source: &[i16], speed: f32, seconds: usize, random: &mut ChaCha8Rng) -> Vec<i16> {
    let mut samples = Vec::new();
    while samples.len() < seconds * 8_000 {
        let start = random.random_range(0..source.len() - 12_000);
        samples.extend((0..random.random_range(4_000..8_000)).map(|at| {
            let (whole, fraction) = ((at as f32 * speed) as usize + start, (at as f32 * speed).fract());
            (f32::from(source[whole]) * (1.0 - fraction) + f32::from(source[whole + 1]) * fraction) as i16
        }));
    }
    samples.truncate(seconds * 8_000);
    samples
}

/// Pitches that sound together, on and off for these seconds in turn.
pub fn tone(pitches_hz: &[f32], on: f32, off: f32, seconds: usize) -> Vec<i16> {
    let sample =
        |time: f32| pitches_hz.iter().map(|hz| 3_000.0 * (TAU * (hz * time).fract()).sin()).sum::<f32>() as i16;
    (0..seconds * 8_000)
        .map(|at| at as f32 / 8_000.0)
        .map(|time| if time % (on + off) < on { sample(time) } else { 0 })
        .collect()
}

pub fn ringback(seconds: usize) -> Vec<i16> {
    tone(&[440.0, 480.0], 2.0, 4.0, seconds)
}

/// Writes `name/qaa/*.wav`, `name/qab/*.wav` and `name.csv`, and gives the manifest's path.
pub fn invented_corpus(scratch: &Scratch, name: &str, speakers: std::ops::Range<u64>) -> String {
    let mut manifest = String::from("path,language,speaker\n");
    for speaker in speakers {
        let (language, number) = [("qaa", 1), ("qab", 2), ("qaa", 1)][speaker as usize % 3];
        let path = format!("{name}/{language}/{speaker}.wav");
        scratch.write(&path, wav(&[&invented_speech(number, speaker, 5)]));
        writeln!(manifest, "{path},{language},s{speaker}").unwrap();
    }
    scratch.write(&format!("{name}.csv"), manifest)
}

/// Trains a model that is sure of the invented languages, and gives its folder.
pub fn invented_model(scratch: &Scratch) -> String {
    let model = scratch.path("invented");
    crate::cli(&["train", "--out", &model, &invented_corpus(scratch, "train", 100..118)]).succeeds();
    model
}
