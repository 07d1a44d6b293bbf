//! Rewrites formulas so that those with the same machine code compare equal.

use kernsmith_spec::dtype::Class;

use super::constant::range;
use crate::common::formula::{Formula, Function, Term};

/// Returns the formula over the unsigned dtype if the sign does not matter, and otherwise
/// unchanged.
pub fn shared(formula: &Formula) -> Formula {
    use Function::*;
    if formula.dtype.class() != Class::Signed || formula.is_mixed() {
        return formula.clone();
    }
    let (mut twin, unsigned) = (formula.clone(), formula.dtype.unsigned());
    let dtypes = twin.inputs.iter_mut().chain(&mut twin.outputs).chain([&mut twin.dtype]);
    dtypes.filter(|dtype| **dtype == formula.dtype).for_each(|dtype| *dtype = unsigned);
    let mask = *range(unsigned).end();
    let mut sign_matters = false;
    for root in twin.locals.iter_mut().chain(&mut twin.results) {
        visit(root, |term| match term {
            Term::Int(integer, _) => *term = Term::Int(*integer & mask, unsigned),
            Term::Call(Add | Sub | Mul | Neg | Fma | And | Or | Xor | Not | Shl, _) => {}
            Term::Call(Eq | Ne | Select, _) => {}
            Term::Call(..) => sign_matters = true,
            _ => {}
        });
    }
    if sign_matters { formula.clone() } else { twin }
}

/// Removes the `let`s that only a branch for another dtype reads.
pub(super) fn drop_unused_locals(mut formula: Formula) -> Formula {
    let mut is_used = vec![false; formula.locals.len()];
    let mark = |root: &mut Term, is_used: &mut [bool]| {
        visit(root, |term| {
            if let Term::Local(index) = term {
                is_used[*index] = true;
            }
        });
    };
    formula.results.iter_mut().for_each(|result| mark(result, &mut is_used));
    for (index, local) in formula.locals.iter_mut().enumerate().rev() {
        if is_used[index] {
            mark(local, &mut is_used);
        }
    }

    let mut keep = is_used.iter();
    formula.locals.retain(|_| keep.next() == Some(&true));
    for root in formula.locals.iter_mut().chain(&mut formula.results) {
        visit(root, |term| {
            if let Term::Local(index) = term {
                *index = is_used[..*index].iter().filter(|used| **used).count();
            }
        });
    }
    formula
}

fn visit(root: &mut Term, mut action: impl FnMut(&mut Term)) {
    let mut pending = vec![root];
    while let Some(term) = pending.pop() {
        action(term);
        match term {
            Term::Call(_, arguments) => pending.extend(arguments),
            Term::Cast(_, operand) => pending.push(operand),
            _ => {}
        }
    }
}
