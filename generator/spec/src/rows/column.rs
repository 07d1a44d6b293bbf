//! A column of a row file, and the type that its cells share.

use crate::diagnostic::{Diagnostic, Spanned};
use crate::expr::Value;
use crate::values::stray_among_dtypes;

/// Up to here, an f64 holds every integer.
const EXACT: f64 = (1_u64 << f64::MANTISSA_DIGITS) as f64;

pub struct Column {
    /// `tile.m` is a field of the axis `tile`.
    pub name: String,
    pub path: Vec<String>,
    /// How many of its cells are of each kind.
    kinds: [usize; KINDS.len()],
    dtypes: usize,
    /// The first word that is not a dtype.
    stray: Option<Spanned<Value>>,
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
            stray: None,
            all_whole: true,
        }
    }

    pub fn note(&mut self, cell: &Spanned<Value>) {
        self.kinds[kind(&cell.value)] += 1;
        match cell.value {
            Value::Dtype(..) => self.dtypes += 1,
            Value::Float(x) => self.all_whole &= x.fract() == 0.0 && x.abs() <= EXACT,
            Value::Name(_) | Value::Text(_) if self.stray.is_none() => {
                self.stray = Some(cell.clone())
            }
            _ => {}
        }
    }

    pub fn has_names(&self) -> bool {
        self.stray.is_some()
    }

    /// Refuses a cell of another kind than most, once all are noted.
    pub fn check(&self, cell: &Spanned<Value>) -> Result<(), Diagnostic> {
        let usual = (0..KINDS.len()).rev().max_by_key(|&kind| self.kinds[kind]).unwrap_or(0);
        if kind(&cell.value) == usual {
            return Ok(());
        }
        let (name, found) = (&self.name, cell.value.describe());
        let message = format!("the column `{name}` holds {}, but this is {found}", KINDS[usual]);
        Err(Diagnostic::error(cell.span, message, "correct it, or remove the row"))
    }

    pub fn doubt(&self) -> Option<Diagnostic> {
        let (stray, owner) = (self.stray.as_ref()?, format!("`{}`", self.name));
        stray_among_dtypes(stray, self.dtypes, self.kinds.iter().sum(), &owner)
    }

    /// A value in the type that all of the column's values share.
    pub fn settle(&self, value: &Value) -> Value {
        match value {
            Value::Float(whole) if self.all_whole => Value::Int(*whole as i64),
            Value::Int(integer) if !self.all_whole => Value::Float(*integer as f64),
            Value::Dtype(_, spelling) if self.stray.is_some() => Value::Name(spelling.clone()),
            other => other.clone(),
        }
    }
}

/// An index into `KINDS`.
fn kind(value: &Value) -> usize {
    match value {
        Value::Int(_) | Value::Float(_) => 0,
        Value::Bool(_) => 1,
        _ => 2,
    }
}
