//! What the user wrote, with a location on every part.

mod model;

pub use model::*;
