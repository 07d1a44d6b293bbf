//! Measures the device code in CUDA binaries.
