//! Turns the paths on the command line into a list of recordings.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use clap::Args;
use dialtongue_core::corpus::audio_files;
use dialtongue_core::{Channels, Decoder, Encoding, Error, RawFormat, Result};

const STDIN: &str = "-";

#[derive(Args)]
pub struct Headerless {
    /// mulaw, alaw, gsm, g722, linear16 or float32
    #[arg(long, help_heading = "Headerless audio")]
    encoding: Option<Encoding>,
    /// The sample rate, which linear16 and float32 need
    #[arg(long, value_name = "HZ", requires = "encoding", help_heading = "Headerless audio")]
    rate: Option<u32>,
    /// How many channels are interleaved [default: 1]
    #[arg(long, value_name = "N", requires = "encoding", help_heading = "Headerless audio")]
    channels: Option<u32>,
}

/// For commands that hear one channel of each recording.
#[derive(Args)]
pub struct OneChannel {
    /// A channel's number from 0, or mix. Audio with more than one needs it
    #[arg(long, value_name = "N|mix")]
    channel: Option<Channels>,
    #[command(flatten)]
    headerless: Headerless,
}

impl Headerless {
    pub fn expand(&self, paths: &[PathBuf]) -> Result<Vec<Input>> {
        expand(paths, self.encoding.map(|encoding| RawFormat::new(encoding, self.rate, self.channels)).transpose()?)
    }
}

impl OneChannel {
    pub fn expand(&self, paths: &[PathBuf]) -> Result<Vec<Input>> {
        self.headerless.expand(paths)
    }

    pub fn heard(&self) -> Channels {
        self.channel.unwrap_or_default()
    }
}

pub struct Input {
    path: PathBuf,
    /// What the audio is, if it turns out to have no header.
    pub raw: Option<RawFormat>,
    /// Whether that rests on no more than a name that ends in `.raw`.
    pub is_format_guessed: bool,
    /// Why it cannot be read, if that is already known.
    fault: Option<String>,
}

enum Source<'a> {
    File(&'a Path),
    Stdin,
}

impl Input {
    pub fn name(&self) -> String {
        self.path.display().to_string()
    }

    /// A pipe gives its bytes only once.
    pub fn can_be_read_again(&self) -> bool {
        matches!(self.source(), Ok(Source::File(path)) if path.is_file())
    }

    pub fn decoder(&self, heard: Channels) -> Result<Decoder> {
        let decoder = match self.source()? {
            Source::File(path) => Decoder::open(path, self.raw)?,
            Source::Stdin => Decoder::from_reader(io::stdin(), self.raw),
        };
        Ok(decoder.hearing(heard))
    }

    pub fn reader(&self) -> Result<Box<dyn Read + Send>> {
        Ok(match self.source()? {
            Source::File(path) => Box::new(File::open(path)?),
            Source::Stdin => Box::new(io::stdin()),
        })
    }

    fn source(&self) -> Result<Source<'_>> {
        match &self.fault {
            Some(fault) => Err(Error::Audio(fault.clone())),
            None if self.path.as_os_str() == STDIN => Ok(Source::Stdin),
            None => Ok(Source::File(&self.path)),
        }
    }
}

fn expand(paths: &[PathBuf], raw: Option<RawFormat>) -> Result<Vec<Input>> {
    if paths.iter().filter(|path| path.as_os_str() == STDIN).count() > 1 {
        return Err(Error::Options("standard input can be read only once".into()));
    }
    // The flags describe what a file's name does not. Only for a file that is named directly, or
    // called no more than `.raw`, can they be meant to overrule it.
    let input = |path: PathBuf, is_named: bool, fault| {
        let has_extension = |wanted| path.extension().is_some_and(|own| own.eq_ignore_ascii_case(wanted));
        let (by_name, is_mp3) = (RawFormat::from_extension(&path), has_extension("mp3"));
        let is_format_guessed = raw.is_none() && has_extension("raw");
        let raw = if is_named || has_extension("raw") { raw.or(by_name) } else { by_name.or(raw) };
        Input { raw: raw.filter(|_| !is_mp3), is_format_guessed, path, fault }
    };
    let mut inputs = Vec::new();
    for path in paths {
        if path.as_os_str() == STDIN || !path.is_dir() {
            inputs.push(input(path.clone(), true, None));
            continue;
        }
        let before = inputs.len();
        inputs.extend(audio_files(path).map(|found| match found {
            Ok(path) => input(path, false, None),
            Err((path, error)) => input(path, false, Some(error.to_string())),
        }));
        if inputs.len() == before {
            inputs.push(input(
                path.clone(),
                true,
                Some("the folder holds no file that is named like a recording".into()),
            ));
        }
    }
    Ok(inputs)
}
