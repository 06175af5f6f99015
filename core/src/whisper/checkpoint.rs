//! The parts of a published `model.safetensors` that are needed.

use std::collections::BTreeMap;
use std::io::{Read, Seek, SeekFrom};
use std::ops::Range;

use ndarray::Array2;
use safetensors::Dtype;
use safetensors::tensor::Metadata;

use super::layout::POSITIONS;
use super::{LANGUAGE_COUNT, Network};
use crate::error::{Error, Result, fail};

/// The languages' tokens follow it.
const START_TOKEN: usize = 50_258;
const LONGEST_HEADER_BYTES: u64 = 1 << 20;

/// A list of byte ranges in a checkpoint. Their contents, end to end, are the excerpt.
pub struct Excerpt {
    pub(super) network: Network,
    ranges: Vec<Range<u64>>,
    /// By name, less its `model.` prefix: the offset in the excerpt, the rows and the columns.
    tensors: BTreeMap<String, (u64, usize, usize)>,
}

impl Excerpt {
    /// Reads the checkpoint's header through `fetch`, which gives a range of its bytes.
    pub fn plan(network: Network, fetch: impl Fn(Range<u64>) -> Result<Vec<u8>>) -> Result<Self> {
        let foreign = || Error::Model(format!("that is not the {network} checkpoint"));
        let length = fetch(0..8)?.try_into().map(u64::from_le_bytes).ok();
        let data_start = 8 + length.filter(|length| (2..LONGEST_HEADER_BYTES).contains(length)).ok_or_else(foreign)?;
        let header: Metadata = serde_json::from_slice(&fetch(8..data_start)?).map_err(|_| foreign())?;

        let mut excerpt = Self { network, ranges: Vec::new(), tensors: BTreeMap::new() };
        for full_name in header.offset_keys() {
            let (Some(name), Some(info)) = (full_name.strip_prefix("model."), header.info(&full_name)) else {
                continue;
            };
            let (&rows, rest) = info.shape.split_first().filter(|_| info.dtype == Dtype::F32).ok_or_else(foreign)?;
            let (wanted, columns) = (rows_needed(name, rows), rest.iter().product::<usize>());
            if wanted.end > rows {
                return Err(foreign());
            }
            let position = |row: usize| data_start + (info.data_offsets.0 + 4 * row * columns) as u64;
            excerpt.tensors.insert(name.to_owned(), (excerpt.bytes(), wanted.len(), columns));
            match excerpt.ranges.last_mut() {
                _ if wanted.is_empty() => {}
                Some(last) if last.end == position(wanted.start) => last.end = position(wanted.end),
                _ => excerpt.ranges.push(position(wanted.start)..position(wanted.end)),
            }
        }
        Ok(excerpt)
    }

    /// In the order of the checkpoint.
    pub fn ranges(&self) -> &[Range<u64>] {
        &self.ranges
    }

    /// The length of the excerpt.
    pub fn bytes(&self) -> u64 {
        self.ranges.iter().map(|range| range.end - range.start).sum()
    }

    /// A tensor, with all its axes after the first as the columns.
    pub(super) fn read(&self, file: &mut (impl Read + Seek), name: &str) -> Result<Array2<f32>> {
        let Some(&(offset, rows, columns)) = self.tensors.get(name) else {
            fail!(Model, "the checkpoint has no {name}")
        };
        let mut values = Array2::zeros((rows, columns));
        file.seek(SeekFrom::Start(offset))?;
        file.read_exact(bytemuck::cast_slice_mut(values.as_slice_mut().expect("rows are contiguous")))?;
        Ok(values)
    }
}

fn rows_needed(name: &str, rows: usize) -> Range<usize> {
    let is_unused =
        name.starts_with("decoder.") && (name.contains(".self_attn.q_proj") || name.contains(".self_attn.k_proj"));
    match name {
        "decoder.embed_tokens.weight" => START_TOKEN..START_TOKEN + 1 + LANGUAGE_COUNT,
        "decoder.embed_positions.weight" => 0..1,
        "encoder.embed_positions.weight" => 0..POSITIONS,
        _ if is_unused => 0..0,
        _ => 0..rows,
    }
}
