//! Built-in families: what each accepts, and how it lowers to the plan.

pub mod elementwise;

use std::sync::Arc;

/// What a route computes, for a host reference to check.
#[derive(Clone, Debug)]
pub enum Semantics {
    Elementwise(Arc<elementwise::Formula>),
}
