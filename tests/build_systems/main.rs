//! Kernsmith within other tools: make, CMake, pkg-config, pip, editors and shells.

mod completions;
mod output_folder;
mod probe;
mod systems;
