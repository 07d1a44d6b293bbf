//! Builds one library of all the candidates, with an index that lets another machine use it.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use anyhow::{Context, Result, bail};
use base64::prelude::{BASE64_STANDARD, Engine};
use kernsmith::build::Progress;
use kernsmith::{atomic, emit};
use kernsmith_plan::{Entry, Plan, Planned, Route};
use kernsmith_spec::{Options, TemplateRuns, Trial};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::folder::INDEX;
use super::{BadInput, TuneInput};

const VERSION: u32 = 1;
const BUILD: &str = "candidates";

#[derive(Deserialize, Serialize)]
pub struct Index {
    version: u32,
    /// The candidates were planned for this compute capability.
    pub device: u16,
    /// These digests, of the generated sources and of the shared library, show a stale index.
    sources: String,
    pub library: String,
    /// Each of `Plan::instances` has this many stored bytes of device code.
    pub bytes: Vec<u64>,
    /// Each route that did not compile maps to its first error.
    pub failed: BTreeMap<String, String>,
}

pub struct Candidates {
    pub plan: Plan,
    pub index: Index,
    pub library: PathBuf,
}

fn plan(input: &TuneInput, trial: Trial, probe_gpus: bool) -> Result<Planned> {
    input.plan(&Options {
        trial: Some(trial),
        template_runs: TemplateRuns::Checked,
        ignores_tuning: true,
        may_be_empty: true,
        probe_gpus,
        ..input.options.clone()
    })
}

/// Names a candidate by its request and choice, as in `rms_norm/dtype=f16/block=128`.
pub fn route_name(entry: &Entry, route: &Route) -> String {
    let (request, choice) = entry.dispatch.names(&entry.kernel, &route.keys);
    format!("{request}/{choice}")
}

/// Tells the user which kernels will not be tuned, and returns the spec's architectures.
pub fn survey(input: &TuneInput, probe_gpus: bool) -> Result<BTreeSet<u16>> {
    let newest = plan(input, Trial { device: u16::MAX, ..Trial::default() }, probe_gpus)?;
    (input.note)(&newest.warnings);
    let entries = Vec::from_iter(newest.plan.kernel_entries());
    let idle = entries.iter().copied().filter(|entry| entry.routes.is_empty());
    let explain = |entry: &Entry| {
        let why = match entry.untunable {
            Some(why) => why,
            None if entry.problems.is_empty() && !input.options.usage.is_empty() => {
                "no call of it was recorded with sizes, and it has no `problems`"
            }
            None if entry.problems.is_empty() => {
                "it has no `problems`; write some, or pass `--usage`"
            }
            None => "this build leaves it out",
        };
        format!("`{}` is not tuned: {why}", entry.kernel)
    };
    if entries.iter().all(|entry| entry.routes.is_empty()) {
        let reasons: String = idle.map(|entry| format!("\n  note: {}", explain(entry))).collect();
        bail!(BadInput(format!("error: `{}` has nothing to tune{reasons}", newest.plan.name)));
    }
    idle.for_each(|entry| (input.note)(&format!("note: {}", explain(entry))));
    let whole =
        input.plan(&Options { ignores_tuning: true, probe_gpus, ..input.options.clone() })?;
    Ok(whole.plan.archs.iter().map(|arch| arch.sm).collect())
}

pub fn single_architecture(architectures: &BTreeSet<u16>) -> Result<u16> {
    match Vec::from_iter(architectures)[..] {
        [&sm] => Ok(sm),
        ref several => bail!(BadInput(format!(
            "error: this build is for {}, but candidates are built for one GPU\n  \
             help: name its architecture with `--arch`",
            several.iter().map(|sm| format!("sm_{sm}")).collect::<Vec<_>>().join(" and ")
        ))),
    }
}

fn digest(parts: impl IntoIterator<Item = impl AsRef<[u8]>>) -> String {
    let sum = parts.into_iter().fold(Sha256::new(), |sum, part| sum.chain_update(part));
    BASE64_STANDARD.encode(sum.finalize())
}

fn digest_of_sources(plan: &Plan) -> String {
    let flags = plan.units.iter().flat_map(|unit| unit.compilation.flags.clone());
    digest(emit::emit(plan).into_iter().map(|file| file.text).chain(flags))
}

fn digest_of_file(path: &Path) -> Result<String> {
    Ok(digest([fs::read(path).with_context(|| format!("cannot read {}", path.display()))?]))
}

