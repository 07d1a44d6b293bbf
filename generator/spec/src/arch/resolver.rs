//! Chooses a build's architectures from the flags, the spec, the environment or the GPUs present.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::process::{Command, Stdio};

use super::Arch;
use super::spelling::{ArchName, numbered, parse};
use crate::diagnostic::{Diagnostic, Diagnostics};

/// The first of these variables overrides the spec. If the spec has no `archs`, the first of the
/// others that is set stands in.
pub const ENVIRONMENT: &[&str] =
    &["KERNSMITH_ARCHS", "CUDAARCHS", "TORCH_CUDA_ARCH_LIST", "CUDA_COMPUTE_CAP"];

const DEFAULT: [Arch; 2] =
    [Arch { sm: 80, suffix: None, ptx: false }, Arch { sm: 80, suffix: None, ptx: true }];

/// The machine's environment and GPUs, which tests and the macro's preview replace.
pub trait Host {
    fn variable(&self, name: &str) -> Option<String>;

    /// Returns one compute capability per line, such as `9.0`, or the reason that there is none.
    fn compute_capabilities(&self) -> Result<String, String>;
}

/// The real host, which reads this process's environment and runs nvidia-smi.
pub struct System;

impl Host for System {
    fn variable(&self, name: &str) -> Option<String> {
        std::env::var_os(name).map(|value| value.to_string_lossy().into_owned())
    }

