//! Defines `Term`, a typed expression in which only the call's arguments are unknown.

use std::collections::HashSet;
use std::sync::Arc;

use super::Result;
use crate::diagnostic::{Diagnostic, Span, Spanned};
use crate::dtype::Dtype;
use crate::expr::{BinaryOp, Value};

#[derive(Clone, Debug)]
pub(super) struct Term {
    pub form: Form,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub(super) enum Form {
    Known(Value),
    Open(Arc<Node>),
}

#[derive(Debug)]
pub(super) struct Node {
    pub op: Op,
    pub operands: Vec<Term>,
    pub gives: Type,
    /// The faults include those of the operands.
    pub faults: Faults,
    /// The node has this value unless it fails. For example, `n * m > 0 && false` is false.
    settled: Option<bool>,
}

#[derive(Debug, PartialEq)]
pub(super) enum Op {
    Variable(String, Dtype),
    Cpp(String),
    /// Evaluates its first operand into the local of this number, and gives its second operand.
    Let(usize),
    /// Reads a local. Its operand is the local's value, which is not evaluated again.
    Local(usize),
    /// The operands are a condition and two branches.
    If,
    NoArm,
    /// `All` is `&&` and `Any` is `||`, over any number of operands.
    All,
    Any,
    Not,
    Negate,
    /// A binary operator, and the type to which its operands are converted.
    Binary(BinaryOp, Type),
    /// A method of `ks::Math`, and the type of its two operands.
    Call(&'static str, Type),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Type {
    Int,
    Float,
    Bool,
    /// An integer or a float: only the C++ compiler knows which.
    Number,
    /// The type of a `cpp("…")`, which is converted to whatever type its place needs.
    Foreign,
    /// The type of a `match` in which no arm matches.
    Never,
    /// A type that C++ cannot hold: a name, a dtype, a record, or branches of different types.
    Other,
}

/// A set of the ways in which evaluating can fail.
pub(super) type Faults = u8;
pub(super) const OVERFLOW: Faults = 1;
pub(super) const DIVISION_BY_ZERO: Faults = 2;
pub(super) const SHIFT: Faults = 4;
pub(super) const NOT_A_NUMBER: Faults = 8;
pub(super) const NO_ARM: Faults = 16;

impl Type {
    pub fn of(value: &Value) -> Type {
        match value {
            Value::Int(_) => Type::Int,
            Value::Float(_) => Type::Float,
            Value::Bool(_) => Type::Bool,
            _ => Type::Other,
        }
    }

    /// Returns the common type of two branches, or `Other` if they have none.
    pub fn join(self, other: Type) -> Type {
        use Type::*;
        match (self, other) {
            _ if self == other => self,
            (Never, one) | (one, Never) => one,
            (Foreign, one) | (one, Foreign) => one,
            (Number, one @ (Int | Float)) | (one @ (Int | Float), Number) => one,
            _ => Other,
        }
    }

    fn describe(self) -> &'static str {
        match self {
            Type::Int => "an integer",
            Type::Float => "a float",
            Type::Bool => "true or false",
            Type::Number => "a number",
            Type::Foreign | Type::Never | Type::Other => "a value",
        }
    }
}

impl Term {
    pub fn known(value: Value, span: Span) -> Term {
        Term { form: Form::Known(value), span }
    }

    pub fn open(op: Op, operands: Vec<Term>, gives: Type, own: Faults, span: Span) -> Term {
        let faults = match op {
            Op::Local(_) => own,
            _ => operands.iter().fold(own, |faults, operand| faults | operand.faults()),
        };
        let settled = match op {
            Op::Let(_) | Op::Local(_) => operands.last().and_then(Term::settled),
            Op::Not => operands[0].settled().map(|truth| !truth),
            Op::All | Op::Any => {
                let decisive = op == Op::Any;
                let mut truths = operands.iter().map(Term::settled);
                if truths.clone().any(|truth| truth == Some(decisive)) {
                    Some(decisive)
                } else {
                    truths.all(|truth| truth.is_some()).then_some(!decisive)
                }
            }
            _ => None,
        };
        Term { form: Form::Open(Arc::new(Node { op, operands, gives, faults, settled })), span }
    }

