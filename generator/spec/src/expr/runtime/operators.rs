//! Builds terms: folds what is known, checks types, and keeps planning's order of evaluation.

use super::Result;
use super::term::{
    DIVISION_BY_ZERO, Faults, NOT_A_NUMBER, Node, OVERFLOW, Op, SHIFT, Term, Type, one_type,
};
use crate::diagnostic::Span;
use crate::expr::{BinaryOp, Value, operators};

/// Builds the terms of one expression, and numbers the local variables that they need.
#[derive(Default)]
pub(super) struct Builder {
    count: usize,
    /// The `Let`s of these locals are still to be built. They are in the order of evaluation.
    pending: Vec<(usize, Term)>,
}

impl Builder {
    /// Opens a scope for the locals that `share` makes. Pass the result to `close` to end it.
    pub fn mark(&self) -> usize {
        self.pending.len()
    }

    /// Evaluates `term` once, into a local if need be, and returns a term that can be used often.
    pub fn share(&mut self, mut term: Term) -> Result<Term> {
        // The term's own locals join the open scope, so that the printed lambdas do not nest.
        while let Some(Node { op: Op::Let(local), operands, .. }) = term.node() {
            self.pending.push((*local, operands[0].clone()));
            term = operands[1].clone();
        }
        term.expect_cpp_value()?;
        let Some(node) = term.node() else { return Ok(term) };
        match node.op {
            Op::Local(_) => return Ok(term),
            Op::Variable(..) if node.faults == 0 => return Ok(term),
            _ => {}
        }
        self.count += 1;
        self.pending.push((self.count, term.clone()));
        let (gives, span) = (term.gives(), term.span);
        let faults = if gives == Type::Foreign { OVERFLOW } else { 0 };
        Ok(Term::open(Op::Local(self.count), vec![term], gives, faults, span))
    }

    pub fn close(&mut self, mark: usize, body: Term) -> Term {
        self.pending.drain(mark..).rfold(body, |body, (local, value)| {
            if body.value().is_some() && value.faults() == 0 {
                return body;
            }
            let (gives, span) = (body.gives(), body.span);
            Term::open(Op::Let(local), vec![value, body], gives, 0, span)
        })
    }

    /// Forces `left` to be evaluated first if the operands can fail in different ways. Only then
    /// does it matter that C++ evaluates operands in any order.
    fn in_order(&mut self, left: Term, right: &Term) -> Result<Term> {
        let (first, second) = (left.faults(), right.faults());
        let shows = first != 0 && second != 0 && (first | second).count_ones() > 1;
        if shows && left.gives() != Type::Foreign { self.share(left) } else { Ok(left) }
    }

    fn apply(
        &mut self,
        op: Op,
        pair: [Term; 2],
        result: (Type, Faults),
        span: Span,
    ) -> Result<Term> {
        let mark = self.mark();
        let [left, right] = pair;
        let operands = vec![self.in_order(left, &right)?, right];
        Ok(self.close(mark, Term::open(op, operands, result.0, result.1, span)))
    }

    /// Applies any binary operator except `&&` and `||`, which `Chain` handles.
    pub fn binary(&mut self, op: BinaryOp, left: Term, right: Term, span: Span) -> Result<Term> {
        use BinaryOp::*;
        let types = [left.gives(), right.gives()];
        let takes = match op {
            Eq | Ne | BitAnd | BitOr | BitXor if types.contains(&Type::Bool) => Type::Bool,
            BitAnd | BitOr | BitXor | Shl | Shr => Type::Int,
            _ if types == [Type::Int; 2] => Type::Int,
            _ => Type::Number,
        };
        self.binary_of(takes, op, left, right, span)
    }

    pub fn binary_of(
        &mut self,
        takes: Type,
        op: BinaryOp,
        left: Term,
        right: Term,
        span: Span,
    ) -> Result<Term> {
        use BinaryOp::*;
        if let (Some(left), Some(right)) = (left.value(), right.value()) {
            return Ok(Term::known(operators::binary(op, left, right, span)?, span));
        }
        left.expect(takes)?;
        right.expect(takes)?;
        let types = [left.gives(), right.gives()];
        let gives = match op {
            _ if op.compares() => Type::Bool,
            // The operands are two bools or two integers, and C++ gives the same bits for both.
            BitAnd | BitOr | BitXor if types == [Type::Foreign; 2] => Type::Foreign,
            _ if types.contains(&Type::Float) => Type::Float,
            _ => takes,
        };
        let float_faults = match takes {
            _ if types.contains(&Type::Float) => NOT_A_NUMBER,
            // C++ may give a NaN too, but fixing which fault comes first is not worth a local.
            Type::Number => OVERFLOW,
            _ => 0,
        };
        let faults = match op {
            Add | Sub | Mul => OVERFLOW | float_faults,
            Div | Rem => division_faults(takes, &right, span)? | float_faults,
            Shl => shift_faults(&right, span)? | OVERFLOW,
            Shr => shift_faults(&right, span)?,
            Lt | Le | Gt | Ge => float_faults,
            Eq | Ne | BitAnd | BitOr | BitXor | And | Or => 0,
        };
        self.apply(Op::Binary(op, takes), [left, right], (gives, faults), span)
    }

