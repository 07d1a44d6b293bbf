//! Holds what the checks of GEMMs and convolutions share.

mod answer;
mod bound;
mod call;
pub mod layouts;
mod operands;
mod stage;

use fastrand::Rng;
use kernsmith_harness::{Argument, Dense, View};
use kernsmith_spec::dtype::Dtype;

pub use self::bound::Sum;
pub use self::call::Call;
pub use self::operands::{Factor, Fill, Operands, long_sums};
use super::Product;

/// Returns the first three arguments of a call to time: the output and the two operands.
pub fn timed_operands(product: &Product, Operands { out, a, b, .. }: Operands) -> Vec<Argument> {
    let tensor = |(dtype, view): (Dtype, View)| {
        Argument::Tensor(Dense { strides: Some(view.strides), ..Dense::new(dtype, &view.shape) })
    };
    [(product.out, out), (product.a, a), (product.b, b)].map(tensor).into()
}

/// Picks the outputs to check: all of them, or the first, the last and some between.
pub fn sample(outputs: usize, most: usize, rng: &mut Rng) -> Vec<usize> {
    if outputs <= most {
        return (0..outputs).collect();
    }
    let between =
        (0..most).map(|part| rng.usize(part * outputs / most..(part + 1) * outputs / most));
    let mut chosen: Vec<usize> = [0].into_iter().chain(between).chain([outputs - 1]).collect();
    chosen.dedup();
    chosen
}
