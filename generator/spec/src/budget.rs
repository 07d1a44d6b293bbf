//! Reads limits on a library's size, as a spec's `budget` and `audit --budget` write them.

use std::fmt;
use std::str::FromStr;

use crate::diagnostic::suggest;

/// A unit of one letter is a power of two, as it is to `du` and `ls`.
const UNITS: [(&str, u64); 11] = [
    ("", 1),
    ("B", 1),
    ("KB", 1_000),
    ("MB", 1_000_000),
    ("GB", 1_000_000_000),
    ("KiB", 1 << 10),
    ("MiB", 1 << 20),
    ("GiB", 1 << 30),
    ("K", 1 << 10),
    ("M", 1 << 20),
    ("G", 1 << 30),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limit {
    pub of: Measure,
    pub bytes: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Measure {
    File,
    /// The device code, as it is stored in the file.
    Device,
}

#[derive(Debug, PartialEq, Eq)]
pub struct ParseError {
    pub message: String,
    pub remedy: String,
}

impl Measure {
    const ALL: [Measure; 2] = [Measure::File, Measure::Device];

    pub fn name(self) -> &'static str {
        match self {
            Measure::File => "file",
            Measure::Device => "device",
        }
    }
}

impl FromStr for Measure {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        Measure::ALL.into_iter().find(|measure| measure.name() == text).ok_or_else(|| ParseError {
            message: format!("unknown budget `{text}`"),
            remedy: suggest(text, Measure::ALL.map(Measure::name)),
        })
    }
}

/// Reads a limit such as `50MB` or `device=200KB`.
impl FromStr for Limit {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let (of, size) = text.split_once('=').unwrap_or(("file", text));
        Ok(Limit { of: of.trim().parse()?, bytes: parse_size(size)? })
    }
}

/// Reads a size such as `1.5 GiB`, and drops any fraction of a byte.
pub fn parse_size(text: &str) -> Result<u64, ParseError> {
    let text = text.trim();
    let refuse = |fault: &str, remedy: &str| ParseError {
        message: format!("`{text}` {fault}"),
        remedy: remedy.to_owned(),
    };
    let (number, unit) = text.split_at(text.trim_end_matches(char::is_alphabetic).len());
    let digits = number.trim_end().replace('_', "");
    let (whole, fraction) = digits.split_once('.').unwrap_or((&digits, "0"));
    let is_digits = |part: &str| !part.is_empty() && part.bytes().all(|b| b.is_ascii_digit());
    if !is_digits(whole) || !is_digits(fraction) {
        return Err(refuse("is not a size", "write it like `50MB`, `1.5 GiB` or `200_000`"));
    }
    let Some(&(_, scale)) = UNITS.iter().find(|(name, _)| name.eq_ignore_ascii_case(unit)) else {
        return Err(refuse("has an unknown unit", "use B, KB, MB, GB, KiB, MiB or GiB"));
    };
    if scale == 1 && fraction.bytes().any(|digit| digit != b'0') {
        return Err(refuse("is not a whole number of bytes", "give it a unit, such as `MB`"));
    }
    // This is long multiplication, because a float would turn 4.35 MB into 4,349,999 bytes.
    let part = fraction.bytes().rfold(0, |sum, digit| (sum + u64::from(digit - b'0') * scale) / 10);
    let bytes = whole.parse::<u64>().ok().and_then(|it| it.checked_mul(scale)?.checked_add(part));
    bytes.ok_or_else(|| refuse("is too large", "give a size below 2^64 bytes"))
}

impl fmt::Display for ParseError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}; {}", self.message, self.remedy)
    }
}

impl std::error::Error for ParseError {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_are_exact() {
        for (text, bytes) in [
            ("0", 0),
            ("1_000", 1_000),
            ("12 B", 12),
            ("200kb", 200_000),
            (" 1.5 MB ", 1_500_000),
            ("4.35MB", 4_350_000),
            ("2GB", 2_000_000_000),
            ("0.1KiB", 102),
            ("100MiB", 104_857_600),
            ("1.999999999999999999999999G", (2 << 30) - 1),
            ("3k", 3_072),
        ] {
            assert_eq!(parse_size(text), Ok(bytes), "{text}");
        }
    }

    #[test]
    fn each_mistake_is_named() {
        for (text, fault) in [
            ("", "is not a size"),
            ("MB", "is not a size"),
            ("-1MB", "is not a size"),
            ("1,5MB", "is not a size"),
            ("1.2.3", "is not a size"),
            ("1e6", "is not a size"),
            ("5 µB", "unknown unit"),
            ("1.5", "whole number"),
            ("99999999999GB", "too large"),
            ("devcie=1MB", "did you mean `device`"),
        ] {
            let mistake = text.parse::<Limit>().unwrap_err().to_string();
            assert!(mistake.contains(fault), "{text}: {mistake}");
        }
    }
}
