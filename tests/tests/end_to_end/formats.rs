//! Every form of a recording gives the clean file's result, or a message that names the cause.

use std::process::Command;

use dialtongue_tests::*;
use serde_json::Value;

fn patched(bytes: &[u8], offset: usize, patch: &[u8]) -> Vec<u8> {
    [&bytes[..offset], patch, &bytes[offset + patch.len()..]].concat()
}

#[test]
fn unfinished_and_decorated_wavs_give_the_clean_result() {
    let clean = wav(&[&samples_of("es-1.wav")]);
    let expected = identify_bytes(&[], &clean).json();
    let mut forms = vec![
        [&clean[..36], b"LIST\x03\0\0\0abc\0", &clean[36..]].concat(),
        [&clean[..], b"LIST\0\x10\0\0", &[0x55; 4_096]].concat(),
    ];
    for size in [0, u32::MAX, 0x7fff_f000, 20_001, clean.len() as u32] {
        forms.push(patched(&patched(&clean, 4, &size.to_le_bytes()), 40, &size.to_le_bytes()));
    }
    for (index, form) in forms.iter().enumerate() {
        assert_eq!(identify_bytes(&[], form).json(), expected, "form {index}");
    }
    let floats =
        Vec::from_iter(samples_of("es-1.wav").iter().flat_map(|&sample| (f32::from(sample) / 32_768.0).to_le_bytes()));
    assert_eq!(identify_bytes(&["--encoding", "float32", "--rate", "8000"], &floats).json(), expected);
    assert_eq!(identify_bytes(&["--encoding", "linear16", "--rate", "8000"], &clean[44..]).json(), expected);
    assert_eq!(identify_bytes(&["--encoding", "mulaw"], &clean).json(), expected, "a header wins over the flags");
}

fn sphere(fields: &str, audio: &[u8]) -> Vec<u8> {
    [format!("{:1024}", format!("NIST_1A\n   1024\nsample_rate -i 8000\n{fields}\nend_head\n")).as_bytes(), audio]
        .concat()
}

#[test]
fn sphere_in_either_byte_order_gives_the_clean_result() {
    let samples = samples_of("es-1.wav");
    let expected = identify_bytes(&[], &wav(&[&samples])).json();
    for (order, bytes_of) in [("01", i16::to_le_bytes as fn(_) -> _), ("10", i16::to_be_bytes)] {
        let fields = format!("sample_count -i {}\nsample_byte_format -s2 {order}", samples.len());
        let file = sphere(&fields, &Vec::from_iter(samples.iter().copied().flat_map(bytes_of)));
        assert_eq!(identify_bytes(&[], &file).json(), expected);
        assert_eq!(identify_bytes(&[], &file[..60_000]).json()["truncated"], true);
    }
}

#[test]
fn a_truncated_file_gives_a_result_and_says_so() {
    let scratch = Scratch::default();
    for name in ["es-1.wav", "en-2.flac", "es-2.ogg"] {
        let bytes = std::fs::read(sample(name)).unwrap();
        assert_eq!(cli(&["identify", "--json", &sample(name)]).json(), identify_bytes(&[], &bytes).json(), "{name}");
        assert_eq!(identify_bytes(&[], &bytes).json()["truncated"], Value::Null, "{name}");
        let result = cli(&["identify", "--json", &scratch.write(name, &bytes[..bytes.len() * 2 / 3])]).json();
        assert!(result["truncated"] == true && result["speech_seconds"].as_f64().unwrap() > 1.5, "{name}: {result}");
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
        (b"<!DOCTYPE html>\n<title>403 Forbidden</title>".to_vec(), "text, not audio"),
        ([b"\xff\xfb\x7e", &clean[44..]].concat(), "if this is headerless"),
        (patched(&clean, 20, &[0x11]), "WAV that holds ADPCM"),
        (patched(&clean, 20, &[0x31, 0, 2]), "GSM and G.722 have one channel"),
        (sphere("sample_coding -s26 pcm,embedded-shorten-v2.00", &[1; 99]), "sph2pipe"),
        (sphere("channel_count -i 5000", &[1; 99]), "channel count of 5000"),
        (sphere("", &[1; 99]), "byte order unstated"),
        (sphere("", &[])[..500].to_vec(), "ends inside its header"),
        (patched(&clean, 22, &[0]), "channel count of 0"),
        (patched(&clean, 24, &[0xff; 4]), "4294967295 Hz"),
        (b"fLaC\0\0\0\x22 cut short".to_vec(), "the FLAC file"),
        (b"\0\0\0\x20ftypM4A \0\0\0\0".to_vec(), "loses its index"),
    ] {
        let ran = identify_bytes(&[], &bytes).exits(1, cause);
        assert!(ran.json_lines()[0]["error"].as_str().unwrap().contains(cause));
    }
    identify_bytes(&["--encoding", "float32", "--rate", "8000"], &f32::NAN.to_le_bytes().repeat(99)).exits(1, "NaN");
    identify_bytes(&["--encoding", "gsm"], &clean[44..]).exits(1, "not GSM");
}

