//! What the checks of GEMMs and convolutions share.

mod answer;
mod bound;
mod call;
mod operands;

use anyhow::{Context, Result};
use kernsmith_harness::{Argument, Dense, Mismatch, Outcome, View, one_problem_at_a_time};
use kernsmith_spec::dtype::Dtype;

pub use self::bound::Sum;
pub use self::call::Call;
pub use self::operands::{Operands, long_sums};
use super::Product;

/// The number of outputs that were compared, or the first thing that was wrong.
pub type Checked = Result<u64, Box<Mismatch>>;

/// `problems` are the spec's own, which may be large.
pub fn check_all<Case: std::fmt::Display>(
    ordinary: &[Case],
    problems: &[Case],
    mut check: impl FnMut(&Case) -> Result<Checked>,
) -> Result<Outcome> {
    let mut elements = 0;
    for (index, case) in ordinary.iter().chain(problems).enumerate() {
        let _turn = (index >= ordinary.len()).then(one_problem_at_a_time);
        match check(case).with_context(|| case.to_string())? {
            Ok(checked) => elements += checked,
            Err(mismatch) => return Ok(Outcome::Failed(*mismatch)),
        }
    }
    Ok(Outcome::Passed { calls: ordinary.len() + problems.len(), elements })
}

/// The first three arguments of a call to time: the output and the two operands.
pub fn timed_operands(product: &Product, Operands { out, a, b, .. }: Operands) -> Vec<Argument> {
    let tensor = |(dtype, view): (Dtype, View)| {
        Argument::Tensor(Dense { strides: Some(view.strides), ..Dense::new(dtype, &view.shape) })
    };
    [(product.out, out), (product.a, a), (product.b, b)].map(tensor).into()
}
