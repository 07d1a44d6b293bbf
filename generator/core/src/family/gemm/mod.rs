//! The gemm family. The conv family shares its products, axes, tiles and instances.

pub(super) mod axes;
pub(super) mod entry;
pub(super) mod instance;
mod lower;
mod product;
pub(super) mod tile_axes;
pub(super) mod tiles;

pub(super) use lower::lower;
pub use product::{Activation, Layout, Op, Product, Route, Strategy, outputs};
