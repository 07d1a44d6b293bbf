//! Defines the values that an expression can have while planning.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use crate::dtype::Dtype;

#[derive(Clone, Debug)]
pub enum Value {
    Int(i64),
    Float(f64),
    Bool(bool),
    Text(Arc<str>),
    Name(Arc<str>),
    /// A dtype, and the spelling that the user wrote.
    Dtype(Dtype, Arc<str>),
    Record(Arc<[(String, Value)]>),
    List(Arc<[Value]>),
    Range(std::ops::Range<i64>),
}

/// What two values are compared by. It leaves out spelling, quotes and the order of fields.
#[derive(PartialEq, Hash)]
enum Identity<'a> {
    Int(i64),
    Float(u64),
    Bool(bool),
    Word(&'a str),
    Dtype(Dtype),
    Record(Vec<&'a (String, Value)>),
    List(&'a [Value]),
    Range(i64, i64),
}

impl Value {
    /// Reads a bare word as a dtype if it spells one, and otherwise as a name.
    pub fn word(text: &str) -> Value {
        match Dtype::parse(text) {
            Some(dtype) => Value::Dtype(dtype, text.into()),
            None => Value::Name(text.into()),
        }
    }

    /// Describes the value for a message, as in "the integer `3`".
    pub fn describe(&self) -> String {
        let kind = match self {
            Value::Int(_) => "integer",
            Value::Float(_) => "float",
            Value::Bool(_) => "bool",
            Value::Text(_) => "string",
            Value::Name(_) => "name",
            Value::Dtype(..) => "dtype",
            Value::Range(_) => "range",
            Value::Record(_) => return "a record".into(),
            Value::List(_) => return "a list".into(),
        };
        format!("the {kind} `{self}`")
    }

    /// Returns the names and strings in this value, at any depth.
    pub fn words(&self) -> Vec<&str> {
        match self {
            Value::Name(word) | Value::Text(word) => vec![word],
            Value::List(items) => items.iter().flat_map(Value::words).collect(),
            Value::Record(fields) => fields.iter().flat_map(|(_, field)| field.words()).collect(),
            _ => Vec::new(),
        }
    }

    pub fn as_float(&self) -> Option<f64> {
        match *self {
            Value::Int(value) => Some(value as f64),
            Value::Float(value) => Some(value),
            _ => None,
        }
    }

    fn identity(&self) -> Identity<'_> {
        match self {
            Value::Int(value) => Identity::Int(*value),
            Value::Float(value) => Identity::Float(value.to_bits()),
            Value::Bool(value) => Identity::Bool(*value),
            Value::Text(word) | Value::Name(word) => Identity::Word(word),
            Value::Dtype(dtype, _) => Identity::Dtype(*dtype),
            Value::Record(fields) => {
                let mut fields: Vec<_> = fields.iter().collect();
                fields.sort_by_key(|(name, _)| name);
                Identity::Record(fields)
            }
            Value::List(items) => Identity::List(items),
            Value::Range(range) => Identity::Range(range.start, range.end),
        }
    }
}

/// Equal values are the same entry of an axis. The language's `==` is looser: it has `1 == 1.0`.
impl PartialEq for Value {
    fn eq(&self, other: &Value) -> bool {
        self.identity() == other.identity()
    }
}

impl Eq for Value {}

impl Hash for Value {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.identity().hash(state);
    }
}

/// Strings print without quotes, and dtypes by their canonical names.
impl fmt::Display for Value {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Value::Int(value) => write!(formatter, "{value}"),
            Value::Float(value) => write!(formatter, "{value:?}"),
            Value::Bool(value) => write!(formatter, "{value}"),
            Value::Text(word) | Value::Name(word) => formatter.write_str(word),
            Value::Dtype(dtype, _) => formatter.write_str(dtype.name()),
            Value::Record(fields) => {
                let fields: Vec<_> =
                    fields.iter().map(|(name, value)| format!("{name}: {value}")).collect();
                write!(formatter, "{{{}}}", fields.join(", "))
            }
            Value::List(items) => {
                let items: Vec<_> = items.iter().map(Value::to_string).collect();
                write!(formatter, "[{}]", items.join(", "))
            }
            Value::Range(range) => write!(formatter, "{range:?}"),
        }
    }
}
