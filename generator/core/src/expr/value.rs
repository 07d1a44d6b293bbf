//! What an expression gives while planning.

use std::sync::Arc;

use crate::dtype::Dtype;

#[derive(Clone, Debug)]
pub enum Value {
    Int(i64),
    Float(f64),
    Bool(bool),
    Text(Arc<str>),
    Name(Arc<str>),
    /// With the spelling that the user wrote.
    Dtype(Dtype, Arc<str>),
    Record(Arc<[(String, Value)]>),
    List(Arc<[Value]>),
    Range(std::ops::Range<i64>),
}