    fn compute_capabilities(&self) -> Result<String, String> {
        let output = Command::new("nvidia-smi")
            .args(["--query-gpu=compute_cap", "--format=csv,noheader"])
            .stdin(Stdio::null())
            .output()
            .map_err(|error| format!("nvidia-smi did not start: {error}"))?;
        let stdout = String::from_utf8_lossy(&output.stdout).into_owned();
        if output.status.success() {
            Ok(stdout)
        } else {
            Err(format!("nvidia-smi failed ({}) {}", output.status, stdout.trim()))
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// `--arch` or `KERNSMITH_ARCHS` named the architectures.
    Override,
    Spec,
    /// Another tool's variable, the GPUs present or the default gave the architectures.
    Fallback,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ChosenArchs {
    /// The list is sorted, distinct and never empty. After an error it is the default.
    pub archs: Vec<Arch>,
    pub origin: Origin,
}

/// Turns names into architectures, and probes the GPUs at most once.
pub struct Resolver<'a> {
    host: &'a dyn Host,
    gpus: OnceCell<Result<Vec<Arch>, String>>,
}

impl<'a> Resolver<'a> {
    pub fn new(host: &'a dyn Host) -> Self {
        Resolver { host, gpus: OnceCell::new() }
    }

    /// Chooses the library's architectures, given the `--arch` values and the spec's own list.
    pub fn choose(
        &self,
        flags: &[String],
        spec: Option<&[ArchName]>,
        probe_gpus: bool,
        diagnostics: &mut Diagnostics,
    ) -> ChosenArchs {
        let variable = |name: &&'static str| {
            let value = self.host.variable(name).filter(|value| !value.trim().is_empty());
            value.map(|value| (*name, value))
        };
        let flag = (!flags.is_empty()).then(|| ("--arch", flags.join(" ")));
        let (archs, origin) = if let Some((name, text)) = flag.or_else(|| variable(&ENVIRONMENT[0]))
        {
            (self.setting(name, &text, diagnostics), Origin::Override)
        } else if let Some(listed) = spec {
            (self.resolve(listed, diagnostics), Origin::Spec)
        } else if let Some((name, text)) = ENVIRONMENT[1..].iter().find_map(variable) {
            (self.setting(name, &text, diagnostics), Origin::Fallback)
        } else if probe_gpus {
            (self.gpus().clone().unwrap_or_default(), Origin::Fallback)
        } else {
            (Vec::new(), Origin::Fallback)
        };
        if archs.is_empty() {
            return ChosenArchs { archs: DEFAULT.to_vec(), origin: Origin::Fallback };
        }
        ChosenArchs { archs, origin }
    }

    /// Resolves a kernel's own `archs`. An override keeps only those that serve the GPUs it names.
    pub fn narrow(
        &self,
        own: &[ArchName],
        chosen: &ChosenArchs,
        diagnostics: &mut Diagnostics,
    ) -> Vec<Arch> {
        let own = self.resolve(own, diagnostics);
        if chosen.origin != Origin::Override {
            return own;
        }
        let kept = chosen.archs.iter().flat_map(|&asked| serving(&own, asked));
        kept.collect::<BTreeSet<_>>().into_iter().collect()
    }

    /// Reads the list in the flag or the variable `name`.
    fn setting(&self, name: &str, text: &str, diagnostics: &mut Diagnostics) -> Vec<Arch> {
        let words: Vec<_> = parse(text, &|_| None).collect();
        if words.is_empty() {
            let message = format!("{name} names no architecture");
            diagnostics.push(Diagnostic::error(None, message, "give one, such as `sm_90`"));
        }
        let named = |error: Diagnostic| Diagnostic {
            message: format!("{} in {name}", error.message).into(),
            ..error
        };
        let listed: Vec<ArchName> = words
            .into_iter()
            .filter_map(|word| diagnostics.take(word.map_err(named)))
            .flatten()
            .collect();
        self.resolve(&listed, diagnostics)
    }

    fn resolve(&self, listed: &[ArchName], diagnostics: &mut Diagnostics) -> Vec<Arch> {
        let mut archs = BTreeSet::new();
        for item in listed {
            match *item {
                ArchName::Exact(arch) => archs.extend([arch]),
                ArchName::Native(span) => match self.gpus() {
                    Ok(gpus) => archs.extend(gpus),
                    Err(cause) => diagnostics.push(Diagnostic::error(
                        span,
                        format!("the architecture `native` needs a GPU, but {cause}"),
                        "name the architecture instead, such as `sm_90`, or in CMake \
                         -DCMAKE_CUDA_ARCHITECTURES=90",
                    )),
                },
            }
        }
        let all: Vec<Arch> = archs.into_iter().collect();
        Arch::without_superseded(&all).copied().collect()
    }

    fn gpus(&self) -> &Result<Vec<Arch>, String> {
        self.gpus.get_or_init(|| {
            let listed = self.host.compute_capabilities()?;
            let archs: BTreeSet<Arch> =
                listed.split_whitespace().filter_map(numbered).flatten().collect();
            if archs.is_empty() {
                return Err("nvidia-smi lists none".to_owned());
            }
            Ok(archs.into_iter().collect())
        })
    }
}

impl Arch {
    /// Yields those of `all` whose code is worth building beside the others'.
    pub fn without_superseded(all: &[Arch]) -> impl Iterator<Item = &Arch> {
        all.iter().filter(|arch| !arch.is_superseded_in(all))
    }

    /// Returns whether `all` also has this cubin with the suffix `f`. The two run on the same GPUs,
    /// and nvcc refuses to make both.
    fn is_superseded_in(self, all: &[Arch]) -> bool {
        !self.ptx && self.suffix.is_none() && all.contains(&Arch { suffix: Some('f'), ..self })
    }
}

/// Returns those of `own` that have the number of `asked`, or else the nearest that runs on that
/// GPU. Asking for an `f` architecture also asks for the later members of its family.
fn serving(own: &[Arch], asked: Arch) -> Vec<Arch> {
    let is_asked = |sm| sm == asked.sm || (asked.suffix == Some('f') && asked.runs_on(sm));
    let mut kept: Vec<Arch> = own.iter().copied().filter(|arch| is_asked(arch.sm)).collect();
    if kept.iter().all(|arch| arch.sm != asked.sm) {
        let able = own.iter().filter(|arch| arch.runs_on(asked.sm));
        let nearest = able.clone().map(|arch| arch.sm).max();
        kept.extend(able.filter(|arch| Some(arch.sm) == nearest));
    }
    kept
}