    /// Returns the term's truth value, if the row fixes it. The other branch is then not evaluated.
    pub fn settled(&self) -> Option<bool> {
        match &self.form {
            Form::Known(Value::Bool(truth)) => Some(*truth),
            Form::Known(_) => None,
            Form::Open(node) => node.settled,
        }
    }

    pub fn value(&self) -> Option<&Value> {
        match &self.form {
            Form::Known(value) => Some(value),
            Form::Open(_) => None,
        }
    }

    pub fn constant(&self) -> Option<Spanned<Value>> {
        Some(Spanned { value: self.value()?.clone(), span: self.span })
    }

    pub fn node(&self) -> Option<&Node> {
        match &self.form {
            Form::Known(_) => None,
            Form::Open(node) => Some(node),
        }
    }

    pub fn gives(&self) -> Type {
        match &self.form {
            Form::Known(value) => Type::of(value),
            Form::Open(node) => node.gives,
        }
    }

    pub fn faults(&self) -> Faults {
        self.node().map_or(0, |node| node.faults)
    }

    /// Returns the term that gives this one's value, looking through `let`s and locals.
    pub fn resolved(&self) -> &Term {
        let mut term = self;
        while let Some(Node { op: Op::Let(_) | Op::Local(_), operands, .. }) = term.node() {
            term = &operands[operands.len() - 1];
        }
        term
    }

    /// Returns the results of the term's branches, in order.
    pub fn leaves(&self) -> Vec<&Term> {
        let mut leaves = Vec::new();
        let mut seen = HashSet::new();
        let mut pending = vec![self];
        while let Some(term) = pending.pop().map(Term::resolved) {
            match term.node() {
                Some(Node { op: Op::NoArm, .. }) => {}
                Some(node @ Node { op: Op::If, operands, .. }) => {
                    if seen.insert(std::ptr::from_ref(node)) {
                        pending.extend(operands[1..].iter().rev());
                    }
                }
                _ => leaves.push(term),
            }
        }
        leaves
    }

    pub fn describe(&self) -> String {
        match (self.value(), self.gives()) {
            (Some(value), _) => value.describe(),
            (None, Type::Bool) => "a bool".into(),
            (None, other) => other.describe().into(),
        }
    }

    /// Checks that the term can stand where an `Int`, a `Bool` or a `Number` is wanted.
    pub fn expect(&self, wanted: Type) -> Result<()> {
        self.expect_cpp_value()?;
        if self.gives().join(wanted) != Type::Other {
            return Ok(());
        }
        let remedy = match wanted {
            Type::Bool => "compare it with something, as in `x != 0`",
            Type::Int => "use a whole number",
            _ => "use a number; a dtype's width is `dtype.bits`",
        };
        let message = format!("expected {}, found {}", wanted.describe(), self.describe());
        Err(Diagnostic::error(self.span, message, remedy))
    }

    /// Checks that the term is a constant, or else that a C++ variable can hold it.
    pub fn expect_cpp_value(&self) -> Result<()> {
        if self.gives() != Type::Other || self.value().is_some() {
            return Ok(());
        }
        let leaves = self.leaves();
        if let Some(leaf) = leaves.iter().find(|leaf| leaf.gives() == Type::Other) {
            return Err(Diagnostic::error(
                leaf.span,
                format!("the dispatcher cannot compute with {}", leaf.describe()),
                "give a number or a bool in each branch; only an axis in `select` or `prefer` \
                 takes other results",
            ));
        }
        one_type(leaves, "an earlier branch gives").map(drop)
    }
}

/// Returns the type that all of `terms` have. A mix of integers and floats is an error, because
/// planning keeps `1` and `1.0` apart and one C++ type cannot.
pub(super) fn one_type<'a>(
    terms: impl IntoIterator<Item = &'a Term>,
    others: &str,
) -> Result<Type> {
    terms.into_iter().try_fold(Type::Never, |so_far, term| match so_far.join(term.gives()) {
        Type::Other => Err(Diagnostic::error(
            term.span,
            format!("this is {}, but {others} {}", term.describe(), so_far.describe()),
            "when the arguments choose between values, give them one type: `1.0` or `n * 1.0` \
             beside a float",
        )),
        joined => Ok(joined),
    })
}
