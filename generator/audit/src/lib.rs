//! Measures the device code in CUDA binaries.

#[doc(hidden)]
pub mod fatbin;