impl Candidates {
    /// Builds the candidates. If some do not compile, it builds again without them.
    pub fn build(input: &TuneInput, device: u16, folder: &Path) -> Result<Candidates> {
        let mut failed: BTreeMap<String, String> = BTreeMap::new();
        loop {
            let plan =
                plan(input, Trial { device, without: failed.keys().cloned().collect() }, true)?
                    .plan;
            if plan.entries.iter().all(|entry| entry.routes.is_empty()) {
                bail!(
                    "no kernel with problems is built for sm_{device}; pass `--arch sm_{device}`"
                );
            }
            let errors = Mutex::new(BTreeMap::new());
            let outcome = (input.build)(&plan, &folder.join(BUILD), &|progress| {
                if let Progress::Failed { source, first_error } = progress {
                    let mut errors = errors.lock().expect("an insertion does not panic");
                    errors.insert(source.to_owned(), first_error.trim().to_owned());
                }
            });
            let built = match outcome {
                Ok(built) => built,
                Err(failure) => {
                    let errors = errors.into_inner().expect("no insertion panicked");
                    failed.extend(routes_at_fault(&plan, &errors).ok_or(failure)?);
                    continue;
                }
            };
            let bytes = plan.instances.iter().map(|it| built.units[it.unit].device_bytes());
            let index = Index {
                version: VERSION,
                device,
                sources: digest_of_sources(&plan),
                library: digest_of_file(&built.shared_library)?,
                bytes: bytes
                    .collect::<Option<_>>()
                    .context("cannot measure a candidate's device code")?,
                failed,
            };
            let path = folder.join(INDEX);
            let text =
                serde_json::to_vec_pretty(&index).context("cannot describe the candidates")?;
            atomic::write(&path, &text)
                .with_context(|| format!("cannot write {}", path.display()))?;
            return Ok(Candidates { plan, index, library: built.shared_library });
        }
    }

    pub fn open(input: &TuneInput, folder: &Path) -> Result<Candidates> {
        let refuse = |fault: String| {
            let help = "build them with `--compile-only`, from the same spec and with the \
                        same flags and Kernsmith";
            BadInput(format!("error: {fault}\n  help: {help}"))
        };
        let index = read_index(folder).map_err(|cause| refuse(format!("{cause:#}")))?;
        let trial = Trial { device: index.device, without: index.failed.keys().cloned().collect() };
        let plan = plan(input, trial, true)?.plan;
        if index.sources != digest_of_sources(&plan) || index.bytes.len() != plan.instances.len() {
            bail!(refuse(format!(
                "the candidates in {}, for sm_{}, are not this spec's",
                folder.display(),
                index.device
            )));
        }
        let library = folder.join(BUILD).join(format!("lib/lib{}.so", plan.name));
        if digest_of_file(&library).map_err(|cause| refuse(format!("{cause:#}")))? != index.library
        {
            bail!(refuse(format!("{} has changed since it was built", library.display())));
        }
        Ok(Candidates { plan, index, library })
    }

    pub fn device_of(folder: &Path) -> Option<u16> {
        read_index(folder).ok().map(|index| index.device)
    }
}

fn read_index(folder: &Path) -> Result<Index> {
    let path = folder.join(INDEX);
    let read = || anyhow::Ok(serde_json::from_slice::<Index>(&fs::read(&path)?)?);
    let index =
        read().with_context(|| format!("cannot read the candidates in {}", path.display()))?;
    anyhow::ensure!(index.version == VERSION, "{} is from a newer Kernsmith", path.display());
    Ok(index)
}

/// Turns `errors` by source into errors by route. Returns `None` if one is not in a candidate's
/// unit, or if a request would be left with no candidate.
fn routes_at_fault(
    plan: &Plan,
    errors: &BTreeMap<String, String>,
) -> Option<BTreeMap<String, String>> {
    let (mut failed, mut blamed) = (BTreeMap::new(), BTreeSet::new());
    for entry in &plan.entries {
        let decisive = entry.dispatch.decisive();
        for rivals in
            entry.routes.chunk_by(|one, other| one.keys[..decisive] == other.keys[..decisive])
        {
            let before = failed.len();
            for route in rivals {
                let source =
                    format!("src/{}.cu", plan.units[plan.instances[route.instance].unit].name);
                failed.extend(
                    errors.get(&source).map(|error| (route_name(entry, route), error.clone())),
                );
                blamed.insert(source);
            }
            if failed.len() - before == rivals.len() {
                return None;
            }
        }
    }
    (!errors.is_empty() && errors.keys().all(|source| blamed.contains(source))).then_some(failed)
}
