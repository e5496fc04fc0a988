//! The text of a file, as editors on any system save it.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::Error;
use crate::error::refuse;

const LARGEST_FILE: u64 = 64_000_000;

/// Reads UTF-8, or UTF-16 with a byte-order mark.
pub(super) fn read(path: &Path) -> Result<String, Error> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(LARGEST_FILE + 1).read_to_end(&mut bytes))
        .map_err(|error| Error::new(format!("cannot read it: {error}")))?;
    if bytes.len() as u64 > LARGEST_FILE {
        refuse!(
            "a study file may be at most {}",
            crate::format_size(LARGEST_FILE)
        );
    }
    match &bytes[..] {
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes),
        _ => String::from_utf8(bytes).or_else(|error| {
            let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
            let line = 1 + valid.iter().filter(|byte| **byte == b'\n').count();
            refuse!("line {line} is not UTF-8; save the file as UTF-8")
        }),
    }
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<String, Error> {
    let (pairs, odd) = bytes.as_chunks();
    match char::decode_utf16(pairs.iter().copied().map(unit)).collect() {
        Ok(text) if odd.is_empty() => Ok(text),
        _ => refuse!("it begins as UTF-16 but is not; save the file as UTF-8"),
    }
}
