//! The gemm family.

mod axes;
mod instance;
mod lower;
mod product;
mod tiles;

pub(super) use lower::lower;
pub use product::{Activation, Layout, Op, Product, Route, outputs};