/// A file's name, and the program and options that make it.
const FORMS: [(&str, &str); 31] = [
    ("mu.wav", "ffmpeg -c:a pcm_mulaw"),
    ("a.wav", "ffmpeg -c:a pcm_alaw"),
    ("8.wav", "ffmpeg -c:a pcm_u8"),
    ("24.wav", "ffmpeg -c:a pcm_s24le -ar 48000"),
    ("32.wav", "ffmpeg -c:a pcm_s32le -ar 11025"),
    ("float.wav", "ffmpeg -c:a pcm_f32le -ar 22050"),
    ("double.wav", "ffmpeg -c:a pcm_f64le -ar 96000"),
    ("large.wav", "ffmpeg -rf64 always -ar 32000"),
    ("voicemail.WAV", "ffmpeg -c:a gsm_ms"),
    ("sox-gsm.wav", "sox -e gsm-full-rate"),
    ("g722.wav", "ffmpeg -c:a g722 -ar 16000"),
    ("a.sph", "sox -B"),
    ("mu.sph", "sox -e u-law"),
    ("a.flac", "ffmpeg -ar 44100"),
    ("a.mp3", "ffmpeg -ar 44100 -b:a 128k"),
    ("bare.mp3", "ffmpeg -ar 16000 -b:a 64k -id3v2_version 0 -write_xing 0"),
    ("a.ogg", "ffmpeg -ar 16000 -q:a 8"),
    ("voice.opus", "ffmpeg -application voip -b:a 16k"),
    ("wide.opus", "ffmpeg -ar 48000 -b:a 96k"),
    ("hybrid.opus", "ffmpeg -ar 48000 -application voip -b:a 24k -frame_duration 60"),
    ("a.webm", "ffmpeg -ar 48000"),
    ("a.m4a", "ffmpeg -ar 44100"),
    ("narrow.m4a", "ffmpeg -movflags +faststart"),
    ("fragments.m4a", "ffmpeg -ar 16000 -movflags empty_moov -frag_duration 1000000"),
    ("lossless.m4a", "ffmpeg -c:a alac"),
    ("a.ulaw", "ffmpeg -f mulaw"),
    ("a.alaw", "ffmpeg -f alaw"),
    ("a.sln16", "ffmpeg -f s16le -ar 16000"),
    ("a.raw", "ffmpeg -f s16le"),
    ("a.gsm", "ffmpeg -f gsm"),
    ("a.g722", "ffmpeg -f g722 -ar 16000"),
];

fn convert(scratch: &Scratch, from: &str, (name, recipe): (&str, &str)) -> String {
    let ((program, options), path) = (recipe.split_once(' ').unwrap(), scratch.path(name));
    let mut command = Command::new(program);
    run(command.args((program == "ffmpeg").then_some("-i")).arg(from).args(options.split(' ')).arg(&path), &[])
        .succeeds();
    path
}

