//! What is speech, and what is not.

use dialtongue_tests::*;
use rand::{RngExt, SeedableRng};

fn noise(count: usize, peak: i16) -> Vec<i16> {
    let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(1);
    (0..count).map(|_| random.random_range(-peak..peak)).collect()
}

#[test]
fn tones_hum_and_noise_are_not_speech() {
    let keys = [[697.0, 1209.0], [852.0, 1336.0], [941.0, 1477.0]].map(|key| tone(&key, 0.1, 0.1, 1)).concat();
    let mut click = vec![0; 16_000];
    click[8_000] = 30_000;
    let sounds = [
        ringback(20),
        tone(&[400.0, 450.0], 0.4, 0.2, 10),
        tone(&[480.0, 620.0], 0.5, 0.5, 10),
        tone(&[350.0, 440.0], 1.0, 0.0, 10),
        tone(&[1_100.0], 0.5, 3.0, 10),
        tone(&[2_100.0], 3.0, 0.1, 10),
        tone(&[50.0, 150.0, 250.0, 350.0, 450.0], 1.0, 0.0, 10),
        keys,
        click,
        noise(80_000, 60),
        noise(80_000, 9_000),
        vec![12_000; 80_000],
    ];
    let call = wav(&sounds.each_ref().map(Vec::as_slice));
    for mode in ["track", "route", "sample"] {
        let lines = identify_bytes(&["--mode", mode], &call).succeeds().json_lines();
        assert_eq!(Vec::from_iter(lines.iter().map(|line| &line["outcome"])), ["no_speech"; 12], "{mode}");
    }
}

#[test]
fn quiet_clipped_and_noisy_speech_is_found_where_it_is() {
    let speech = samples_of("es-1.wav");
    let rms = (speech.iter().map(|&sample| f64::from(sample).powi(2)).sum::<f64>() / speech.len() as f64).sqrt();
    let scaled =
        |wanted_rms: f64| Vec::from_iter(speech.iter().map(|&sample| (f64::from(sample) / rms * wanted_rms) as i16));
    let noisy =
        Vec::from_iter(scaled(2_000.0).iter().zip(noise(speech.len(), 1_100)).map(|(sample, noise)| sample + noise));
    for version in [scaled(184.0), scaled(40_000.0), noisy] {
        let call = wav(&[&[ringback(42), version, tone(&[480.0, 620.0], 0.5, 0.5, 5)].concat()]);
        let result = identify_bytes(&["--threshold", "0.5"], &call).json();
        assert_near(&result["speech_seconds"], 6.2, 0.8);
        assert_near(&result["segments"][0]["start_seconds"], 42.0, 0.5);
        assert_near(&result["segments"][0]["end_seconds"], 48.6, 0.6);
    }
}

#[test]
#[ignore = "needs the Whisper weights and the speech sets"]
fn music_and_everyday_noise_are_not_identified_and_a_real_call_is_heard() {
    let set = speech_set("nonspeech-test");
    let rows = std::fs::read_to_string(&set).unwrap();
    let paths = rows.lines().skip(1).map(|row| set.replace("nonspeech-test.csv", row.split(',').next().unwrap()));
    for model in ["classic", "auto"] {
        let mut identify = command(&["identify", "--json", "--model", model, "--languages", "en,es"]);
        let lines = run(identify.args(paths.clone()), &[]).succeeds().json_lines();
        let count = |outcome: &str| lines.iter().filter(|line| line["outcome"] == outcome).count();
        assert!(count("identified") == 0 && count("no_speech") >= lines.len() * 9 / 10, "{lines:?}");
    }

    let sides = cli(&["identify", "--json", &speech_set("calls").replace("calls.csv", "audio/calls")]).json_lines();
    assert!(sides.len() == 2 && sides.iter().all(|side| side["speech_seconds"].as_f64().unwrap() > 7.0), "{sides:?}");
}
