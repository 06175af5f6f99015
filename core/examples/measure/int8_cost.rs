//! What 8 bits cost: Whisper's own accuracy on the yardstick, beside the plain `f32` reference's.

#[path = "../../tests/whisper/inputs.rs"]
mod inputs;
#[path = "../../tests/whisper/reference.rs"]
mod reference;

use dialtongue_core::corpus;
use dialtongue_core::whisper::Network;
use ndarray::Array1;
use rayon::prelude::*;

use self::inputs::{checkpoint, first_3_seconds, prepared, speech_folder};
use self::reference::Reference;

/// Common-28, with each language's position among Whisper's tokens.
const CANDIDATES: &str = "ar:13 ca:11 cs:24 cy:38 de:2 el:22 en:0 es:3 et:49 fa:41 fi:18 fr:6 hi:17 hu:27 id:16 it:15 ja:7 \
    nl:12 pl:10 pt:8 ro:25 ru:4 sv:14 ta:28 th:30 tr:9 vi:19 zh:1";

fn main() {
    let pairs = CANDIDATES.split(' ').map(|pair| pair.split_once(':').unwrap());
    let candidates: Vec<(&str, usize)> = pairs.map(|(tag, token)| (tag, token.parse().unwrap())).collect();
    let top = |logits: Array1<f32>| candidates.iter().max_by(|a, b| logits[a.1].total_cmp(&logits[b.1])).unwrap().0;
    let sets =
        ["fleurs.csv", "cv-dev.csv", "accents.csv"].map(|name| corpus::load(&speech_folder().join(name)).unwrap());
    let clips: Vec<_> =
        sets.iter().flatten().filter(|clip| candidates.iter().any(|(tag, _)| *tag == clip.language.as_str())).collect();
    for network in Network::ALL {
        let (reference, whisper) = (Reference::load(&checkpoint(network)), prepared(network));
        let judge = |clip: &&corpus::Clip| {
            let speech = first_3_seconds(&clip.path);
            let answers = [reference.logits(&speech), whisper.logits(whisper.read(&speech).state.view())].map(top);
            answers.map(|answer| 100.0 * f64::from(answer == clip.language.as_str()) / clips.len() as f64)
        };
        let [plain, int8] = clips.par_iter().map(judge).reduce(|| [0.0; 2], |a, b| [a[0] + b[0], a[1] + b[1]]);
        println!("{network}, {} clips: f32 {plain:.2}%, int8 {int8:.2}%", clips.len());
    }
}
