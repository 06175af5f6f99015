//! Feeds a recording to the engine a piece at a time, as a socket would, and prints each update.
//!
//! `cargo run --release --example stream samples/synthetic-es-1.wav`

use dialtongue_core::{Call, CallOptions, Decoder, Event, Model, Step};

const PIECE_BYTES: usize = 320;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let bytes = std::fs::read(std::env::args().nth(1).ok_or("usage: stream FILE")?)?;
    let mut pieces = bytes.chunks(PIECE_BYTES);
    let mut call = Call::new(Model::load("classic")?, Decoder::pushed(None, bytes.len()), &CallOptions::default())?;
    loop {
        match call.next_event()? {
            Step::NeedsBytes => match pieces.next() {
                Some(piece) => call.decoder().push(piece),
                None => call.decoder().close(),
            },
            Step::Ready(Event::Update(report) | Event::Final(report)) => {
                let best =
                    report.scores.first().map(|best| format!("{} {:.1}%", best.language, 100.0 * best.probability));
                println!("{:5.1} s  {}  {}", report.audio_seconds, report.outcome, best.unwrap_or_default());
            }
            Step::Ready(Event::Progress) => {}
            Step::End => return Ok(()),
        }
    }
}
