//! Describes GPU architectures, reads their spellings, and chooses those of a build.

mod resolver;
mod spelling;

use std::fmt;

pub use resolver::{ChosenArchs, ENVIRONMENT, Host, Origin, Resolver, System};
pub use spelling::{ArchName, parse};

/// One target of nvcc: the machine code or the PTX for one compute capability.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Arch {
    /// The compute capability is written without its point: 90 for `sm_90` and `sm_90a`.
    pub sm: u16,
    /// The suffix is `a` for code specific to one architecture, or `f` for its family.
    pub suffix: Option<char>,
    pub ptx: bool,
}

/// The GPUs of Jetson and DRIVE boards share no machine code with others of their major version.
const TEGRA: [u16; 5] = [53, 62, 72, 87, 101];

impl Arch {
    /// Returns whether a GPU of compute capability `sm` can run this code, by CUDA's rules.
    pub fn runs_on(self, sm: u16) -> bool {
        match (self.suffix, self.ptx) {
            (None, true) => self.sm <= sm,
            (Some('a'), _) => self.sm == sm,
            _ if TEGRA.contains(&self.sm) || TEGRA.contains(&sm) => self.sm == sm,
            _ => self.sm <= sm && self.sm / 10 == sm / 10,
        }
    }

    /// Returns the virtual architecture from whose PTX this one's code is made.
    pub fn to_virtual(self) -> Arch {
        Arch { ptx: true, ..self }
    }

    /// Returns the most shared memory that a block can have on any GPU that runs this code. That is
    /// unknown for PTX, which also runs on future GPUs.
    pub fn shared_bytes(self) -> Option<u32> {
        let kibibytes = match self.sm {
            _ if self.ptx => return None,
            50..=62 => 48,
            70 | 72 => 96,
            75 => 64,
            80 | 87 => 163,
            86 | 88 | 89 | 120 | 121 => 99,
            90 | 100 | 101 | 103 | 110 => 227,
            _ => return None,
        };
        Some(kibibytes * 1024)
    }
}

impl fmt::Display for Arch {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let prefix = if self.ptx { "compute" } else { "sm" };
        write!(formatter, "{prefix}_{}", self.sm)?;
        self.suffix.map_or(Ok(()), |suffix| write!(formatter, "{suffix}"))
    }
}
