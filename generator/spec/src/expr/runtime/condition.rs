//! Describes a condition on a call's arguments, and decides whether any call can meet it.

use std::sync::Arc;

use super::formula::{Formula, FormulaBuilder, same_value};
use super::search::{self, StepLimit};
use super::term::Term;
use crate::expr::{Value, descend};

/// A condition on a call's arguments. A call in which an expression fails, as by overflow, is
/// refused. Such a call meets neither a condition on that expression nor its negation.
#[derive(Clone, Debug)]
pub struct Condition(Shape);

#[derive(Clone, Debug)]
enum Shape {
    Always(bool),
    Gives(Arc<(Term, Value)>),
    Not(Arc<Condition>),
    /// The bool is the value that decides the chain: true for "any", false for "all".
    Chain(bool, Arc<[Condition]>),
}

impl Condition {
    pub(super) fn gives(term: &Term, value: &Value) -> Condition {
        Condition(match term.value() {
            Some(known) => Shape::Always(same_value(known, value)),
            None => Shape::Gives(Arc::new((term.clone(), value.clone()))),
        })
    }

    pub fn all(parts: impl IntoIterator<Item = Condition>) -> Condition {
        Condition::chain(false, parts)
    }

    pub fn any(parts: impl IntoIterator<Item = Condition>) -> Condition {
        Condition::chain(true, parts)
    }

    fn chain(decisive: bool, parts: impl IntoIterator<Item = Condition>) -> Condition {
        let mut open = Vec::new();
        for part in parts {
            match part.0 {
                Shape::Always(truth) if truth == decisive => return part,
                Shape::Always(_) => {}
                _ => open.push(part),
            }
        }
        match open.len() {
            0 => Condition(Shape::Always(!decisive)),
            1 => open.remove(0),
            _ => Condition(Shape::Chain(decisive, open.into())),
        }
    }

    pub fn negated(self) -> Condition {
        match self.0 {
            Shape::Always(truth) => Condition(Shape::Always(!truth)),
            Shape::Not(inner) => Arc::unwrap_or_clone(inner),
            _ => Condition(Shape::Not(Arc::new(self))),
        }
    }

    /// Returns false only if it is certain that no call meets this condition.
    pub fn is_possible(&self) -> bool {
        if let Shape::Always(truth) = self.0 {
            return truth;
        }
        let mut builder = FormulaBuilder { unknowns: Vec::new(), limit: StepLimit::default() };
        let Some(formula) = self.translate(&mut builder) else { return true };
        search::is_satisfiable(&formula, &builder.unknowns, builder.limit).unwrap_or(true)
    }

    fn translate<'a>(&'a self, builder: &mut FormulaBuilder<'a>) -> Option<Formula> {
        builder.limit.spend(1)?;
        descend(|| match &self.0 {
            Shape::Always(truth) => Some(Formula::Always(*truth)),
            Shape::Gives(pair) => builder.gives(&pair.0, &pair.1),
            Shape::Not(inner) => Some(inner.translate(builder)?.negated()),
            Shape::Chain(decisive, parts) => {
                let parts = parts.iter().map(|part| part.translate(builder));
                Some(Formula::Chain(*decisive, parts.collect::<Option<_>>()?))
            }
        })
    }
}
