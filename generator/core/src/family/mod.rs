//! Built-in families: what each accepts, and how it lowers to the plan.

pub mod elementwise;
mod lowering;

use std::sync::Arc;

pub(crate) use lowering::{Instantiation, Lowered, Lowering, Request};

/// What a route computes, for a host reference to check.
#[derive(Clone, Debug)]
pub enum Semantics {
    Elementwise(Arc<elementwise::Formula>),
}
