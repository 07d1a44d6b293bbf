//! Keeps the `RECORD` of a wheel, or of an installed package, true to the files that it lists.

use std::io::{self, Write};

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use sha2::{Digest, Sha256};

/// What a row of `RECORD` says about a file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Checksum {
    sha256: String,
    bytes: u64,
}

#[derive(Default)]
struct Hasher(Sha256, u64);

impl Write for Hasher {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.update(bytes);
        self.1 += bytes.len() as u64;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Checksum {
    pub fn of(mut contents: impl io::Read) -> io::Result<Checksum> {
        let mut hasher = Hasher::default();
        io::copy(&mut contents, &mut hasher)?;
        Ok(Checksum { sha256: URL_SAFE_NO_PAD.encode(hasher.0.finalize()), bytes: hasher.1 })
    }
}

/// Tells whether `path`, which is relative to the folder of packages, is a package's `RECORD`.
pub fn is_record(path: &str) -> bool {
    path.split_once('/').is_some_and(|it| it.0.ends_with(".dist-info") && it.1 == "RECORD")
}

/// Gives new checksums to the rows for which `changed` has one. Every other byte stays as it is.
pub fn updated<'a>(record: &[u8], changed: impl Fn(&str) -> Option<&'a Checksum>) -> Vec<u8> {
    let mut new = Vec::new();
    for line in record.split_inclusive(|byte| *byte == b'\n') {
        let row = line.trim_ascii_end();
        // Only the path can hold a comma, so it is all that comes before the last two.
        let written = row.rsplitn(3, |byte| *byte == b',').nth(2).unwrap_or_default();
        let text = String::from_utf8_lossy(written);
        let quoted = text.strip_prefix('"').and_then(|it| it.strip_suffix('"'));
        match changed(&quoted.map_or(text.to_string(), |path| path.replace("\"\"", "\""))) {
            Some(Checksum { sha256, bytes }) => {
                new.extend(written);
                new.extend(format!(",sha256={sha256},{bytes}").as_bytes());
                new.extend(&line[row.len()..]);
            }
            None => new.extend(line),
        }
    }
    new
}
