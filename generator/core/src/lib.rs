//! Plans, generates and compiles CUDA kernel libraries from specs.
//!
//! The hidden modules are the pipeline's stages. They serve the `kernsmith` command and change
//! without notice.

#[doc(hidden)]
pub mod atomic;
#[doc(hidden)]
pub mod build;
#[doc(hidden)]
pub mod emit;
#[doc(hidden)]
pub mod pipeline;
#[doc(hidden)]
pub mod toolchain;

mod error;
mod system;

pub use build::script::Build;
pub use error::Error;
#[doc(hidden)]
pub use system::user_cache;
