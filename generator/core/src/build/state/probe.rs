//! Compiles a source a second time, to learn what its object does not tell.
//!
//! A cubin does not say what its kernels write, but PTX does. Inlining hides which function a
//! static belongs to, so it is turned off. Few sources need this, and the answers are cached.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use kernsmith_plan::declarations;
use serde::{Deserialize, Serialize};

use super::ptx::{self, Access};
use super::{ANALYSIS_VERSION, Part, demangled_name};
use crate::build::host_code::HostCode;
use crate::build::nvcc::Nvcc;
use crate::build::reuse::depfile;
use crate::build::schedule::{self, Outcome};
use crate::build::scratch::Scratch;
use crate::build::search::HeaderSearch;
use crate::build::supervisor::Supervisor;
use crate::build::{BuildContext, Progress, compile, digest};
use crate::emit;
use crate::error::{Error, IoContext, Result};

/// What the second compile shows. Variables go by their demangled names, except in `bound_statics`.
#[derive(Default, Serialize, Deserialize)]
pub struct Findings {
    /// Each device variable that a reachable kernel uses maps to the most that is done to it.
    pub accesses: BTreeMap<String, Access>,
    /// These statics of device functions are `const`.
    pub const_statics: BTreeSet<String>,
    /// Each variable maps to the digest of the first file that plainly defines one of that name.
    pub origins: BTreeMap<String, String>,
    /// These symbols are the statics whose function sets up a kernel or names a device variable.
    pub bound_statics: BTreeSet<String>,
}

/// Fills in `findings` for the parts whose indices are in `wanted`.
pub fn probe(
    context: &BuildContext<'_>,
    parts: &mut [Part<'_>],
    wanted: BTreeSet<usize>,
) -> Result<()> {
    let cache = context.options.cache;
    // The object would not do as a key: adding or removing `const` may leave it as it is.
    let key =
        |part: &Part<'_>| Some(digest::of_value(&("findings", ANALYSIS_VERSION, part.inputs?)));
    let mut pending = Vec::new();
    for index in wanted {
        let read = |json: &[u8]| serde_json::from_slice(json).ok();
        match key(&parts[index]).and_then(|key| cache.find(&key, read)) {
            Some(findings) => parts[index].findings = findings,
            None => pending.push(index),
        }
    }
    if pending.is_empty() {
        return Ok(());
    }
    let scratch = Scratch::with_sources(&emit::emit(context.plan))?;
    let sources: Vec<_> = parts.iter().map(|part| part.source).collect();
    let prober = Prober {
        context,
        supervisor: Supervisor::start(scratch.root())?,
        search: HeaderSearch::new(context.plan, &sources, context.options.toolchain, &scratch)?,
        nvcc: Nvcc::new(context.options, context.host, &scratch)?,
        scratch: &scratch,
    };
    (context.options.progress)(Progress::Compiling { sources: pending.len() });
    let estimates: Vec<_> =
        pending.iter().map(|&it| compile::guess(context.plan, &sources[it])).collect();
    let ran = schedule::run(&estimates, context.options.limits, |task, _| {
        let outcome = prober.run(&parts[pending[task]]).map_or_else(Outcome::Failed, Outcome::Done);
        (outcome, estimates[task].peak_bytes)
    });
    // A task is left unstarted only after another has failed.
    for (index, result) in pending.into_iter().zip(ran.results) {
        let Some(findings) = result.transpose()? else { continue };
        let json = serde_json::to_vec(&findings).expect("strings and maps are valid JSON");
        if let Some(key) = key(&parts[index]) {
            cache.store(&key, b"", &json);
        }
        parts[index].findings = findings;
    }
    Ok(())
}

struct Prober<'a> {
    context: &'a BuildContext<'a>,
    scratch: &'a Scratch,
    supervisor: Supervisor,
    search: HeaderSearch<'a>,
    nvcc: Nvcc<'a>,
}

