//! NIST SPHERE: a text header of `name -type value` lines, then PCM or G.711.

use std::collections::HashMap;

use super::blocks::{Blocks, Coding};
use super::{Codec, Input, Layout, Step};
use crate::error::{Result, fail};

/// `NIST_1A`, and the header's size in seven columns, each on a line.
const OPENING_BYTES: usize = 16;
/// It is 1024 in nearly all files.
const LARGEST_HEADER_BYTES: usize = 64 * 1024;

pub struct Sphere {
    blocks: Blocks,
    /// What the header still promises. Pipes write no count or a wrong one, so it never ends the audio.
    frames_owed: u64,
}

impl Sphere {
    /// Reads the header; `None` if the bytes run out first.
    pub fn read(input: &mut Input) -> Result<Option<Self>> {
        let mut size = OPENING_BYTES;
        if input.want(size)? {
            let stated = String::from_utf8_lossy(&input.bytes()[8..size]).trim().parse().ok();
            let Some(stated @ OPENING_BYTES..=LARGEST_HEADER_BYTES) = stated else {
                fail!(Audio, "the SPHERE header does not give its size, or one up to {LARGEST_HEADER_BYTES} bytes");
            };
            size = stated;
        }
        if !input.want(size)? {
            if input.is_closed() {
                fail!(Audio, "the SPHERE file ends inside its header, before any audio");
            }
            return Ok(None);
        }
        let sphere = Self::parse(&String::from_utf8_lossy(&input.bytes()[OPENING_BYTES..size]).to_lowercase())?;
        input.consume(size);
        Ok(Some(sphere))
    }

    fn parse(header: &str) -> Result<Self> {
        let lines = header.lines().take_while(|line| line.trim() != "end_head").map(str::split_whitespace);
        let fields: HashMap<_, _> = lines.filter_map(|mut words| Some((words.next()?, words.nth(1)?))).collect();
        let number = |name: &str| fields.get(name).and_then(|value| value.parse::<f64>().ok());
        let Some(rate_hz) = number("sample_rate") else { fail!(Audio, "the SPHERE header has no sample_rate") };
        let layout = Layout::new(rate_hz.round() as u32, number("channel_count").unwrap_or(1.0) as usize)?;

        let (name, order) = (*fields.get("sample_coding").unwrap_or(&"pcm"), fields.get("sample_byte_format").copied());
        let coding = match (name, number("sample_n_bytes").unwrap_or(2.0) as usize, order) {
            _ if name.contains("embedded") || order.is_some_and(|order| order.starts_with("shortpack")) => {
                fail!(Audio, "the SPHERE file is compressed with shorten or the like; convert it with sph2pipe")
            }
            ("ulaw" | "mu-law", ..) | ("pcm", 1, Some("mu-law")) => Coding::Mulaw,
            ("alaw", ..) => Coding::Alaw,
            ("pcm", 1, _) => Coding::I8,
            ("pcm", 2, Some("01")) => Coding::I16,
            ("pcm", 2, Some("10")) => Coding::I16BigEndian,
            ("pcm", 3, Some("01" | "012")) => Coding::I24,
            ("pcm", 4, Some("01" | "0123")) => Coding::I32,
            (_, bytes, order) => fail!(
                Audio,
                "SPHERE with coding {name:.20}, {bytes} bytes a sample and byte order {:.20} is not supported",
                order.unwrap_or("unstated")
            ),
        };
        Ok(Self { blocks: Blocks::new(coding, layout)?, frames_owed: number("sample_count").unwrap_or(0.0) as u64 })
    }
}

impl Codec for Sphere {
    fn layout(&self) -> Layout {
        self.blocks.layout()
    }

    fn decode(&mut self, input: &mut Input, samples: &mut Vec<f32>, unwanted: u64) -> Result<Step<u64>> {
        let step = self.blocks.decode(input, samples, unwanted)?;
        if let Step::Ready(frames) = step {
            self.frames_owed = self.frames_owed.saturating_sub(frames);
        }
        Ok(step)
    }

    fn seek(&mut self, input: &mut Input, frame: u64) -> Result<u64> {
        let landed = self.blocks.seek(input, frame)?;
        self.frames_owed = self.frames_owed.saturating_sub(landed);
        Ok(landed)
    }

    fn is_truncated(&self) -> bool {
        self.frames_owed > 0
    }
}
