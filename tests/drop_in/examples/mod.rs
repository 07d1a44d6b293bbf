//! The examples that take real projects from their registries.

mod candle;
mod llama;
mod torch_extension;

use std::path::PathBuf;

fn example(name: &str) -> PathBuf {
    test_support::root().join("examples").join(name)
}
