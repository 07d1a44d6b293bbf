//! The conv family.

mod geometry;
mod lower;
mod route;

pub use geometry::Geometry;
pub(super) use lower::lower;
pub use route::{Direction, Route};
