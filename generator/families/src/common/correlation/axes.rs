//! Reads the axes that only a convolution has.

use kernsmith_spec::diagnostic::{Diagnostic, Spanned};
use kernsmith_spec::dtype::Dtype::*;
use kernsmith_spec::expr::Value;

use super::Direction;
use crate::common::matrix::word;
use crate::common::product::axes::{ProductFamily, Result, named};

pub const CONV: ProductFamily = ProductFamily {
    noun: "a convolution",
    inputs: &[F16, Bf16, F32, F64, Cf32, I16, I8, U8, I4, U4],
};
pub const DIRECT: &str = "direct";

pub fn rank(value: &Spanned<Value>) -> Result<usize> {
    match value.value {
        Value::Int(rank @ 1..=3) => Ok(rank as usize),
        _ => {
            let remedy = "give the number of spatial axes: 1, 2 or 3";
            Err(Diagnostic::error(
                value.span,
                format!("`rank` cannot be `{}`", value.value),
                remedy,
            ))
        }
    }
}

pub fn direction(value: &Spanned<Value>) -> Result<Direction> {
    named("direction", value, &Direction::ALL)
}

pub fn is_direct(tile: &Spanned<Value>) -> bool {
    word(&tile.value) == DIRECT
}
