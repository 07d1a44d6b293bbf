//! Describes a convolution, for the conv family and for the first product of a chain.

pub(crate) mod axes;
#[cfg(feature = "check")]
pub(crate) mod cases;
pub(crate) mod geometry;
pub(crate) mod kernels;
mod route;
pub(crate) mod signature;
#[cfg(feature = "check")]
pub(crate) mod terms;

pub use self::geometry::Geometry;
pub use self::route::{Convolution, Direction};
