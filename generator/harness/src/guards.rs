//! Guards are the random bytes around a tensor, which show a write outside it.

use crate::ALIGNMENT;

/// Every tensor has this many random bytes on both sides.
pub const GUARD_BYTES: usize = ALIGNMENT;

pub fn stray_write(tensor: &str, byte: i64) -> String {
    format!(
        "a byte that is no element of the output changed, {byte} bytes from the start of `{tensor}`"
    )
}

pub fn first_difference(a: &[u8], b: &[u8]) -> Option<usize> {
    if a == b { None } else { a.iter().zip(b).position(|(a, b)| a != b) }
}
