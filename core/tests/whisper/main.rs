//! The 8-bit networks against a plain reference, and that reference against `transformers`.

mod inputs;
mod reference;

use dialtongue_core::whisper::Network;
use ndarray::Array1;

use self::inputs::{checkpoint, first_3_seconds, prepared, speech_folder};
use self::reference::Reference;

/// A constant added to every logit changes nothing.
fn distance(one: &Array1<f32>, other: &Array1<f32>) -> f32 {
    (one - other).std(0.0)
}

#[test]
#[ignore = "needs the Whisper checkpoints and the speech sets"]
fn the_reference_agrees_with_transformers_and_int8_with_the_reference() {
    for network in Network::ALL {
        let (reference, whisper) = (Reference::load(&checkpoint(network)), prepared(network));
        let recorded =
            include_str!("transformers.txt").lines().filter_map(|line| line.strip_prefix(&format!("{network} ")));
        assert_eq!(recorded.clone().count(), 4);
        for (path, logits) in recorded.map(|line| line.split_once(' ').unwrap()) {
            let speech = first_3_seconds(&speech_folder().join(path));
            let (plain, theirs) =
                (reference.logits(&speech), logits.split(' ').map(|logit| logit.parse().unwrap()).collect());
            let (gap, rounding) =
                (distance(&plain, &theirs), distance(&whisper.logits(whisper.read(&speech).state.view()), &plain));
            println!(
                "{network} {path}: {gap:.3} from transformers, {rounding:.3} from int8; logits spread {:.1}",
                plain.std(0.0)
            );
            assert!(gap < 0.05 && rounding < 0.35);
        }
    }
}
