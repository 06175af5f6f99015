//! `dialtongue speaker` and `SpeakerService`, on invented voices.

use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use dialtongue_proto::v1::speaker_service_client::SpeakerServiceClient;
use dialtongue_proto::v1::{
    DeleteSpeakerRequest, Encoding, EnrolRequest, ListSpeakersRequest, Recording, VerifyRequest,
};
use dialtongue_tests::*;
use tonic::Code;

/// Voices that are neither in the world nor in the development data.
const CLIENT: u64 = 6;
const IMPOSTOR: u64 = 11;

pub struct Bench {
    pub scratch: Scratch,
    pub model: String,
    profiles: String,
}

impl Bench {
    pub fn new() -> Self {
        let scratch = Scratch::default();
        for (folder, voices, takes) in [("world", &[0, 1, 4, 5, 8, 9, 12, 13][..], 1), ("dev", &[2, 3, 7, 10], 3)] {
            for (voice, take) in voices.iter().flat_map(|&voice| (0..takes).map(move |take| (voice, take))) {
                scratch.write(&format!("{folder}/{voice}/{take}.wav"), wav(&[&invented_voice(voice, take, 12)]));
            }
        }
        let bench = Self { model: scratch.path("model"), profiles: scratch.path("profiles"), scratch };
        bench.train("0").exits(0, "only 4 true claims");
        bench
    }

    fn train(&self, seed: &str) -> Ran {
        let [dev, world] = ["dev", "world"].map(|folder| self.scratch.path(folder));
        cli(&["speaker", "train", "--out", &self.model, "--replace", "--seed", seed, "--dev", &dev, &world])
    }

    fn take(&self, voice: u64, take: u64, seconds: usize) -> String {
        self.scratch.write(&format!("{voice}-{take}.wav"), wav(&[&invented_voice(voice, take, seconds)]))
    }

    fn run(&self, arguments: &[&str]) -> Ran {
        let variables = [("DIALTONGUE_SPEAKER_MODEL", &self.model), ("DIALTONGUE_SPEAKER_PROFILES", &self.profiles)];
        run(command(&["speaker"]).args(arguments).envs(variables), &[])
    }

    /// Everything below the folder of profiles.
    fn stored(&self) -> Vec<PathBuf> {
        let entries = |folder: &PathBuf| std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
        entries(&self.profiles.clone().into()).flat_map(|tenant| entries(&tenant).chain([tenant])).collect()
    }

    fn profile(&self) -> PathBuf {
        self.stored().into_iter().find(|path| path.extension().is_some_and(|own| own == "profile")).unwrap()
    }
}

#[test]
fn a_speaker_is_accepted_and_an_impostor_is_not() {
    let bench = Bench::new();
    let (own, other) = (bench.take(CLIENT, 2, 8), bench.take(IMPOSTOR, 2, 8));
    bench.run(&["verify", "ana", &own]).exits(1, "there is no folder");
    bench.run(&["enrol", &own, &other]).exits(2, "name comes first");
    bench.run(&["enrol", "ana", &own]).exits(1, "it takes 10 s to enrol");
    bench.run(&["enrol", "ana", &bench.take(CLIENT, 0, 12), &bench.take(CLIENT, 1, 12)]).succeeds();

    assert_eq!(bench.run(&["verify", "--json", "ana", &own]).json()["accepted"], true);
    let silence = bench.scratch.write("silence.wav", wav(&[&ringback(12)]));
    let lines = bench.run(&["verify", "--json", "ana", &other, &silence, &own]).exits(1, "").json_lines();
    assert!(
        lines[0]["accepted"] == false && lines[1]["error"].is_string() && lines[2]["accepted"] == true,
        "{lines:?}"
    );
    assert!(lines[0]["count_ratio"].as_f64() < lines[2]["count_ratio"].as_f64());
    bench.run(&["verify", "ana", &other, &own]).exits(3, "");
    bench.run(&["verify", "bo", &own]).exits(1, "no speaker \"bo\" is enrolled");
    bench.run(&["verify", "--threshold", "-100", "ana", &other]).succeeds();
    bench.run(&["verify", "--threshold", "nan", "ana", &other]).exits(1, "must be a number");

    bench.run(&["enrol", "ana", &bench.take(IMPOSTOR, 0, 24)]).exits(1, "already enrolled");
    bench.run(&["verify", "ana", &own]).succeeds();
    bench.run(&["enrol", "--replace", "ana", &bench.take(IMPOSTOR, 0, 24)]).succeeds();
    bench.run(&["verify", "ana", &other]).succeeds();

    bench.train("0").succeeds();
    bench.run(&["verify", "ana", &other]).succeeds();
    bench.train("1").succeeds();
    bench.run(&["verify", "ana", &other]).exits(1, "enrolled with another speaker model");
    cli(&["identify", "--model", &bench.model, &own]).exits(1, "it verifies speakers");
}

