//! Appends lines to the usage file, each at once, so that a killed program loses none.

use std::collections::BTreeSet;
use std::fs::OpenOptions;
use std::io::{self, Write};

use super::{FILE_VARIABLE, VERSION};

pub struct Journal {
    written: BTreeSet<String>,
    /// These bytes could not be written yet, and go before the next line.
    pending: Vec<u8>,
}

impl Journal {
    pub const fn new() -> Journal {
        Journal { written: BTreeSet::new(), pending: Vec::new() }
    }

    /// Writes a line with these JSON members, unless this process has written it before.
    pub fn note(&mut self, members: String) {
        if self.written.contains(&members) {
            return;
        }
        let was_failing = !self.pending.is_empty();
        self.pending.extend(format!("{{\"version\":{VERSION},{members}}}\n").as_bytes());
        self.written.insert(members);
        if let (Err(cause), false) = (self.flush(), was_failing) {
            let _ =
                writeln!(io::stderr(), "kernsmith record: cannot write the usage file: {cause}");
            self.give_up(&format!("the usage file could not be written for a time: {cause}"));
        }
    }

    /// Marks the recording as one that must not be used.
    pub fn give_up(&mut self, reason: &str) {
        self.note(format!("\"incomplete\":{}", quoted(reason)));
    }

    /// The file is opened each time, because some programs close descriptors that they do not know.
    pub fn flush(&mut self) -> io::Result<()> {
        let path = std::env::var_os(FILE_VARIABLE).ok_or(io::ErrorKind::NotFound)?;
        let mut file = OpenOptions::new().append(true).open(path)?;
        while !self.pending.is_empty() {
            let count = file.write(&self.pending)?;
            self.pending.drain(..count);
        }
        Ok(())
    }
}

/// Writes `text` as a JSON string.
pub fn quoted(text: &str) -> String {
    let escaped = |character: char| match character {
        '"' | '\\' | '\0'..' ' => format!("\\u{:04x}", u32::from(character)),
        _ => character.to_string(),
    };
    format!("\"{}\"", text.chars().map(escaped).collect::<String>())
}