#[test]
#[ignore = "needs ffmpeg, sox and the Whisper weights"]
fn each_form_gives_the_clean_answer_from_a_file_a_pipe_or_an_upload() {
    let (scratch, server) = (Scratch::default(), Server::start(&["--model", "fast"]));
    let options = ["--model", "fast", "--languages", "en,de,ru"];
    let identify = |more: &[&str]| cli(&[&["identify", "--json"], &options[..], more].concat()).json();
    let source = scratch.write("source.wav", wav(&[&[ringback(6), samples_of("en-1.wav")].concat()]));
    for form @ (name, _) in FORMS {
        let path = convert(&scratch, &source, form);
        let result = identify(&[&path]);
        assert_eq!((&result["language"], &result["truncated"]), (&"en".into(), &Value::Null), "{name}: {result}");
        assert_near(&result["segments"][0]["start_seconds"], 6.0, 0.25);
        assert_eq!(identify(&["--server", &server.address, &path]), result, "{name}");

        let encoding: &[&str] = match name.rsplit_once('.').unwrap().1 {
            codec @ ("ulaw" | "alaw" | "gsm" | "g722") => &["--encoding", codec],
            "raw" => &["--encoding", "linear16", "--rate", "8000"],
            "sln16" => &["--encoding", "linear16", "--rate", "16000"],
            _ => &[],
        };
        let bytes = std::fs::read(&path).unwrap();
        assert_eq!(identify_bytes(&[&options[..], encoding].concat(), &bytes).json(), result, "{name}");

        // The others have no length to fall short of, or keep their index at the end.
        if name.ends_with("wav") && name != "large.wav"
            || ["voicemail.WAV", "a.sph", "voice.opus", "narrow.m4a", "a.webm", "a.gsm"].contains(&name)
        {
            let cut = identify(&[&scratch.write(name, &bytes[..bytes.len() * 9 / 10 / 33 * 33 + 1])]);
            assert!(cut["truncated"] == true && cut["speech_seconds"].as_f64().unwrap() > 2.0, "{name}: {cut}");
        }
    }
}

#[test]
#[ignore = "needs ffmpeg and sox"]
fn the_samples_of_each_form_are_those_that_ffmpeg_decodes() {
    let scratch = Scratch::default();
    for form @ (name, _) in FORMS
        .into_iter()
        .filter(|(name, _)| !matches!(name.rsplit('.').next(), Some("raw" | "sln16" | "ulaw" | "alaw")))
    {
        let path = convert(&scratch, &sample("es-1.wav"), form);
        let (ours, theirs) =
            (decoded(&path), decoded(convert(&scratch, &path, (&format!("{name}.wav"), "ffmpeg -ar 8000"))));
        // Decoders differ in how much of a codec's delay they take out.
        let likeness = |shift: usize| {
            let dot = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f32>();
            let (ours, theirs) = (&ours[shift..][..16_000], &theirs[100..][..16_000]);
            2.0 * dot(ours, theirs) / (dot(ours, ours) + dot(theirs, theirs))
        };
        let best = (0..1_200).map(likeness).fold(0.0, f32::max);
        assert!(best > 0.9 && ours.len().abs_diff(theirs.len()) < 1_500, "{name}: {best}");
    }
}

#[test]
#[ignore = "needs ffmpeg"]
fn a_damaged_byte_does_not_cost_the_recording() {
    let scratch = Scratch::default();
    let source = scratch.write("source.wav", wav(&[&samples_of("es-1.wav").repeat(3)]));
    for name in ["a.opus", "a.ogg", "a.m4a", "a.webm"] {
        let clean = std::fs::read(convert(&scratch, &source, (name, "ffmpeg -ar 16000"))).unwrap();
        for at in (4..9).map(|tenths| clean.len() * tenths / 10) {
            let result = cli(&["identify", "--json", &scratch.write(name, patched(&clean, at, &[!clean[at]]))]).json();
            assert!(result["speech_seconds"].as_f64().unwrap() > 12.0, "{name} at {at}: {result}");
            if result["truncated"].is_null() {
                assert_near(&result["audio_seconds"], 20.7, 0.3);
            }
        }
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

#[test]
#[ignore = "needs ffmpeg and sox"]
fn sample_keeps_true_times_in_each_form_that_it_passes_over() {
    let (scratch, server) = (Scratch::default(), Server::start(&[]));
    let speech = samples_of("es-1.wav").repeat(60);
    let source = scratch.write("source.wav", wav(&[&speech]));
    let names = ["mu.wav", "sox-gsm.wav", "a.sph", "a.flac", "bare.mp3", "a.ogg", "narrow.m4a", "a.g722"];
    let opus = ["a.opus", "a.webm"].map(|name| (name, "ffmpeg -b:a 24k -compression_level 0"));
    for form @ (name, _) in FORMS.into_iter().filter(|(name, _)| names.contains(name)).chain(opus) {
        let path = convert(&scratch, &source, form);
        let sample = |more: &[&str]| cli(&[&["identify", "--json", "--mode", "sample", &path], more].concat()).json();
        let result = sample(&[]);
        assert!(result["speech_seconds"] == 12.0 && result["truncated"].is_null(), "{name}: {result}");
        assert_near(&result["audio_seconds"], speech.len() as f64 / 8_000.0, 0.3);
        assert_eq!(sample(&["--server", &server.address]), result, "{name}");
    }
}
