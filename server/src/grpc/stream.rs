//! One `StreamIdentify`. It runs as a task of its own, so that its limits hold for a client that never reads.

use std::sync::Arc;

use dialtongue_proto::v1::stream_identify_request::Part;
use dialtongue_proto::v1::{StreamIdentifyRequest, StreamIdentifyResponse};
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;
use tonic::{Code, Status, Streaming};

use super::request::Bounds;
use crate::failure::Kind;
use crate::pipeline::{Input, OpenCall};
use crate::server::Server;

/// A large message is fed in pieces, so that it is not copied whole.
const PIECE_BYTES: usize = 256 * 1024;

type Item = Result<StreamIdentifyResponse, Status>;
pub type Responses = ReceiverStream<Item>;

pub fn run(
    server: Arc<Server>,
    bounds: Bounds,
    call: OpenCall,
    requests: Streaming<StreamIdentifyRequest>,
) -> Responses {
    let (sender, responses) = mpsc::channel(2);
    let last_word = sender.clone().try_reserve_owned().expect("the channel is empty");
    tokio::spawn(async move {
        let ended = tokio::select! {
            biased;
            Err(status) = feed(&call, requests, &bounds) => Err(status),
            ended = relay(&server, &call, &sender) => ended,
            () = sender.closed() => Ok(()),
            failure = bounds.cut_off(&server) => Err(call.fail(failure).into()),
        };
        if let Err(status) = ended {
            last_word.send(Err(status));
        }
    });
    responses.into()
}

async fn feed(call: &OpenCall, mut requests: Streaming<StreamIdentifyRequest>, bounds: &Bounds) -> Result<(), Status> {
    let broken = |status: &Status| {
        let kind = match status.code() {
            Code::DeadlineExceeded => Kind::TimedOut,
            Code::OutOfRange => Kind::TooLarge,
            Code::ResourceExhausted => Kind::Overloaded,
            Code::Internal => Kind::Invalid,
            _ => Kind::Cancelled,
        };
        call.fail(kind.because(status.message()));
    };
    while let Some(request) = requests.message().await.inspect_err(broken)? {
        match request.part {
            Some(Part::Audio(audio)) => {
                for piece in audio.chunks(PIECE_BYTES) {
                    call.room().await;
                    call.feed(piece);
                }
            }
            Some(Part::Restart(_)) => {
                call.room().await;
                call.tell(Input::Restart);
            }
            Some(Part::Config(_)) => {
                return Err(call.fail(Kind::Invalid.because("only a stream's first message may be a config")).into());
            }
            None => {}
        }
        bounds.held.release();
    }
    call.tell(Input::Close);
    Ok(())
}

async fn relay(server: &Server, call: &OpenCall, sender: &mpsc::Sender<Item>) -> Result<(), Status> {
    let mut patience = server.patience();
    while let Some(event) = call.next_event().await? {
        if let Some(response) = StreamIdentifyResponse::new(event) {
            let _ = patience.wait(sender.send(Ok(response))).await.map_err(|failure| call.fail(failure))?;
        }
    }
    Ok(())
}