impl Prober<'_> {
    fn run(&self, part: &Part<'_>) -> Result<Findings> {
        let BuildContext { plan, options, host, .. } = *self.context;
        let path = &part.source.file.path;
        let shown = &format!("{path} again, to see how it uses its variables");
        (options.progress)(Progress::Started { source: shown });
        let kept = format!("{path}.kept");
        let folder = self.scratch.path(&kept);
        fs::create_dir(&folder).cannot("create", &folder)?;
        // No launcher runs this, as one that has the object in its cache would leave no PTX.
        let mut flags = self.search.flags(&part.source);
        flags.extend(part.source.flags(&plan.name, options.toolchain, host.is_clang()));
        let mut nvcc = self.nvcc.direct(&flags);
        nvcc.args(["-Xcompiler=-fno-inline", "--keep", "--keep-dir", &kept, "-c", path]);
        nvcc.args(["-MD", "-MF", &format!("{kept}/rule"), "-o", &format!("{kept}/object")]);
        let run = self.supervisor.run(nvcc)?;
        if !run.status.success() {
            return Err(Error::failed(format!("cannot compile {shown}: {}", run.error())));
        }
        let findings = Findings {
            origins: self.origins(part, &folder.join("rule")),
            bound_statics: bound_statics(part, &folder.join("object"))?,
            ..device_findings(part, &folder)?
        };
        fs::remove_dir_all(&folder).cannot("remove", &folder)?;
        (options.progress)(Progress::Finished { source: shown });
        Ok(findings)
    }

    fn origins(&self, part: &Part<'_>, rule: &Path) -> BTreeMap<String, String> {
        let plain =
            part.code.variables().filter(|it| !it.is_weak).map(|it| demangled_name(it.name));
        let mut sought: Vec<String> = plain.chain(part.device_variables.keys().cloned()).collect();
        let mut origins = BTreeMap::new();
        // System headers are most of the files, and define none of the user's variables.
        let toolkit = self.context.options.toolchain.nvcc.ancestors().nth(2);
        let system = ["/usr/include", "/usr/lib"].map(Path::new);
        let is_systems = |file: &Path| toolkit.iter().chain(&system).any(|it| file.starts_with(it));
        for file in depfile::read(rule, self.scratch.root()).iter().filter(|it| !is_systems(it)) {
            let Ok(bytes) = fs::read(self.scratch.path(file)) else { continue };
            let text = String::from_utf8_lossy(&bytes);
            let is_here = |name: &mut String| {
                declarations::defines_variable(&text, name.rsplit("::").next().unwrap_or(name))
            };
            origins.extend(sought.extract_if(.., is_here).map(|it| (it, digest::of_bytes(&bytes))));
        }
        origins
    }
}

fn device_findings(part: &Part<'_>, folder: &Path) -> Result<Findings> {
    let (mut findings, dead) = (Findings::default(), part.code.dead_kernels());
    for entry in fs::read_dir(folder).cannot("read", folder)? {
        let path = entry.cannot("read", folder)?.path();
        if path.extension().is_some_and(|extension| extension == "ptx") {
            let code = ptx::code(&String::from_utf8_lossy(&fs::read(&path).cannot("read", &path)?));
            let module = ptx::Module::parse(&code);
            for (name, access) in module.accesses(|kernel| !dead.contains(&demangled_name(kernel)))
            {
                let most = findings.accesses.entry(demangled_name(name)).or_insert(access);
                *most = access.max(*most);
            }
        } else if path.extension().is_some_and(|extension| extension == "gpu") {
            let bytes = fs::read(&path).cannot("read", &path)?;
            findings.const_statics.extend(const_statics(&String::from_utf8_lossy(&bytes)));
        }
    }
    Ok(findings)
}

/// Finds the `const` statics of device functions, for which neither PTX nor a host symbol shows
/// `const`. nvcc's `.gpu` file has the device code as C, with lines like
/// `static const int _ZZ1fvE1t[3];`.
fn const_statics(lowered: &str) -> impl Iterator<Item = String> {
    let is_name_part = |it: char| it.is_ascii_alphanumeric() || it == '_';
    lowered.lines().filter(|line| line.contains("__var_used__")).filter_map(move |line| {
        let (before, rest) = line.split_at(line.rfind("_ZZ").filter(|_| !line.contains('='))?);
        let mut qualifiers = before.rsplit('*').next()?.split(|it| !is_name_part(it));
        let name = rest.split(|it| !is_name_part(it)).next()?;
        qualifiers.any(|word| word == "const").then(|| demangled_name(name))
    })
}

fn bound_statics(part: &Part<'_>, object: &Path) -> Result<BTreeSet<String>> {
    let bytes = fs::read(object).cannot("read", object)?;
    let code = HostCode::parse(&bytes).map_err(|cause| super::unreadable(&part.source, cause))?;
    let statics = code.variables().filter(|variable| variable.name.starts_with("_ZZ"));
    let bound = statics.filter(|variable| code.owner_touches_module(variable.name) != Some(false));
    Ok(bound.map(|variable| variable.name.to_owned()).collect())
}
