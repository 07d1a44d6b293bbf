//! The built-in families. Each folder says what one accepts, lowers it to the plan, and holds its
//! host reference. What several share is in `common`.
//!
//! This crate serves the `kernsmith` crate, macros and command, and changes without notice.

pub mod chain;
pub mod common;
pub mod compact;
pub mod conv;
pub mod elementwise;
pub mod gather;
pub mod gemm;
pub mod norm;
pub mod pool;
pub mod reduce;
pub mod scan;

use kernsmith_plan::Family;

/// Takes each family's type of `Computation`.
macro_rules! families {
    ($($computation:ty),* $(,)?) => {
        pub const ALL: &[Family] = &[$(<$computation>::FAMILY),*];

        /// Returns the host reference that checks and times a route with this computation.
        #[cfg(feature = "check")]
        pub fn host_reference(
            computation: &dyn kernsmith_plan::Computation,
        ) -> &dyn kernsmith_harness::HostReference {
            let any: &dyn std::any::Any = computation;
            $(if let Some(own) = any.downcast_ref::<$computation>() {
                return own;
            })*
            unreachable!("{computation:?} is of no family in the list")
        }
    };
}

families![
    elementwise::Elementwise,
    reduce::Reduction,
    scan::Scan,
    compact::Compaction,
    norm::Norm,
    gather::Gather,
    pool::Pool,
    gemm::Gemm,
    conv::Convolution,
    chain::Chain
];

pub fn names() -> impl Iterator<Item = &'static str> {
    ALL.iter().map(|family| family.name)
}
