//! Finds or installs nvcc, and CUPTI.

mod cupti;
mod discover;
mod environment;
mod install;
mod layout;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fmt, fs};

pub use environment::ENVIRONMENT;
pub(crate) use environment::Environment;
use kernsmith_spec::arch::Arch;

use crate::error::{Error, Result};
use crate::system;

/// A working nvcc, and the parts of its toolkit that a build needs.
#[derive(Clone, Debug)]
pub struct Toolchain {
    pub nvcc: PathBuf,
    pub version: Version,
    /// This names the setting or place that led to this nvcc, such as `CUDA_HOME`.
    pub origin: &'static str,
    /// This folder holds `cuda_runtime.h`.
    pub include: PathBuf,
    /// This folder holds the CUDA runtime libraries.
    pub lib: PathBuf,
    pub cccl: Option<PathBuf>,
    pub cutlass: Option<PathBuf>,
    /// Each note says why a toolkit earlier in the search was not used.
    pub passed_over: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version(pub u32, pub u32, pub u32);

const OLDEST: Version = Version(12, 0, 0);
/// `--compress-mode=size` exists from 12.8, but needs driver 550, where CUDA 12 needs only 525.
const FIRST_WHOSE_DRIVERS_READ_ZSTD: Version = Version(13, 0, 0);
const FIRST_WITH_STUB_OPTIONS: Version = Version(12, 8, 0);
const FIRST_WITH_DEVICE_SYNTAX_CHECK: Version = Version(13, 0, 0);
const FIRST_WITH_RANDOM_SEED: Version = Version(12, 9, 0);
const FIRST_WITH_FAMILY_TARGETS: Version = Version(12, 9, 0);

#[derive(Clone, Debug, Default)]
pub struct SearchOptions {
    /// This nvcc, given by `--nvcc`, is used without a search.
    pub nvcc: Option<PathBuf>,
    /// `--fetch-toolchain` sets this, to allow an installation if no toolkit is found.
    pub fetch: bool,
}

/// Finds the user's toolkit. If there is none, it installs the pinned one, but only when asked to.
pub fn find(search: &SearchOptions) -> Result<Toolchain> {
    discover::find(search, &Environment::current())
}

/// Returns the pinned toolchain, and installs it first if it is not there yet.
pub fn install() -> Result<Toolchain> {
    install::install(&Environment::current())
}

/// Lists the CUPTI libraries that could record `program`, best first. If there is none, it installs
/// the pinned one, but only when asked to.
pub fn find_cupti(program: &Path, fetch: bool) -> Result<Vec<PathBuf>> {
    cupti::find(program, fetch, &Environment::current())
}

/// Runs nvcc without the environment's flags: a bad one must not make the toolkit look broken.
fn query_nvcc(nvcc: &Path, arguments: &[&str]) -> Result<String> {
    let mut command = Command::new(nvcc);
    for variable in kernsmith_spec::nvcc_options::VARIABLES {
        command.env_remove(variable);
    }
    system::run(command.args(arguments))
}

impl Toolchain {
    fn inspect(nvcc: &Path, origin: &'static str) -> Result<Toolchain> {
        let nvcc = layout::resolve(nvcc)?;
        let banner = query_nvcc(&nvcc, &["--version"])?;
        let version = Version::from_banner(&banner).ok_or_else(|| {
            Error::failed(format!("{} is not nvcc: `--version` gives no release", nvcc.display()))
        })?;
        if version < OLDEST {
            return Err(Error::failed(format!(
                "{} is version {version}, and Kernsmith needs {}.{} or later",
                nvcc.display(),
                OLDEST.0,
                OLDEST.1
            )));
        }
        let layout::Layout { include, lib, cccl, cutlass } = layout::locate(&nvcc)?;
        Ok(Toolchain { nvcc, version, origin, include, lib, cccl, cutlass, passed_over: vec![] })
    }

    pub fn static_cudart(&self) -> Result<PathBuf> {
        self.library(&["libcudart_static.a"], "shared")
    }

