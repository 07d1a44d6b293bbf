//! The kernels of a YAML spec, as Rust functions. `tests/gpu.rs` calls them.

kernsmith_macros::bindings!("kernels.yaml");
