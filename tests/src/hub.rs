//! A stand-in for the Hugging Face hub on loopback, which serves ranges of one file and can misbehave.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

pub struct Hub {
    pub endpoint: String,
    state: Arc<State>,
}

struct State {
    file: Vec<u8>,
    sent: AtomicUsize,
    allowance: AtomicUsize,
}

impl Hub {
    pub fn serve(file: Vec<u8>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let state = Arc::new(State { file, sent: 0.into(), allowance: usize::MAX.into() });
        let hub = Self { endpoint: format!("http://{}", listener.local_addr().unwrap()), state: state.clone() };
        std::thread::spawn(move || listener.incoming().for_each(|stream| drop(answer(&state, &stream.unwrap()))));
        hub
    }

    pub fn bytes_sent(&self) -> usize {
        self.state.sent.load(SeqCst)
    }

    /// Once this many bytes have been sent in all, every answer is cut short.
    pub fn allow(&self, bytes: usize) {
        self.state.allowance.store(bytes, SeqCst);
    }
}

fn answer(state: &State, mut stream: &TcpStream) -> std::io::Result<()> {
    let head: Vec<String> =
        BufReader::new(stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let range = head.iter().find_map(|line| line.strip_prefix("range: bytes=")?.split_once('-'));
    let body = range.and_then(|(first, last)| state.file.get(first.parse::<usize>().ok()?..=last.parse().ok()?));
    let Some(body) = body else {
        return stream.write_all(b"HTTP/1.1 404 Not Found\r\ncontent-length: 0\r\nconnection: close\r\n\r\n");
    };
    write!(stream, "HTTP/1.1 206 Partial Content\r\ncontent-length: {}\r\nconnection: close\r\n\r\n", body.len())?;
    let count = body.len().min(state.allowance.load(SeqCst) - state.sent.load(SeqCst));
    state.sent.fetch_add(count, SeqCst);
    stream.write_all(&body[..count])
}
