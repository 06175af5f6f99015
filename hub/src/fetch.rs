//! Fetches an excerpt into a file that a later run can go on with, verifies it and prepares it.

use std::fs::{self, File};
use std::io::{self, BufReader, BufWriter, ErrorKind, Read, Seek, Write};
use std::path::Path;

use anyhow::{Result, bail, ensure};
use backon::{BlockingRetryable, ExponentialBuilder};
use dialtongue_core::whisper::{Excerpt, Network};
use indicatif::{HumanBytes, ProgressBar, ProgressFinish, ProgressStyle};
use ring::digest::{Context, SHA256};

use crate::source::{Source, pin};

const BUFFER_BYTES: usize = 1 << 20;

/// The caller holds the network's lock. `prepared` appears whole or not at all.
pub fn install(network: Network, source: &Source, partial: &Path, prepared: &Path) -> Result<()> {
    writeln!(io::stderr(), "Fetching {network} from {source} ({}, once)", HumanBytes(pin(network).excerpt_bytes))?;
    let read_all = |range: std::ops::Range<u64>| {
        let mut bytes = Vec::new();
        source.read(range)?.read_to_end(&mut bytes).map(|_| bytes)
    };
    let excerpt = Excerpt::plan(network, |range| Ok(with_retries(|| read_all(range.clone()))?))?;
    ensure!(excerpt.bytes() == pin(network).excerpt_bytes, "that is not the {network} checkpoint");

    let mut file = File::options().read(true).append(true).create(true).open(partial)?;
    let style = ProgressStyle::with_template("{msg} {wide_bar} {bytes}/{total_bytes} {eta}")?;
    let bar = ProgressBar::new(excerpt.bytes()).with_style(style).with_finish(ProgressFinish::AndClear);
    with_retries(|| fetch_the_rest(&excerpt, source, &file, &bar))?;

    bar.set_message("Verifying and converting");
    if sha256(&mut file)? != pin(network).sha256 {
        fs::remove_file(partial)?;
        bail!("its bytes are not those of the pinned {network} checkpoint, and were thrown away");
    }
    let unfinished = prepared.with_extension("unfinished");
    let mut output = BufWriter::new(File::create(&unfinished)?);
    excerpt.prepare(file, &mut output)?;
    output.into_inner()?.sync_all()?;
    fs::rename(unfinished, prepared)?;
    Ok(fs::remove_file(partial)?)
}

fn with_retries<T>(attempt: impl FnMut() -> io::Result<T>) -> io::Result<T> {
    let may_pass = |error: &io::Error| !matches!(error.kind(), ErrorKind::InvalidData | ErrorKind::StorageFull);
    attempt.retry(ExponentialBuilder::new().with_min_delay(std::time::Duration::from_millis(250))).when(may_pass).call()
}

fn fetch_the_rest(excerpt: &Excerpt, source: &Source, mut file: &File, bar: &ProgressBar) -> io::Result<()> {
    let mut held = file.metadata()?.len();
    bar.set_position(held);
    bar.reset_eta();
    for range in excerpt.ranges() {
        let start = range.end.min(range.start + held);
        held -= start - range.start;
        if start < range.end {
            let mut reader = BufReader::with_capacity(BUFFER_BYTES, bar.wrap_read(source.read(start..range.end)?));
            if io::copy(&mut reader, &mut file)? < range.end - start {
                return Err(io::Error::new(ErrorKind::UnexpectedEof, "the checkpoint is cut short"));
            }
        }
    }
    Ok(())
}

fn sha256(file: &mut File) -> io::Result<String> {
    file.rewind()?;
    let (mut digest, mut buffer) = (Context::new(&SHA256), vec![0; BUFFER_BYTES]);
    while let count @ 1.. = file.read(&mut buffer)? {
        digest.update(&buffer[..count]);
    }
    Ok(digest.finish().as_ref().iter().map(|byte| format!("{byte:02x}")).collect())
}
