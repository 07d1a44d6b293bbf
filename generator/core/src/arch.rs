//! GPU architectures: their spellings, and where a build's list comes from.

mod choice;
mod spelling;

use std::fmt;

pub use choice::{Choice, ENVIRONMENT, Host, Origin, Resolver, System};
pub use spelling::{Request, parse};

/// One piece of device code to build.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Arch {
    /// 90 for `sm_90` and `sm_90a`.
    pub sm: u16,
    /// `a` or `f`.
    pub suffix: Option<char>,
    pub ptx: bool,
}

impl fmt::Display for Arch {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let prefix = if self.ptx { "compute" } else { "sm" };
        write!(formatter, "{prefix}_{}", self.sm)?;
        self.suffix.map_or(Ok(()), |suffix| write!(formatter, "{suffix}"))
    }
}