#[test]
fn profiles_are_private_versioned_and_really_deleted_whatever_their_names() {
    let bench = Bench::new();
    let (speech, names) = (bench.take(CLIENT, 0, 12), ["../../escaped", "/absolute", "Ana", "ana", "line\nbreak"]);
    names.iter().for_each(|name| drop(bench.run(&["enrol", name, &speech]).succeeds()));
    bench.run(&["enrol", " ", &speech]).exits(2, "needs a name");
    assert_eq!(Vec::from_iter(bench.run(&["list", "--json"]).json_lines().iter().map(|line| &line["speaker"])), names);
    assert_eq!(bench.run(&["list"]).stdout.lines().count(), names.len());
    for path in bench.stored().into_iter().chain([&bench.profiles, &bench.model].map(PathBuf::from)) {
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o077, 0, "{path:?}");
    }
    names[1..].iter().for_each(|name| drop(bench.run(&["delete", name]).succeeds()));

    let (path, name) = (bench.profile(), names[0]);
    let mut bytes = std::fs::read(&path).unwrap();
    bytes[9_999] ^= 1;
    std::fs::write(&path, &bytes).unwrap();
    bench.run(&["verify", name, &speech]).exits(1, "it is damaged");
    bytes[0] = 2;
    let (body, checksum) = bytes[..272].split_last_chunk_mut().unwrap();
    *checksum = crc32fast::hash(body).to_le_bytes();
    std::fs::write(&path, &bytes).unwrap();
    bench.run(&["list"]).exits(1, "its format version is 2");

    std::fs::write(path.with_extension("unfinished"), "left by a crash").unwrap();
    bench.run(&["delete", name]).succeeds();
    bench.run(&["delete", name]).exits(1, "is enrolled");
    assert!(bench.stored().iter().all(|path| path.is_dir() || path.metadata().unwrap().len() == 0));
}

#[test]
fn training_needs_distinct_named_speakers() {
    let bench = Bench::new();
    let [dev, world, out] = ["dev", "world", "other"].map(|name| bench.scratch.path(name));
    let train = |dev: &str, world: &str| cli(&["speaker", "train", "--out", &out, "--dev", dev, world]);
    cli(&["train", "--out", &bench.model, &invented_corpus(&bench.scratch, "train", 0..6)])
        .exits(2, "a model of speakers");
    cli(&["speaker", "eval", "--model", &bench.model, "--enrol", &dev, &world]).exits(1, "both true and false claims");
    cli(&["speaker", "train", "--out", &bench.model, "--dev", &dev, &world]).exits(2, "pass --replace");
    train(&world, &world).exits(1, "in both the world and the development data");
    train(&world, &dev).exits(1, "the world has 4 speakers");
    train(&bench.scratch.write("a.csv", "path,language\na.wav,en\n"), &world).exits(1, "columns path and speaker");
    train(&bench.scratch.write("b.csv", "Path;Speaker\ndev/2/0.wav;x\n"), &world).exits(1, "two or more recordings");
}

#[tokio::test]
async fn the_service_is_off_unless_configured_and_then_agrees_with_the_command_line() {
    let (bench, plain) = (Bench::new(), Server::start(&[]));
    cli(&["speaker", "list", "--server", &plain.address]).exits(1, "does not verify speakers");
    run(&mut server_command(&["--speaker-model", &bench.model]), &[]).exits(2, "go together");

    let config = bench.scratch.write("server.toml", "speaker_model = 'model'\nspeaker_profiles = 'profiles'");
    let server = Server::start(&["--config", &config]);
    let mut client = SpeakerServiceClient::new(server.channel().await);
    let recording = |take, seconds| Recording {
        audio: linear16(&invented_voice(CLIENT, take, seconds)).into(),
        encoding: Encoding::Linear16.into(),
        sample_rate_hz: 8_000,
        ..Recording::default()
    };
    let enrol = EnrolRequest { speaker: "Zoë".into(), recordings: vec![recording(0, 24)], replace: false };
    let (mut second, twin) = (client.clone(), enrol.clone());
    let raced = <[_; 2]>::from(tokio::join!(client.enrol(enrol), second.enrol(twin)));
    assert_eq!(Vec::from_iter(raced.iter().filter_map(|one| Some(one.as_ref().err()?.code()))), [Code::AlreadyExists]);

    let claim = |recording| VerifyRequest { speaker: "Zoë".into(), recording, threshold: None };
    assert!(client.verify(claim(Some(recording(1, 8)))).await.unwrap().into_inner().accepted);
    for bad in [None, Some(recording(1, 1))] {
        assert_eq!(client.verify(claim(bad)).await.unwrap_err().code(), Code::InvalidArgument);
    }
    let files = [CLIENT, IMPOSTOR].map(|voice| bench.take(voice, 1, 8));
    for arguments in [
        &["verify", "--json", "Zoë", &files[0], &files[1]][..],
        &["list"],
        &["enrol", "bo", &files[0], &config],
        &["enrol", "--replace", "Zoë", &files[0], &files[0]],
    ] {
        assert_eq!(bench.run(&[arguments, &["--server", &server.address]].concat()), bench.run(arguments));
    }

    client.delete_speaker(DeleteSpeakerRequest { speaker: "Zoë".into() }).await.unwrap();
    assert_eq!(client.verify(claim(Some(recording(1, 8)))).await.unwrap_err().code(), Code::NotFound);
    assert!(client.list_speakers(ListSpeakersRequest {}).await.unwrap().into_inner().speakers.is_empty());
    drop((client, second));
    server.terminate();
    assert!(!server.wait().stderr.contains("Zo"));
}
