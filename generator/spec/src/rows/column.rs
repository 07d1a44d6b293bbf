//! Works out the one type that the cells of a row file's column share.

use crate::diagnostic::{Diagnostic, Spanned};
use crate::expr::Value;
use crate::values::warn_of_non_dtype;

/// An f64 holds every integer up to this one exactly.
const EXACT: f64 = (1_u64 << f64::MANTISSA_DIGITS) as f64;

pub struct Column {
    /// A dotted name such as `tile.m` is a field of the axis `tile`.
    pub name: String,
    pub path: Vec<String>,
    /// These are the numbers of the column's cells that are of each of the `KINDS`.
    kinds: [usize; KINDS.len()],
    dtypes: usize,
    /// This is the column's first word that is not a dtype.
    non_dtype: Option<Spanned<Value>>,
    all_whole: bool,
}

const KINDS: [&str; 3] = ["numbers", "`true` and `false`", "words"];

impl Column {
    pub fn new(name: &str, path: Vec<String>) -> Self {
        Column {
            name: name.to_owned(),
            path,
            kinds: [0; 3],
            dtypes: 0,
            non_dtype: None,
            all_whole: true,
        }
    }

    pub fn note(&mut self, cell: &Spanned<Value>) {
        self.kinds[kind(&cell.value)] += 1;
        match cell.value {
            Value::Dtype(..) => self.dtypes += 1,
            Value::Float(x) => self.all_whole &= x.fract() == 0.0 && x.abs() <= EXACT,
            Value::Name(_) | Value::Text(_) if self.non_dtype.is_none() => {
                self.non_dtype = Some(cell.clone())
            }
            _ => {}
        }
    }

    pub fn has_names(&self) -> bool {
        self.non_dtype.is_some()
    }

    /// Refuses a cell whose kind differs from that of most cells. Call `note` on all of them first.
    pub fn check(&self, cell: &Spanned<Value>) -> Result<(), Diagnostic> {
        let usual = (0..KINDS.len()).rev().max_by_key(|&kind| self.kinds[kind]).unwrap_or(0);
        if kind(&cell.value) == usual {
            return Ok(());
        }
        let (name, found) = (&self.name, cell.value.describe());
        let message = format!("the column `{name}` holds {}, but this is {found}", KINDS[usual]);
        Err(Diagnostic::error(cell.span, message, "correct it, or remove the row"))
    }

    pub fn warning(&self) -> Option<Diagnostic> {
        let (non_dtype, owner) = (self.non_dtype.as_ref()?, format!("`{}`", self.name));
        warn_of_non_dtype(non_dtype, self.dtypes, self.kinds.iter().sum(), &owner)
    }

    /// Converts a value to the type that all of the column's values share.
    pub fn convert(&self, value: &Value) -> Value {
        match value {
            Value::Float(whole) if self.all_whole => Value::Int(*whole as i64),
            Value::Int(integer) if !self.all_whole => Value::Float(*integer as f64),
            Value::Dtype(_, spelling) if self.non_dtype.is_some() => Value::Name(spelling.clone()),
            other => other.clone(),
        }
    }
}

/// Returns the value's index in `KINDS`.
fn kind(value: &Value) -> usize {
    match value {
        Value::Int(_) | Value::Float(_) => 0,
        Value::Bool(_) => 1,
        _ => 2,
    }
}
