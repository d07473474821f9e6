//! Opens the input file, decompressing it if its extension is `.gz`.

use std::fs::{self, File};
use std::io::{self, Cursor, Read};
use std::path::Path;

use flate2::bufread::MultiGzDecoder;

pub fn open_file(path: &Path) -> io::Result<Box<dyn Read>> {
    if path.extension().is_none_or(|extension| extension != "gz") {
        return Ok(Box::new(File::open(path)?));
    }
    let compressed = fs::read(path)?;
    // The checksum follows the data, so a first pass verifies it before any command is executed.
    io::copy(&mut MultiGzDecoder::new(&compressed[..]), &mut io::sink())
        .map_err(|error| io::Error::other(format!("invalid or truncated gzip file: {error}")))?;
    Ok(Box::new(MultiGzDecoder::new(Cursor::new(compressed))))
}
