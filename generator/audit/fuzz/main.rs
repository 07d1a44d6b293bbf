//! Formats go by content, so one target reaches every parser.
#![no_main]

use test_support::audit::exercise;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let _ = exercise::exercise(bytes);
});