    /// Tries the versioned name first, since pip's toolkit has no other.
    pub fn shared_cudart(&self) -> Result<PathBuf> {
        self.library(&[&format!("libcudart.so.{}", self.version.0), "libcudart.so"], "static")
    }

    fn library(&self, names: &[&str], other_linkage: &str) -> Result<PathBuf> {
        names.iter().map(|name| self.lib.join(name)).find(|path| path.is_file()).ok_or_else(|| {
            Error::failed(format!(
                "{} has no {}\n  help: install it, or set `cudart: {other_linkage}` in the spec",
                self.lib.display(),
                names[0]
            ))
        })
    }

    /// Lists the architectures that this nvcc compiles for, such as 90.
    pub fn supported_sms(&self) -> Result<Vec<u16>> {
        let list = query_nvcc(&self.nvcc, &["--list-gpu-code"])?;
        let numbers = list.split_whitespace().filter_map(|code| code.strip_prefix("sm_"));
        let mut sms: Vec<u16> = numbers.filter_map(|number| number.parse().ok()).collect();
        sms.sort_unstable();
        Ok(sms)
    }

    pub fn check_archs(&self, archs: impl IntoIterator<Item = Arch>) -> Result<()> {
        let sms = self.supported_sms()?;
        let lacks_families = self.version < FIRST_WITH_FAMILY_TARGETS;
        let unsupported: Vec<String> = archs
            .into_iter()
            .filter(|arch| !sms.contains(&arch.sm) || (arch.suffix == Some('f') && lacks_families))
            .map(|arch| arch.to_string())
            .collect();
        if unsupported.is_empty() {
            return Ok(());
        }
        let supported: Vec<String> = sms.iter().map(|sm| format!("sm_{sm}")).collect();
        Err(Error::bad_input(format!(
            "nvcc {} ({}) cannot compile for {}\n  \
             help: give --arch or KERNSMITH_ARCHS some of {}, or name another toolkit with --nvcc \
             or KERNSMITH_NVCC\n  \
             note: without them, architectures come from the spec, CUDAARCHS, \
             TORCH_CUDA_ARCH_LIST, CUDA_COMPUTE_CAP or the GPUs present",
            self.version,
            self.nvcc.display(),
            unsupported.join(", "),
            supported.join(", ")
        )))
    }

    /// Tells whether nvcc has `-static-global-template-stub` and
    /// `-device-entity-has-hidden-visibility`.
    pub fn has_stub_options(&self) -> bool {
        self.version >= FIRST_WITH_STUB_OPTIONS
    }

    pub fn has_device_syntax_check(&self) -> bool {
        self.version >= FIRST_WITH_DEVICE_SYNTAX_CHECK
    }

    pub fn has_random_seed(&self) -> bool {
        self.version >= FIRST_WITH_RANDOM_SEED
    }

    /// Returns the last major version of GCC that the toolkit's headers accept.
    pub fn newest_gcc(&self) -> Option<u32> {
        let checks = fs::read_to_string(self.include.join("crt/host_config.h")).ok()?;
        let limit = checks.split_once("#if __GNUC__ > ")?.1;
        limit.split_whitespace().next()?.parse().ok()
    }

    pub fn compression_flags(&self) -> &'static [&'static str] {
        if self.version >= FIRST_WHOSE_DRIVERS_READ_ZSTD {
            &["-Xfatbin=-compress-all", "--compress-mode=size"]
        } else {
            &["-Xfatbin=-compress-all"]
        }
    }
}

impl Version {
    /// Reads "Cuda compilation tools, release 13.0, V13.0.88".
    fn from_banner(banner: &str) -> Option<Version> {
        let number = banner.split_once("release ")?.1.split_once(", V")?.1;
        let mut parts = number.split_whitespace().next()?.split('.').map(|part| part.parse().ok());
        Some(Version(parts.next()??, parts.next()??, parts.next()??))
    }
}

impl fmt::Display for Version {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}.{}.{}", self.0, self.1, self.2)
    }
}
