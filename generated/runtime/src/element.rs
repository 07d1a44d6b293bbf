//! Defines dtypes, element types, and host values of them.

use crate::abi::{Argument, Code, FromHost};
use crate::operand::Read;
use crate::{Error, Input, Stream};

/// Marks a type that names a dtype: an [`Element`], [`I4`], [`U4`] or [`B1`]. It cannot be
/// implemented outside this crate.
pub trait Dtype: Copy + Coded {}

/// Marks a type that buffers and scalars can hold. It cannot be implemented outside this crate.
#[diagnostic::on_unimplemented(
    note = "`half::f16` and `half::bf16` need kernsmith-runtime's feature `half`, and \
            `num_complex::Complex` its feature `num-complex`"
)]
pub trait Element: Dtype {}

pub trait Coded {
    /// This is the dtype's `KS_*` code.
    const DTYPE: u16;
    /// This type stands for `DTYPE`, so that generated code can name the dtype without the crate
    /// that defines `Self`.
    type Code;
}

/// Holds the bits of an 8-bit float with 4 bits of exponent: CUDA's `__nv_fp8_e4m3`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct E4m3(pub u8);

/// Holds the bits of an 8-bit float with 5 bits of exponent: CUDA's `__nv_fp8_e5m2`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct E5m2(pub u8);

/// Asks for the dtype `i4`. It has no values: packed data lies in buffers of bytes.
#[derive(Clone, Copy, Debug)]
pub enum I4 {}

/// Asks for the dtype `u4`. It has no values: packed data lies in buffers of bytes.
#[derive(Clone, Copy, Debug)]
pub enum U4 {}

/// Asks for the dtype `b1`. It has no values: packed data lies in buffers of bytes.
#[derive(Clone, Copy, Debug)]
pub enum B1 {}

/// Holds a host value of any [`Element`] type, made with `into()`. It keeps its type, and so its
/// value.
#[derive(Clone, Copy, Debug)]
#[repr(C, align(16))]
pub struct Scalar {
    pub(crate) bytes: [u8; 16],
    pub(crate) dtype: u16,
}

impl<T: Element> From<T> for Scalar {
    fn from(value: T) -> Scalar {
        const { assert!(size_of::<T>() <= 16) };
        let mut bytes = [0; 16];
        // SAFETY: the value fits, and no element type has padding.
        unsafe { bytes.as_mut_ptr().cast::<T>().write_unaligned(value) };
        Scalar { bytes, dtype: T::DTYPE }
    }
}

// One implementation for all elements would conflict with the one for `&impl Buffer`.
macro_rules! scalar_input {
    ($type:ty) => {
        impl<S: Stream> Input<S> for $type {
            type Element<O: Element> = FromHost;
        }

        impl<S: Stream> Read<S> for $type {
            fn read<'a>(&'a self, _: &'a S) -> Result<Option<Argument<impl Sized>>, Error> {
                Ok(Some(Argument::scalar(Some(Scalar::from(*self)))))
            }
        }
    };
}

macro_rules! dtypes {
    ($($type:ty = $code:literal),*) => {$(
        impl Dtype for $type {}

        impl Coded for $type {
            const DTYPE: u16 = $code;
            type Code = Code<$code>;
        }
    )*};
}

macro_rules! elements {
    ($($type:ty = $code:literal),*) => {$(
        dtypes!($type = $code);

        impl Element for $type {}

        scalar_input!($type);
    )*};
}

impl Element for FromHost {}

scalar_input!(Scalar);
dtypes!(FromHost = 0, I4 = 0x0400, U4 = 0x0401, B1 = 0x0101);
elements!(bool = 0x0806, f32 = 0x2002, f64 = 0x4002, E4m3 = 0x080a, E5m2 = 0x080c);
elements!(u8 = 0x0801, u16 = 0x1001, u32 = 0x2001, u64 = 0x4001);
elements!(i8 = 0x0800, i16 = 0x1000, i32 = 0x2000, i64 = 0x4000);
#[cfg(feature = "half")]
elements!(half::f16 = 0x1002, half::bf16 = 0x1004);
#[cfg(feature = "num-complex")]
elements!(num_complex::Complex<f32> = 0x4005, num_complex::Complex<f64> = 0x8005);
