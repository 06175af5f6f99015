//! The repository's samples, WAV files, and invented languages that are quick to learn.

use std::f32::consts::{PI, TAU};
use std::fmt::Write;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::{Scratch, repository};

/// The first two formants of five vowels.
const VOWELS_HZ: [[f32; 2]; 5] = [[300.0, 2300.0], [480.0, 1900.0], [800.0, 1300.0], [520.0, 950.0], [330.0, 750.0]];

pub fn sample(name: &str) -> String {
    format!("{}/samples/synthetic-{name}", repository().display())
}

/// The samples of one of the repository's WAV files.
pub fn samples_of(name: &str) -> Vec<i16> {
    std::fs::read(sample(name)).unwrap()[44..].as_chunks().0.iter().map(|&bytes| i16::from_le_bytes(bytes)).collect()
}

pub fn linear16(samples: &[i16]) -> Vec<u8> {
    samples.iter().flat_map(|sample| sample.to_le_bytes()).collect()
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

/// Hummed vowels. Every language has the same five, and steps through them by its own `stride`.
pub fn invented_speech(stride: usize, speaker: u64, seconds: usize) -> Vec<i16> {
    let mut random = ChaCha8Rng::seed_from_u64(speaker);
    let (voice, mut vowel) = (random.random_range(0.94..1.06), 0);
    let mut samples = Vec::new();
    while samples.len() < seconds * 8_000 {
        vowel = (vowel + if random.random_bool(0.9) { stride } else { random.random_range(0..5) }) % 5;
        let length = random.random_range(600..1_000);
        for at in 0..length {
            let formants: f32 = VOWELS_HZ[vowel].iter().map(|hz| (TAU * hz * voice * at as f32 / 8_000.0).sin()).sum();
            let swell = (PI * samples.len() as f32 / 5_000.0).sin().abs();
            samples.push((4_000.0 * swell * formants + random.random_range(-200.0..200.0)) as i16);
        }
    }
    samples.truncate(seconds * 8_000);
    samples
}

/// Writes `name/qaa/*.wav`, `name/qab/*.wav` and `name.csv`, and gives the manifest's path.
pub fn invented_corpus(scratch: &Scratch, name: &str, speakers: std::ops::Range<u64>) -> String {
    let mut manifest = String::from("path,language,speaker\n");
    for speaker in speakers {
        let (language, stride) = [("qaa", 1), ("qab", 2), ("qaa", 1)][speaker as usize % 3];
        let path = format!("{name}/{language}/{speaker}.wav");
        scratch.write(&path, wav(&[&invented_speech(stride, speaker, 5)]));
        writeln!(manifest, "{path},{language},s{speaker}").unwrap();
    }
    scratch.write(&format!("{name}.csv"), manifest)
}
