//! Lets generated code name any dtype, whichever of this crate's features are on.

use crate::{Dtype, Element};

pub struct Code<const DTYPE: u16>;

/// This type stands for the dtype of a family's scalar, which is converted and so may be any. Its
/// code is 0.
#[derive(Clone, Copy)]
pub enum FromHost {}

pub fn dtype<T: Dtype>() -> i32 {
    T::DTYPE.into()
}

macro_rules! optional {
    ($name:ident = $type:ty, $feature:literal, $message:literal) => {
        #[diagnostic::on_unimplemented(message = $message)]
        pub trait $name: Element {}

        #[cfg(feature = $feature)]
        impl $name for $type {}
    };
}

optional! {
    F16 = half::f16, "half",
    "`{Self}` is not `half::f16`, or kernsmith-runtime's feature `half` is off"
}
optional! {
    Bf16 = half::bf16, "half",
    "`{Self}` is not `half::bf16`, or kernsmith-runtime's feature `half` is off"
}
optional! {
    Cf32 = num_complex::Complex<f32>, "num-complex",
    "`{Self}` is not `Complex<f32>`, or kernsmith-runtime's feature `num-complex` is off"
}
optional! {
    Cf64 = num_complex::Complex<f64>, "num-complex",
    "`{Self}` is not `Complex<f64>`, or kernsmith-runtime's feature `num-complex` is off"
}
