//! Fetching, storing and removing weights.

use std::process::Command;

use dialtongue_tests::*;

const BASE_EXCERPT_BYTES: usize = 168_904_704;

fn against(hub: &Hub, scratch: &Scratch, mut command: Command) -> Ran {
    command.env_remove("DIALTONGUE_MODEL").env("HF_ENDPOINT", &hub.endpoint).env("NO_PROXY", "127.0.0.1");
    run(command.env("DIALTONGUE_CACHE", scratch.path("cache")), &[])
}

fn base_checkpoint() -> Vec<u8> {
    std::fs::read(format!("{}/whisper-base/model.safetensors", checkpoints())).unwrap()
}

#[test]
fn without_weights_the_default_model_fails_with_the_way_out() {
    let (hub, scratch) = (Hub::serve(Vec::new()), Scratch::default());
    for command in [command(&["identify", &sample("en-1.wav")]), server_command(&["--listen", "127.0.0.1:0"])] {
        let ran = against(&hub, &scratch, command).exits(1, "cannot load the model auto").exits(1, "404");
        assert_eq!(ran.exits(1, "models pull --out DIR").stdout, "");
    }
    let listed = against(&hub, &scratch, command(&["models", "list"])).succeeds().stdout;
    assert!(listed.contains("161.08 MiB to fetch"), "{listed}");

    against(&hub, &scratch, command(&["identify", "--languages", "en,xx", "a.wav"])).exits(2, "no language xx");
    let mut proxied = command(&["models", "pull"]);
    proxied.env("HTTPS_PROXY", "ht tp://bad");
    against(&hub, &scratch, proxied).exits(1, "HTTPS_PROXY is not a proxy address");

    let portal = Hub::serve(b"<html>Please sign in</html>".to_vec());
    against(&portal, &scratch, command(&["models", "pull"])).exits(1, "not the whisper-base checkpoint");
}

#[test]
#[ignore = "needs the Whisper checkpoints"]
fn a_cut_download_resumes_and_two_processes_fetch_once() {
    let (hub, scratch) = (Hub::serve(base_checkpoint()), Scratch::default());
    let identify = || against(&hub, &scratch, command(&["identify", "--json", "--model", "fast", &sample("en-1.wav")]));
    hub.allow(70_000_001);
    identify().exits(1, "Try again, which resumes");

    hub.allow(usize::MAX);
    std::thread::scope(|scope| {
        for process in [(); 2].map(|()| scope.spawn(identify)) {
            assert_eq!(process.join().unwrap().json()["scores"][0]["language"], "en");
        }
    });
    let sent = hub.bytes_sent();
    assert!((BASE_EXCERPT_BYTES..BASE_EXCERPT_BYTES + 100_000).contains(&sent), "{sent}");
    identify().succeeds();
    assert_eq!(hub.bytes_sent(), sent);

    let listed = against(&hub, &scratch, command(&["models", "remove", "fast"])).succeeds().stdout;
    assert!(listed.contains("161.08 MiB to fetch"), "{listed}");
}

#[test]
#[ignore = "needs the Whisper checkpoints"]
fn altered_weights_are_refused_and_not_kept() {
    let mut checkpoint = base_checkpoint();
    *checkpoint.last_mut().unwrap() ^= 1;
    let (hub, scratch) = (Hub::serve(checkpoint), Scratch::default());
    against(&hub, &scratch, command(&["models", "pull", "fast"])).exits(1, "not those of the pinned");
    assert!(crate::training::contents(&scratch.path("cache")).values().all(Vec::is_empty));
}

#[test]
#[ignore = "needs the Whisper checkpoints"]
fn a_folder_made_from_local_checkpoints_needs_no_network_or_cache() {
    let (hub, here, there) = (Hub::serve(Vec::new()), Scratch::default(), Scratch::default());
    let folder = there.path("offline");
    against(&hub, &here, command(&["models", "pull", "fast", "--from", &checkpoints(), "--out", &folder])).succeeds();
    let identify = |scratch, model| {
        against(&hub, scratch, command(&["identify", "--json", "--model", model, &sample("es-1.wav")]))
    };
    assert_eq!(identify(&there, &folder).json(), identify(&here, "fast").json());
    assert!(!std::fs::exists(there.path("cache")).unwrap());

    let mut weights = std::fs::read(there.path("offline/whisper-base-1.int8")).unwrap();
    weights[1_000_000] ^= 1;
    there.write("offline/whisper-base-1.int8", weights);
    identify(&there, &folder).exits(1, "whisper-base-1.int8 is damaged");
    run(&mut server_command(&["--model", &folder, "--check-config"]), &[]).exits(2, "whisper-base-1.int8 is damaged");

    std::fs::remove_file(there.path("offline/whisper-base-1.int8")).unwrap();
    let check = |scratch, model| against(&hub, scratch, server_command(&["--model", model, "--check-config"]));
    assert!(check(&there, &folder).succeeds().stdout.contains("A download is needed"));
    assert_eq!(check(&here, &folder).succeeds().stdout, "The settings are valid\n");

    here.write("cache/whisper-base-1.int8", "cut short");
    identify(&here, "fast").exits(1, "is damaged");
    check(&here, "fast").exits(2, "is damaged");
    assert!(against(&hub, &here, command(&["models", "list"])).succeeds().stdout.contains("damaged; pull it again"));
    against(&hub, &here, command(&["models", "pull", "fast", "--from", &checkpoints()])).succeeds();
    identify(&here, "fast").succeeds();
}
