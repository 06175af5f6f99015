//! A queue of bytes that the caller pushes to, or that refills itself from a file or pipe.

use std::io::{self, Cursor, Read, Seek, SeekFrom};
use std::mem;

use symphonia::core::io::{MediaSource, ReadOnlySource};

use super::sniff::ContainerKind;
use crate::error::{Result, fail};

const READ_BYTES: usize = 38_400;
/// Of an M4A file from a pipe, which is held whole. That is over ten hours at 192 kbit/s.
const PIPED_LIMIT_BYTES: usize = 1 << 30;

pub struct Input {
    buffer: Vec<u8>,
    consumed: usize,
    source: Option<Box<dyn MediaSource>>,
    closed: bool,
    limit_bytes: usize,
}

impl Input {
    pub fn pushed(limit_bytes: usize) -> Self {
        Self { buffer: Vec::new(), consumed: 0, source: None, closed: false, limit_bytes }
    }

    pub fn pulled(source: Box<dyn MediaSource>) -> Self {
        Self { source: Some(source), ..Self::pushed(PIPED_LIMIT_BYTES) }
    }

    pub fn push(&mut self, bytes: &[u8]) {
        self.buffer.extend_from_slice(bytes);
    }

    pub fn close(&mut self) {
        self.closed = true;
    }

    /// Whether [`bytes`](Self::bytes) is all that there will ever be.
    pub fn is_closed(&self) -> bool {
        self.closed
    }

    pub fn bytes(&self) -> &[u8] {
        &self.buffer[self.consumed..]
    }

    pub fn consume(&mut self, count: usize) {
        self.consumed += count;
    }

    /// Whether at least `count` bytes are at hand, after reading more if there is a source.
    pub fn want(&mut self, count: usize) -> Result<bool> {
        while self.bytes().len() < count {
            self.buffer.drain(..mem::take(&mut self.consumed));
            let Some(source) = self.source.as_mut().filter(|_| !self.closed) else {
                self.buffer.shrink_to_fit();
                return Ok(false);
            };
            let held = self.buffer.len();
            self.buffer.resize(held + READ_BYTES, 0);
            let read = source.read(&mut self.buffer[held..]);
            self.buffer.truncate(held + read.as_ref().map_or(0, |&count| count));
            match read {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                read => self.closed = read? == 0,
            }
        }
        Ok(true)
    }

    /// Jumps `count` bytes ahead, if the source can seek and reaches that far.
    pub fn jump(&mut self, count: u64) -> Result<bool> {
        let held = self.bytes().len() as u64;
        let Some(source) = self.source.as_mut().filter(|source| source.is_seekable()) else {
            return Ok(false);
        };
        let target = (source.stream_position()? - held).saturating_add(count);
        if source.byte_len().is_none_or(|length| target > length) {
            return Ok(false);
        }
        source.seek(SeekFrom::Start(target))?;
        self.consumed = self.buffer.len();
        self.closed = false;
        Ok(true)
    }

    /// All of the input as a reader; `None` while pushed bytes are still arriving.
    pub fn take_source(&mut self, kind: ContainerKind) -> Result<Option<Box<dyn MediaSource>>> {
        if kind == (ContainerKind::M4a { has_index_first: false })
            && self.source.as_ref().is_some_and(|source| !source.is_seekable())
        {
            self.want(self.limit_bytes + 1)?;
            self.source = None;
        }
        if self.buffer.len() > self.limit_bytes {
            fail!(
                Limit,
                "the {kind} upload is over the limit of {} bytes; stream WAV or headerless audio, which have none",
                self.limit_bytes
            );
        }
        Ok(match self.source.take() {
            Some(mut source) if source.is_seekable() => {
                source.rewind()?;
                Some(source)
            }
            Some(source) => Some(Box::new(ReadOnlySource::new(Cursor::new(mem::take(&mut self.buffer)).chain(source)))),
            None if self.closed => Some(Box::new(Cursor::new(mem::take(&mut self.buffer)))),
            None => None,
        })
    }
}
