//! Checks of the audit that its own tests, the end-to-end tests and the fuzzer share.

pub mod cuobjdump;
pub mod exercise;
pub mod mutate;
