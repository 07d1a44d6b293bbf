//! Turns terms into logical formulas over unknown numbers that are compared with constants.
//!
//! Whatever is not taken apart, such as `rows * cols` or `rows < cols`, is an unknown of its own.
//! That allows more cases than there are, never fewer. A bool is a number that is true unless 0.

use super::search::StepLimit;
use super::term::{Node, Op, Term, Type};
use crate::diagnostic::Span;
use crate::dtype::Dtype;
use crate::expr::{BinaryOp, Value, descend, operators};

pub(super) enum Formula {
    Always(bool),
    /// A comparison of the unknown at this index, on the left, with a constant.
    Compare(usize, BinaryOp, Value),
    Not(Box<Formula>),
    /// The bool is the value that decides the chain: true for "any", false for "all".
    Chain(bool, Vec<Formula>),
    /// A condition and two branches.
    If(Box<[Formula; 3]>),
}

impl Formula {
    pub fn negated(self) -> Formula {
        Formula::Not(Box::new(self))
    }

    fn if_else(condition: Formula, then: Formula, otherwise: Formula) -> Formula {
        match (then, otherwise) {
            (Formula::Always(then), Formula::Always(otherwise)) if then == otherwise => {
                Formula::Always(then)
            }
            (then, otherwise) => Formula::If(Box::new([condition, then, otherwise])),
        }
    }
}

pub(super) struct Unknown<'a> {
    /// An unknown without a term is independent of every other.
    term: Option<&'a Term>,
    /// The dtype is unknown for C++ that may give an integer or a float.
    pub dtype: Option<Dtype>,
    /// The formula compares the unknown with these constants.
    pub constants: Vec<Value>,
}

/// Builds a formula and collects its unknowns. Its methods return `None` when the steps run out.
pub(super) struct FormulaBuilder<'a> {
    pub unknowns: Vec<Unknown<'a>>,
    pub limit: StepLimit,
}

/// Below this, an integer compares the same whether or not it becomes a float.
const EXACT_IN_FLOATS: f64 = (1u64 << f64::MANTISSA_DIGITS) as f64;

pub(super) fn same_value(left: &Value, right: &Value) -> bool {
    operators::equals(left, right, Span::default()).unwrap_or(false)
}

impl<'a> FormulaBuilder<'a> {
    pub fn gives(&mut self, term: &'a Term, value: &Value) -> Option<Formula> {
        self.branches(term, &mut |this, leaf| match (leaf.value(), leaf.gives(), value) {
            (Some(known), ..) => Some(Formula::Always(same_value(known, value))),
            (_, Type::Bool | Type::Foreign, Value::Bool(true)) => this.truth(leaf),
            (_, Type::Bool | Type::Foreign, Value::Bool(false)) => {
                Some(this.truth(leaf)?.negated())
            }
            (_, Type::Bool, _) => Some(Formula::Always(false)),
            (.., Value::Int(_) | Value::Float(_)) => this.compare(leaf, BinaryOp::Eq, value, false),
            (_, Type::Foreign, _) => Some(this.anything()),
            _ => Some(Formula::Always(false)),
        })
    }

