//! Turns the paths on the command line into a list of things to identify.

use std::path::{Path, PathBuf};

use dialtongue_core::corpus::audio_files;
use dialtongue_core::{Error, RawFormat, Result};

const STDIN: &str = "-";

pub struct Input {
    path: PathBuf,
    /// What the audio is, if it turns out to have no header.
    pub raw: Option<RawFormat>,
    /// Why it cannot be read, if that is already known.
    fault: Option<String>,
}

pub enum Source<'a> {
    File(&'a Path),
    Stdin,
}

impl Input {
    pub fn name(&self) -> String {
        self.path.display().to_string()
    }

    pub fn source(&self) -> Result<Source<'_>> {
        match &self.fault {
            Some(fault) => Err(Error::Audio(fault.clone())),
            None if self.path.as_os_str() == STDIN => Ok(Source::Stdin),
            None => Ok(Source::File(&self.path)),
        }
    }
}

pub fn expand(paths: &[PathBuf], raw: Option<RawFormat>) -> Result<Vec<Input>> {
    if paths.iter().filter(|path| path.as_os_str() == STDIN).count() > 1 {
        return Err(Error::Options("standard input can be read only once".into()));
    }
    // The flags describe what a file's name does not. Only for a file that is named directly, or
    // called no more than `.raw`, can they be meant to overrule it.
    let input = |path: PathBuf, is_named: bool, fault| {
        let has_extension = |wanted| path.extension().is_some_and(|own| own.eq_ignore_ascii_case(wanted));
        let (by_name, is_mp3) = (RawFormat::from_extension(&path), has_extension("mp3"));
        let raw = if is_named || has_extension("raw") { raw.or(by_name) } else { by_name.or(raw) };
        Input { raw: raw.filter(|_| !is_mp3), path, fault }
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
