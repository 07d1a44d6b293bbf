//! Kernsmith's built-in CUDA kernels, for every operation and dtype. Each family is a feature.
//!
//! The build runs nvcc, for `KERNSMITH_ARCHS` if it is set and otherwise for the GPUs present.
//!
//! ```no_run
//! # #[cfg(feature = "elementwise")]
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! use kernsmith_kernels::{InPlace, Op, View, ViewMut, elementwise};
//!
//! let stream = cudarc::driver::CudaContext::new(0)?.default_stream();
//! let a = stream.clone_htod(&[1.0f32, 2.0, 3.0, 4.0])?;
//! let mut out = stream.alloc_zeros::<f32>(4)?;
//! elementwise(&stream, Op::Mul, &mut out, &a, 2.0f32, None)?;
//!
//! let transposed = View::strided(&a, &[2, 2], &[1, 2], 0)?;
//! elementwise(&stream, Op::Add, ViewMut::new(&mut out, &[2, 2])?, InPlace, transposed, None)?;
//! assert_eq!(stream.clone_dtoh(&out)?, [3.0, 7.0, 8.0, 12.0]);
//! # Ok(())
//! # }
//! # #[cfg(not(feature = "elementwise"))]
//! # fn main() {}
//! ```

pub use kernsmith_runtime::{
    Absent, Allocated, Allocator, B1, Buffer, BufferMut, Compact, Conv, Dtype, E4m3, E5m2, Element,
    Error, Gemm, GemmTerms, I4, InPlace, Input, Kept, KeptRows, Matrix, MatrixMut, Measure, Middle,
    MiddleTerms, Norm, OptionalInput, OptionalOutput, Output, Packed, PackedDtype, Pool, Scalar,
    Scan, Source, Status, Stream, U4, View, ViewMut, Workspace,
};

// The bindings are the same for every architecture, so the checked-in ones fit any build.
#[cfg(feature = "_any-family")]
include!("../out/rust/kernsmith_kernels.rs");
