//! Seeded fuzzing of the parsers: whatever the bytes are, there is no panic and no endless loop, and
//! pushing them in pieces gives what reading them whole does. `PROPTEST_CASES` makes it run longer.

use dialtongue_core::{Decoder, Encoding, RawFormat, Step};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed};

/// The first channel and whether it is cut short, or the error.
fn decode(mut decoder: Decoder, mut pieces: std::slice::Chunks<u8>) -> Result<(Vec<f32>, bool), String> {
    let mut samples = Vec::new();
    for _ in 0..100_000 {
        match decoder.next_block().map_err(|error| error.to_string())? {
            Step::Ready(channels) => samples.extend_from_slice(&channels[0]),
            Step::NeedsBytes => match pieces.next() {
                Some(piece) => decoder.push(piece),
                None => decoder.close(),
            },
            Step::End => return Ok((samples, decoder.is_truncated())),
        }
    }
    panic!("the decoder does not end");
}

fn check(bytes: &[u8], raw: Option<RawFormat>, piece_bytes: usize) -> Result<(), TestCaseError> {
    let whole = decode(Decoder::from_bytes(bytes.to_vec(), raw), [].chunks(1));
    prop_assert!(whole.iter().flat_map(|(samples, _)| samples).all(|sample| sample.is_finite()));
    prop_assert_eq!(decode(Decoder::pushed(raw, usize::MAX), bytes.chunks(piece_bytes)), whole);
    Ok(())
}

fn mostly(usual: &'static [u32]) -> impl Strategy<Value = u32> {
    prop_oneof![12 => select(usual), 1 => 0..300u32, 1 => any::<u32>()]
}

prop_compose! {
    fn wav_header()(
        tag in mostly(&[1, 3, 6, 7, 0x31, 0x28f, 0xfffe]),
        channels in mostly(&[1, 1, 2]),
        rate_hz in mostly(&[8_000, 16_000]),
        bits in mostly(&[8, 16, 24, 32, 64]),
        format_bytes in select(&[14, 16, 18, 20, 40]),
        extra in vec(any::<u8>(), 0..5),
        data_bytes in mostly(&[0, 65, 1_300, 0x7fff_f000, u32::MAX]),
    ) -> Vec<u8> {
        let mut format = [tag & 0xffff | channels << 16, rate_hz, 0, bits << 16, 0, 0, 1].map(u32::to_le_bytes).concat();
        format.resize(format_bytes, 0);
        let chunk = |name: &[u8], body: &[u8]| [name, &(body.len() as u32).to_le_bytes(), body, &[0][..body.len() % 2]].concat();
        [&b"RIFF\0\0\0\0WAVE"[..], &chunk(b"fmt ", &format), &chunk(b"fact", &extra), b"data", &data_bytes.to_le_bytes()].concat()
    }
}

prop_compose! {
    fn sphere_header()(
        size in mostly(&[256]),
        numbers in (mostly(&[8_000, 16_000]), mostly(&[1, 2]), mostly(&[1, 2, 3, 4]), mostly(&[0, 500])),
        coding in select(&["pcm", "pcm", "ulaw", "alaw", "pcm,embedded-shorten", "ü\u{0}"]),
        order in select(&["01", "10", "1", "0123"]),
    ) -> Vec<u8> {
        let (rate_hz, channels, bytes, count) = numbers;
        let text = format!(
            "NIST_1A\n{size:7}\nsample_rate -i {rate_hz}\nchannel_count -i {channels}\nsample_n_bytes -i {bytes}\n\
             sample_count -i {count}\nsample_coding -s3 {coding}\nsample_byte_format -s2 {order}\nend_head\n"
        );
        format!("{text:256}").into_bytes()
    }
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn wav_and_sphere(
        headers in vec(prop_oneof![wav_header(), sphere_header()], 10),
        body in vec(any::<u8>(), 0..2_000),
        damage in vec((any::<Index>(), any::<u8>()), 0..3),
        length in prop_oneof![0..300usize, Just(usize::MAX), Just(usize::MAX)],
        piece_bytes in 1..200usize,
    ) {
        for mut bytes in headers {
            damage.iter().for_each(|(at, byte)| *at.get_mut(&mut bytes) = *byte);
            bytes.extend(&body);
            bytes.truncate(length);
            check(&bytes, None, piece_bytes)?;
        }
    }

    #[test]
    fn headerless_audio(
        encoding in select(&[Encoding::Gsm, Encoding::G722, Encoding::Float32, Encoding::Alaw]),
        mut bytes in vec(any::<u8>(), 0..4_000),
        signed_frames in 0..120usize,
        piece_bytes in 1..200usize,
    ) {
        bytes.iter_mut().step_by(33).take(signed_frames).for_each(|first| *first = *first & 0x0f | 0xd0);
        check(&bytes, Some(RawFormat::new(encoding, Some(8_000), None)?), piece_bytes)?;
    }
}
