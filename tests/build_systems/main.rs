//! Kernsmith within other tools: make, CMake, pkg-config, pip, editors and shells.

#[path = "../common/mod.rs"]
mod common;
mod completions;
mod output_folder;
mod probe;
mod systems;