    /// Builds a formula that applies `ask` to whichever branch of `term` is taken.
    fn branches(
        &mut self,
        term: &'a Term,
        ask: &mut dyn FnMut(&mut Self, &'a Term) -> Option<Formula>,
    ) -> Option<Formula> {
        self.limit.spend(1)?;
        let term = term.resolved();
        descend(|| match term.node() {
            Some(Node { op: Op::NoArm, .. }) => Some(Formula::Always(false)),
            Some(Node { op: Op::If, operands, .. }) => Some(Formula::if_else(
                self.truth(&operands[0])?,
                self.branches(&operands[1], ask)?,
                self.branches(&operands[2], ask)?,
            )),
            _ => ask(self, term),
        })
    }

    fn truth(&mut self, term: &'a Term) -> Option<Formula> {
        self.branches(term, &mut Self::leaf_truth)
    }

    fn leaf_truth(&mut self, term: &'a Term) -> Option<Formula> {
        use BinaryOp::*;
        let Some(node) = term.node() else {
            return Some(Formula::Always(matches!(term.value(), Some(Value::Bool(true)))));
        };
        match (&node.op, &node.operands[..]) {
            (Op::Not, [operand]) => Some(self.truth(operand)?.negated()),
            (Op::All | Op::Binary(BitAnd, Type::Bool), parts) => self.chain(false, parts),
            (Op::Any | Op::Binary(BitOr, Type::Bool), parts) => self.chain(true, parts),
            (&Op::Binary(op, Type::Bool), [left, right]) => {
                let (right, opposite) = (self.truth(right)?, self.truth(right)?.negated());
                let equal = Formula::if_else(self.truth(left)?, right, opposite);
                Some(if op == Eq { equal } else { equal.negated() })
            }
            (&Op::Binary(op, takes), [left, right]) if op.compares() => {
                match (left.value(), right.value()) {
                    (_, Some(constant)) => self.compare(left, op, constant, takes == Type::Int),
                    (Some(constant), _) => {
                        self.compare(right, mirrored(op), constant, takes == Type::Int)
                    }
                    _ => self.atom(term, Ne, &Value::Int(0), false),
                }
            }
            _ => self.atom(term, Ne, &Value::Int(0), false),
        }
    }

    fn chain(&mut self, decisive: bool, parts: &'a [Term]) -> Option<Formula> {
        let parts = parts.iter().map(|part| self.truth(part));
        Some(Formula::Chain(decisive, parts.collect::<Option<_>>()?))
    }

    /// Compares `term` with a constant. `whole` says that the C++ needs `term` to be an integer.
    fn compare(
        &mut self,
        term: &'a Term,
        op: BinaryOp,
        to: &Value,
        whole: bool,
    ) -> Option<Formula> {
        let whole = whole || term.gives() == Type::Int;
        let is_small = to.as_float().is_some_and(|constant| constant.abs() < EXACT_IN_FLOATS);
        let is_exact = is_small || whole && matches!(to, Value::Int(_));
        if !is_exact {
            return Some(self.anything());
        }
        self.branches(term, &mut |this, leaf| match leaf.value() {
            Some(known) => Some(Formula::Always(super::search::holds(known, op, to))),
            None => this.atom(leaf, op, to, whole),
        })
    }

    fn atom(&mut self, term: &'a Term, op: BinaryOp, to: &Value, whole: bool) -> Option<Formula> {
        let index = self.unknown(term)?;
        let unknown = &mut self.unknowns[index];
        unknown.dtype = unknown.dtype.or(whole.then_some(Dtype::I64));
        unknown.constants.push(to.clone());
        Some(Formula::Compare(index, op, to.clone()))
    }

    fn anything(&mut self) -> Formula {
        let zero = Value::Int(0);
        let constants = vec![zero.clone()];
        self.unknowns.push(Unknown { term: None, dtype: Some(Dtype::Bool), constants });
        Formula::Compare(self.unknowns.len() - 1, BinaryOp::Ne, zero)
    }

    fn unknown(&mut self, term: &'a Term) -> Option<usize> {
        for (index, unknown) in self.unknowns.iter().enumerate() {
            if let Some(other) = unknown.term
                && is_same(term, other, &mut self.limit)?
            {
                return Some(index);
            }
        }
        let dtype = match (term.node().map(|node| &node.op), term.gives()) {
            (Some(Op::Variable(_, dtype)), _) => Some(*dtype),
            (_, Type::Bool) => Some(Dtype::Bool),
            (_, Type::Int) => Some(Dtype::I64),
            (_, Type::Float) => Some(Dtype::F64),
            _ => None,
        };
        self.unknowns.push(Unknown { term: Some(term), dtype, constants: Vec::new() });
        Some(self.unknowns.len() - 1)
    }
}

/// Returns whether two terms would read the same with every local written out.
fn is_same(left: &Term, right: &Term, limit: &mut StepLimit) -> Option<bool> {
    limit.spend(1)?;
    let (left, right) = (left.resolved(), right.resolved());
    let (Some(one), Some(other)) = (left.node(), right.node()) else {
        return Some(left.value() == right.value());
    };
    if std::ptr::eq(one, other) {
        return Some(true);
    }
    if one.op != other.op || one.operands.len() != other.operands.len() {
        return Some(false);
    }
    for (left, right) in one.operands.iter().zip(&other.operands) {
        if !descend(|| is_same(left, right, limit))? {
            return Some(false);
        }
    }
    Some(true)
}

/// Returns the comparison that has the same result when its sides are swapped.
fn mirrored(op: BinaryOp) -> BinaryOp {
    use BinaryOp::*;
    match op {
        Lt => Gt,
        Le => Ge,
        Gt => Lt,
        Ge => Le,
        symmetric => symmetric,
    }
}
