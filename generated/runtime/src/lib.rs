//! This crate has the types that Kernsmith's generated bindings share.
//!
//! A generated function takes a [`Stream`] first. A built-in family's then takes an [`Output`] and
//! [`Input`]s; an input is a [`Buffer`], a [`View`] of one, a scalar, or [`InPlace`]. The function
//! of your own template takes [`Buffer`]s and scalars, and has a type parameter per [`Dtype`].
//!
//! | Feature | Adds |
//! | --- | --- |
//! | `cudarc-0_19` | [`Stream`] and [`Allocator`] for `Arc<CudaStream>`; [`Buffer`] for `CudaSlice` and its views |
//! | `half` | [`Element`] for `f16` and `bf16` |
//! | `num-complex` | [`Element`] for `Complex<f32>` and `Complex<f64>` |

#![warn(missing_docs, clippy::undocumented_unsafe_blocks)]

#[doc(hidden)]
pub mod abi;
mod compact;
mod conv;
#[cfg(feature = "cudarc-0_19")]
mod cudarc_0_19;
mod device;
mod element;
mod error;
mod gemm;
mod layout;
mod matrix;
mod middle;
mod norm;
mod operand;
mod pool;
mod scan;
mod view;
mod workspace;

pub use compact::{Compact, Kept, KeptRows};
pub use conv::Conv;
pub use device::{Allocator, Buffer, BufferMut, Stream};
pub use element::{B1, Dtype, E4m3, E5m2, Element, I4, Scalar, U4};
pub use error::{Error, Status};
pub use gemm::{Gemm, GemmTerms};
pub use matrix::{Matrix, MatrixMut, Packed, PackedDtype};
pub use middle::{Middle, MiddleTerms};
pub use norm::Norm;
pub use operand::{Absent, InPlace, Input, OptionalInput, OptionalOutput, Output, Source};
pub use pool::Pool;
pub use scan::Scan;
pub use view::{View, ViewMut};
pub use workspace::{Allocated, Measure, Workspace};
