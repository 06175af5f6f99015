//! Text files that users write.

use std::fs::File;
use std::io::{ErrorKind, Read};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytes;

use crate::error::{Error, Result, fail};

/// Reads UTF-8, or UTF-16 with a byte-order mark.
pub fn read_text(path: &Path) -> Result<String> {
    let mut text = String::new();
    match File::open(path).and_then(|file| DecodeReaderBytes::new(file).read_to_string(&mut text)) {
        Err(error) if error.kind() == ErrorKind::InvalidData => {
            fail!(Data, "{} is not UTF-8 text; save it as UTF-8, which spreadsheets call CSV UTF-8", path.display())
        }
        read => read.map(|_| text).map_err(Error::at(path)),
    }
}
