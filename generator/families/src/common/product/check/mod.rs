//! Holds what the checks of GEMMs and convolutions share.

mod answer;
mod bound;
mod call;
mod operands;

use kernsmith_harness::{Argument, Dense, View};
use kernsmith_spec::dtype::Dtype;

pub use self::bound::Sum;
pub use self::call::Call;
pub use self::operands::{Operands, long_sums};
use super::Product;

/// Returns the first three arguments of a call to time: the output and the two operands.
pub fn timed_operands(product: &Product, Operands { out, a, b, .. }: Operands) -> Vec<Argument> {
    let tensor = |(dtype, view): (Dtype, View)| {
        Argument::Tensor(Dense { strides: Some(view.strides), ..Dense::new(dtype, &view.shape) })
    };
    [(product.out, out), (product.a, a), (product.b, b)].map(tensor).into()
}