    pub fn ceil_div(&mut self, dividend: Term, divisor: Term, span: Span) -> Result<Term> {
        dividend.expect(Type::Int)?;
        divisor.expect(Type::Int)?;
        let result = (Type::Int, division_faults(Type::Int, &divisor, span)?);
        self.apply(Op::Call("ceil_div", Type::Int), [dividend, divisor], result, span)
    }

    /// Applies `min` or `max`, as `name` says.
    pub fn extreme(
        &mut self,
        name: &'static str,
        mut terms: Vec<Term>,
        span: Span,
    ) -> Result<Term> {
        terms.iter().try_for_each(|term| term.expect(Type::Number))?;
        let gives = one_type(&terms, "an earlier value is")?.join(Type::Number);
        let faults = if gives == Type::Int { 0 } else { NOT_A_NUMBER };
        let mark = self.mark();
        if faults != 0 && terms.len() > 2 {
            // Planning evaluates all the operands before it compares any, so the C++ must too.
            terms = terms.into_iter().map(|term| self.share(term)).collect::<Result<_>>()?;
        }
        let mut best = terms.remove(0);
        for next in terms {
            best = self.apply(Op::Call(name, gives), [best, next], (gives, faults), span)?;
        }
        Ok(self.close(mark, best))
    }
}

fn division_faults(takes: Type, divisor: &Term, span: Span) -> Result<Faults> {
    match divisor.value().and_then(Value::as_float) {
        Some(0.0) => Err(operators::division_by_zero(span)),
        Some(known) if takes == Type::Int && known != -1.0 => Ok(0),
        Some(_) => Ok(OVERFLOW),
        None => Ok(OVERFLOW | DIVISION_BY_ZERO),
    }
}

fn shift_faults(count: &Term, span: Span) -> Result<Faults> {
    match count.value() {
        Some(count) => operators::binary(BinaryOp::Shr, &Value::Int(0), count, span).map(|_| 0),
        None => Ok(SHIFT),
    }
}

pub(super) fn negate(operand: Term, span: Span) -> Result<Term> {
    if let Some(value) = operand.value() {
        return Ok(Term::known(operators::negate(value, span)?, span));
    }
    operand.expect(Type::Number)?;
    let gives = operand.gives().join(Type::Number);
    let faults = if gives == Type::Float { 0 } else { OVERFLOW };
    Ok(Term::open(Op::Negate, vec![operand], gives, faults, span))
}

/// Applies `!`. For a `cpp("…")` operand it is the logical operator, as in C++.
pub(super) fn not(operand: Term, span: Span) -> Result<Term> {
    if let Some(value) = operand.value() {
        return Ok(Term::known(operators::not(value, operand.span)?, span));
    }
    let is_bitwise = matches!(operand.gives(), Type::Int | Type::Number);
    let gives = if is_bitwise { Type::Int } else { Type::Bool };
    operand.expect(gives)?;
    Ok(Term::open(Op::Not, vec![operand], gives, 0, span))
}

/// The operands of a run of `&&` or of `||`.
pub(super) struct Chain {
    /// An operand of this value ends the run: true for `||`, false for `&&`.
    decisive: bool,
    operands: Vec<Term>,
    pub is_decided: bool,
}

impl Chain {
    pub fn of(op: BinaryOp) -> Chain {
        Chain { decisive: op == BinaryOp::Or, operands: Vec::new(), is_decided: false }
    }

    fn op(&self) -> Op {
        if self.decisive { Op::Any } else { Op::All }
    }

    pub fn push(&mut self, operand: Term) -> Result<()> {
        operand.expect(Type::Bool)?;
        self.is_decided |= operand.settled() == Some(self.decisive);
        match operand.node() {
            Some(node) if node.op == self.op() => self.operands.extend_from_slice(&node.operands),
            None if !self.is_decided => {}
            _ => self.operands.push(operand),
        }
        Ok(())
    }

    pub fn finish(self, span: Span) -> Term {
        let can_fail = self.operands.iter().any(|operand| operand.faults() != 0);
        match &self.operands[..] {
            [] => Term::known(Value::Bool(!self.decisive), span),
            _ if self.is_decided && !can_fail => Term::known(Value::Bool(self.decisive), span),
            [only] if only.gives() == Type::Bool => Term { span, ..only.clone() },
            _ => Term::open(self.op(), self.operands, Type::Bool, 0, span),
        }
    }
}

pub(super) fn if_else(condition: Term, then: Term, otherwise: Term, span: Span) -> Term {
    let gives = then.gives().join(otherwise.gives());
    Term::open(Op::If, vec![condition, then, otherwise], gives, 0, span)
}
