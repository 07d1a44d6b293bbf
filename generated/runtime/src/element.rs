//! Element types, and host values of them.

use crate::abi::Argument;
use crate::operand::Read;
use crate::{Error, Input, Stream};

/// A type that buffers and scalars can hold. It cannot be implemented outside this crate.
pub trait Element: Copy + Coded {}

pub trait Coded {
    /// The `KS_*` code.
    const DTYPE: u16;
}

/// A host value of any [`Element`] type, made with `into()`. It keeps its type, and so its value.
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
        impl<S: Stream> Input<S> for $type {}

        impl<S: Stream> Read<S> for $type {
            fn read<'a>(&'a self, _: &'a S) -> Result<Option<Argument<impl Sized>>, Error> {
                Ok(Some(Argument::scalar(Some(Scalar::from(*self)))))
            }
        }
    };
}

macro_rules! elements {
    ($($type:ty = $code:literal),*) => {$(
        impl Element for $type {}

        impl Coded for $type {
            const DTYPE: u16 = $code;
        }

        scalar_input!($type);
    )*};
}

scalar_input!(Scalar);
elements!(bool = 0x0806, f32 = 0x2002, f64 = 0x4002);
elements!(u8 = 0x0801, u16 = 0x1001, u32 = 0x2001, u64 = 0x4001);
elements!(i8 = 0x0800, i16 = 0x1000, i32 = 0x2000, i64 = 0x4000);
#[cfg(feature = "half")]
elements!(half::f16 = 0x1002, half::bf16 = 0x1004);
#[cfg(feature = "num-complex")]
elements!(num_complex::Complex<f32> = 0x4005, num_complex::Complex<f64> = 0x8005);
