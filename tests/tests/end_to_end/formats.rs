//! Every form of a recording gives the clean file's result, or a message that names the cause.

use std::process::Command;

use dialtongue_tests::*;
use serde_json::Value;

fn identify(options: &[&str], bytes: &[u8]) -> Ran {
    run(command(&["identify", "--json", "-"]).args(options), bytes)
}

fn patched(bytes: &[u8], offset: usize, patch: &[u8]) -> Vec<u8> {
    [&bytes[..offset], patch, &bytes[offset + patch.len()..]].concat()
}

#[test]
fn unfinished_and_decorated_wavs_give_the_clean_result() {
    let clean = wav(&[&samples_of("es-1.wav")]);
    let expected = identify(&[], &clean).json();
    let mut forms = vec![
        [&clean[..36], b"LIST\x03\0\0\0abc\0", &clean[36..]].concat(),
        [&clean[..], b"LIST\0\x10\0\0", &[0x55; 4_096]].concat(),
    ];
    for size in [0, u32::MAX, 0x7fff_f000, 20_001, clean.len() as u32] {
        forms.push(patched(&patched(&clean, 4, &size.to_le_bytes()), 40, &size.to_le_bytes()));
    }
    for (index, form) in forms.iter().enumerate() {
        assert_eq!(identify(&[], form).json(), expected, "form {index}");
    }
    let floats =
        Vec::from_iter(samples_of("es-1.wav").iter().flat_map(|&sample| (f32::from(sample) / 32_768.0).to_le_bytes()));
    assert_eq!(identify(&["--encoding", "float32", "--rate", "8000"], &floats).json(), expected);
    assert_eq!(identify(&["--encoding", "linear16", "--rate", "8000"], &clean[44..]).json(), expected);
    assert_eq!(identify(&["--encoding", "mulaw"], &clean).json(), expected, "a header wins over the flags");
}

#[test]
fn a_truncated_file_gives_a_result_and_says_so() {
    let scratch = Scratch::default();
    for name in ["es-1.wav", "en-2.flac", "es-2.ogg"] {
        let bytes = std::fs::read(sample(name)).unwrap();
        assert_eq!(cli(&["identify", "--json", &sample(name)]).json(), identify(&[], &bytes).json(), "{name}");
        assert_eq!(identify(&[], &bytes).json()["truncated"], Value::Null, "{name}");
        let result = cli(&["identify", "--json", &scratch.write(name, &bytes[..bytes.len() * 2 / 3])]).json();
        assert!(result["truncated"] == true && result["speech_seconds"].as_f64().unwrap() > 2.0, "{name}: {result}");
    }
}

#[test]
fn bad_audio_gets_its_cause() {
    let clean = wav(&[&samples_of("es-1.wav")]);
    for (bytes, cause) in [
        (vec![], "the input is empty"),
        (clean[44..].to_vec(), "if this is headerless"),
        (clean[..30].to_vec(), "ends inside its header"),
        (clean[..44].to_vec(), "no audio after the header"),
        (patched(&clean, 20, &[0x31]), "WAV that holds GSM"),
        (patched(&clean, 22, &[0]), "channel count of 0"),
        (patched(&clean, 24, &[0xff; 4]), "4294967295 Hz"),
        (b"fLaC\0\0\0\x22 cut short".to_vec(), "the FLAC file"),
        (b"\0\0\0\x20ftypM4A \0\0\0\0".to_vec(), "M4A is not supported"),
    ] {
        let ran = identify(&[], &bytes).exits(1, cause);
        assert!(ran.json_lines()[0]["error"].as_str().unwrap().contains(cause));
    }
    identify(&["--encoding", "float32", "--rate", "8000"], &f32::NAN.to_le_bytes().repeat(99)).exits(1, "NaN");
}

#[test]
#[ignore = "needs ffmpeg"]
fn each_codec_and_rate_gives_nearly_the_clean_scores() {
    let (scratch, server) = (Scratch::default(), Server::start(&[]));
    let log_odds = |result: &Value| result["scores"][1]["log_likelihood"].as_f64().unwrap();
    let clean = cli(&["identify", "--json", &sample("es-1.wav")]).json();
    for (name, options) in [
        ("mu.wav", "-c:a pcm_mulaw"),
        ("a.wav", "-c:a pcm_alaw"),
        ("8.wav", "-c:a pcm_u8"),
        ("24.wav", "-c:a pcm_s24le -ar 48000"),
        ("32.wav", "-c:a pcm_s32le -ar 11025"),
        ("float.wav", "-c:a pcm_f32le -ar 22050"),
        ("double.wav", "-c:a pcm_f64le -ar 96000"),
        ("large.wav", "-rf64 always -ar 32000"),
        ("a.flac", "-ar 44100"),
        ("a.mp3", "-ar 44100 -b:a 128k"),
        ("bare.mp3", "-ar 16000 -b:a 64k -id3v2_version 0 -write_xing 0"),
        ("a.ogg", "-ar 16000 -q:a 8"),
        ("a.ulaw", "-f mulaw"),
        ("a.alaw", "-f alaw"),
        ("a.sln16", "-f s16le -ar 16000"),
    ] {
        let path = scratch.path(name);
        run(Command::new("ffmpeg").args(["-i", &sample("es-1.wav")]).args(options.split(' ')).arg(&path), &[])
            .succeeds();
        let result = cli(&["identify", "--json", &path]).json();
        assert_eq!((&result["language"], &result["truncated"]), (&clean["language"], &Value::Null), "{name}");
        // Eight bits add noise that is loud enough to change the sample's silent pauses.
        let tolerance = if name == "8.wav" { 2.5 } else { 1.0 };
        assert!((log_odds(&result) - log_odds(&clean)).abs() < tolerance, "{name}: {result} against {clean}");
        assert_eq!(cli(&["identify", "--json", "--server", &server.address, &path]).json(), result, "{name}");
    }
}

#[test]
#[ignore = "needs ffmpeg"]
fn an_mp3_is_read_to_its_end_whatever_its_header_says() {
    let scratch = Scratch::default();
    let (speech, silence) = (samples_of("es-1.wav"), vec![0; 100_000]);
    let encode = |name: &str, parts: &[&[i16]], options: &str| {
        let (from, to) = (scratch.write("in.wav", wav(&[&parts.concat()])), scratch.path(name));
        run(
            Command::new("ffmpeg").args(["-i", &from, "-ar", "44100", "-q:a", "2"]).args(options.split(' ')).arg(&to),
            &[],
        )
        .succeeds();
        to
    };
    let one = std::fs::read(encode("one.mp3", &[&speech], "-write_xing 1")).unwrap();
    let late = encode("late.mp3", &[&speech, &silence, &speech], "-write_xing 0");
    let early = encode("early.mp3", &[&silence, &speech, &speech], "-write_xing 0");
    for path in [&scratch.write("joined.mp3", one.repeat(2)), &late, &early] {
        let result = cli(&["identify", "--json", "--encoding", "mulaw", path]).json();
        assert!(
            (result["speech_seconds"].as_f64().unwrap() - 12.6).abs() < 0.5 && result["truncated"].is_null(),
            "{path}: {result}"
        );
    }
    let manifest = scratch.write("parts.csv", "path,language,start\nlate.mp3,es,19\nlate.mp3,es,40\n");
    let ran = cli(&["eval", "--json", "--seconds", "9", &manifest]).exits(1, "no audio after 40 s");
    assert_eq!(ran.json_lines()[0]["results"][0]["precision"], 1.0);
}
