//! Defines the syntax tree of an expression.

use crate::Piece;
use crate::diagnostic::{Span, Spanned};

#[derive(Clone, Debug, PartialEq)]
pub struct Expr {
    pub kind: Kind,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Kind {
    Int(i128),
    Float(f64),
    Bool(bool),
    Text(String),
    Name(String),
    List(Vec<Expr>),
    /// The results of a fused expression that has several outputs.
    Tuple(Vec<Expr>),
    /// A cast, written `value as dtype`. The second part is always a name.
    Cast(Box<Expr>, Box<Expr>),
    Range {
        start: Box<Expr>,
        end: Box<Expr>,
        inclusive: bool,
    },
    Field(Box<Expr>, Spanned<String>),
    Negate(Box<Expr>),
    Not(Box<Expr>),
    Binary(BinaryOp, Box<Expr>, Box<Expr>),
    /// A call, written `f(a, b)` or `a.f(b)`.
    Call(Spanned<String>, Vec<Expr>),
    /// A `cpp("…")`, which the generated dispatcher evaluates.
    Cpp(Vec<Piece>),
    If(Box<Expr>, Box<Expr>, Box<Expr>),
    Match(Box<Expr>, Vec<Arm>),
    /// A block of the form `{ let name = value; body }`.
    Let {
        name: Spanned<String>,
        value: Box<Expr>,
        body: Box<Expr>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[rustfmt::skip]
pub enum BinaryOp {
    Add, Sub, Mul, Div, Rem, BitAnd, BitOr, BitXor, Shl, Shr, And, Or, Eq, Ne, Lt, Le, Gt, Ge,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Arm {
    pub alternatives: Vec<Pattern>,
    pub body: Expr,
    /// The span covers the arm's patterns, but not its body.
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Pattern {
    Any,
    Equal(Expr),
    /// A range that includes both ends.
    Between(i64, i64),
}

impl Expr {
    pub fn children(&self) -> Vec<&Expr> {
        match &self.kind {
            Kind::Int(_) | Kind::Float(_) | Kind::Bool(_) | Kind::Text(_) | Kind::Name(_) => vec![],
            Kind::List(items) | Kind::Tuple(items) | Kind::Call(_, items) => items.iter().collect(),
            Kind::Cpp(pieces) => pieces.iter().filter_map(Piece::expr).collect(),
            Kind::Field(inner, _) | Kind::Negate(inner) | Kind::Not(inner) => vec![inner],
            Kind::Range { start: first, end: second, .. }
            | Kind::Binary(_, first, second)
            | Kind::Cast(first, second)
            | Kind::Let { value: first, body: second, .. } => vec![first, second],
            Kind::If(condition, then, otherwise) => vec![condition, then, otherwise],
            Kind::Match(subject, arms) => {
                let mut children = vec![&**subject];
                for arm in arms {
                    for pattern in &arm.alternatives {
                        if let Pattern::Equal(expected) = pattern {
                            children.push(expected);
                        }
                    }
                    children.push(&arm.body);
                }
                children
            }
        }
    }

    pub fn children_mut(&mut self) -> Vec<&mut Expr> {
        match &mut self.kind {
            Kind::Int(_) | Kind::Float(_) | Kind::Bool(_) | Kind::Text(_) | Kind::Name(_) => vec![],
            Kind::List(items) | Kind::Tuple(items) | Kind::Call(_, items) => {
                items.iter_mut().collect()
            }
            Kind::Cpp(pieces) => pieces.iter_mut().filter_map(Piece::expr_mut).collect(),
            Kind::Field(inner, _) | Kind::Negate(inner) | Kind::Not(inner) => vec![inner],
            Kind::Range { start: first, end: second, .. }
            | Kind::Binary(_, first, second)
            | Kind::Cast(first, second)
            | Kind::Let { value: first, body: second, .. } => vec![first, second],
            Kind::If(condition, then, otherwise) => vec![condition, then, otherwise],
            Kind::Match(subject, arms) => {
                let mut children = vec![&mut **subject];
                for Arm { alternatives, body, .. } in arms {
                    children.extend(alternatives.iter_mut().filter_map(|pattern| match pattern {
                        Pattern::Equal(expected) => Some(expected),
                        _ => None,
                    }));
                    children.push(body);
                }
                children
            }
        }
    }

    /// Visits this expression and every expression inside it.
    pub fn descendants(&self) -> impl Iterator<Item = &Expr> {
        let mut pending = vec![self];
        std::iter::from_fn(move || {
            let next = pending.pop()?;
            pending.extend(next.children().into_iter().rev());
            Some(next)
        })
    }

    /// Returns every use of a name that no `let` of this expression binds.
    pub fn free_names(&self) -> Vec<Spanned<&str>> {
        let mut free = Vec::new();
        let mut bound: Vec<&str> = Vec::new();
        let mut pending = vec![(self, 0, None)];
        while let Some((expr, outer_bindings, new_binding)) = pending.pop() {
            bound.truncate(outer_bindings);
            bound.extend::<Option<&str>>(new_binding);
            let bindings = bound.len();
            match &expr.kind {
                Kind::Name(name) if !bound.contains(&name.as_str()) => {
                    free.push(Spanned { value: name.as_str(), span: expr.span });
                }
                Kind::Let { name, value, body } => {
                    pending.push((body, bindings, Some(&name.value)));
                    pending.push((value, bindings, None));
                }
                _ => pending
                    .extend(expr.children().into_iter().rev().map(|child| (child, bindings, None))),
            }
        }
        free
    }

    pub fn mentions(&self, name: &str) -> bool {
        self.free_names().iter().any(|free| free.value == name)
    }

    pub fn has_cpp(&self) -> bool {
        self.descendants().any(|part| matches!(part.kind, Kind::Cpp(_)))
    }
}

impl BinaryOp {
    pub fn compares(self) -> bool {
        use BinaryOp::*;
        matches!(self, Eq | Ne | Lt | Le | Gt | Ge)
    }

    #[rustfmt::skip]
    pub fn symbol(self) -> &'static str {
        use BinaryOp::*;
        match self {
            Add => "+", Sub => "-", Mul => "*", Div => "/", Rem => "%",
            BitAnd => "&", BitOr => "|", BitXor => "^", Shl => "<<", Shr => ">>",
            And => "&&", Or => "||",
            Eq => "==", Ne => "!=", Lt => "<", Le => "<=", Gt => ">", Ge => ">=",
        }
    }
}

/// Runs one level of a recursion over an expression. A long sum is hundreds of levels deep, which
/// is more than a thread's stack holds in a debug build.
pub fn descend<T>(level: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(128 << 10, 2 << 20, level)
}
