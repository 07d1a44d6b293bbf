//! Makes the variables of the user's headers behave as they would in one C++ program.
//!
//! The planner cuts instances into units without reading a header, and each unit gets a copy of
//! every variable. Once the units are compiled, their objects show which variables there are. The
//! linker is then told to merge host variables, and units that share what it cannot merge are
//! joined and compiled again.

mod device;
pub mod for_project;
mod host;
mod probe;
mod ptx;

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fmt::Display;

use kernsmith_plan::{Code, Plan};
use kernsmith_spec::arch::Arch;

use self::probe::Findings;
use super::compile::Object;
use super::demangle::demangled_name;
use super::digest::{self, Digest};
use super::flags::NvccSource;
use super::host_code::HostCode;
use super::{BuildContext, symbols};
use crate::emit::Kind;
use crate::error::{Error, Result};

/// Every cache key here includes this number. Raise it when a cached analysis would now differ.
const ANALYSIS_VERSION: u32 = 2;

/// The object of a source that includes the user's headers: a unit, or an entry point.
struct Part<'a> {
    source: NvccSource<'a>,
    /// This is the part's index among all the library's objects.
    object: usize,
    digest: Digest,
    inputs: Option<&'a Digest>,
    code: HostCode<'a>,
    /// This is the result of `device::variables`. A lone part shares nothing, so it is left empty.
    device_variables: BTreeMap<String, bool>,
    /// The findings stay empty unless `probe` compiles the part again.
    findings: Findings,
}

/// Parts that must use one copy of something, though each unit would get a copy of its own.
struct Tie {
    what: String,
    /// The remedy tells the user how to avoid the sharing, for when the parts cannot be joined.
    remedy: &'static str,
    parts: Vec<usize>,
}

/// Units that must be compiled as one.
pub struct Join {
    pub units: Vec<usize>,
    /// This phrase names what the units share, for use in a message.
    pub what: String,
}

/// Makes `objects` share their variables, by editing their symbols. If some units must be joined
/// first, it edits nothing and returns those. `objects` and `sources` are in the same order.
pub fn share(
    context: &BuildContext<'_>,
    sources: &[NvccSource<'_>],
    objects: &mut [Object],
) -> Result<Vec<Join>> {
    let plan = context.plan;
    // `tune` runs each candidate alone, and needs a size for each.
    let is_trial = plan.is_for_tuning;
    let users = sources.iter().filter(|source| source.code() != Code::Family);
    let mut parts = parts(context, sources, objects, !is_trial && users.count() > 1)?;
    let sharing = host::Sharing::new(plan, context.options.project, &parts);
    let suspects = device::suspects(&parts);
    let mut wanted = sharing.to_probe(&parts);
    wanted.extend(suspects.values().flatten());
    probe::probe(context, &mut parts, wanted)?;

    let host::Decisions { mut ties, edits } = sharing.decide(&parts, !is_trial);
    ties.extend(device::ties(&parts, suspects));
    let mut joins = Vec::new();
    for tie in &ties {
        joins.extend(tie.joins(plan, &parts)?);
    }
    let edits = edits.into_iter().map(|(index, options)| {
        let Part { object, digest, .. } = &parts[index];
        (*object, digest::of_value(&("edited", context.tools, digest, &options)), options)
    });
    for (index, key, options) in edits.filter(|_| joins.is_empty()).collect::<Vec<_>>() {
        let (cache, object) = (context.options.cache, &mut objects[index]);
        if let Some(edited) = cache.find(&key, |bytes| Some(bytes.to_vec())) {
            object.bytes = edited;
        } else {
            symbols::edit(context, object, &options)?;
            cache.store(&key, b"", &object.bytes);
        }
    }
    Ok(joins)
}

fn parts<'a>(
    context: &BuildContext<'_>,
    sources: &[NvccSource<'a>],
    objects: &'a [Object],
    reads_device_code: bool,
) -> Result<Vec<Part<'a>>> {
    let users = sources.iter().enumerate().filter(|(_, source)| source.code() != Code::Family);
    let part = |(object, &source): (usize, &NvccSource<'a>)| {
        let (bytes, cache) = (&objects[object].bytes, context.options.cache);
        let code = HostCode::parse(bytes).map_err(|cause| unreadable(&source, cause))?;
        let digest = digest::of_bytes(bytes);
        let key = digest::of_value(&("device variables", ANALYSIS_VERSION, &digest));
        let device_variables = if !reads_device_code {
            BTreeMap::new()
        } else if let Some(known) = cache.find(&key, |json| serde_json::from_slice(json).ok()) {
            known
        } else {
            let found = device::variables(bytes, &code);
            let found = found.ok_or_else(|| unreadable(&source, "its device code is damaged"))?;
            cache.store(&key, b"", &serde_json::to_vec(&found).expect("a map is valid JSON"));
            found
        };
        let (inputs, findings) = (objects[object].inputs.as_ref(), Findings::default());
        Ok(Part { source, object, digest, inputs, code, device_variables, findings })
    };
    users.map(part).collect()
}

fn unreadable(source: &NvccSource<'_>, cause: impl Display) -> Error {
    Error::failed(format!("cannot read the object of {}: {cause}", source.file.path))
}

/// Groups the parts that hold `name` by the header that defines it, as unrelated headers may each
/// do so. If a definition was not found, as when a macro writes it, there is one group.
fn by_origin(parts: &[Part<'_>], name: &str, holders: &[usize]) -> Vec<Vec<usize>> {
    let mut groups: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
    for &index in holders {
        let Some(origin) = parts[index].findings.origins.get(name) else {
            return vec![holders.to_vec()];
        };
        groups.entry(origin).or_default().push(index);
    }
    let mut groups: Vec<_> = groups.into_values().collect();
    groups.sort();
    groups
}

impl Tie {
    /// Finds two parts that cannot be one unit though one GPU may run both, with the reason.
    fn obstacle(&self, parts: &[Part<'_>]) -> Option<([usize; 2], &'static str)> {
        let is_entry = |index: usize| matches!(parts[index].source.file.kind, Kind::Entry(_));
        let (mut seen, mut unlike) = (HashSet::new(), self.parts.clone());
        unlike.retain(|&it| is_entry(it) || seen.insert(options(&parts[it])));
        let mut pairs =
            unlike.iter().flat_map(|&one| unlike.iter().map(move |&other| [one, other]));
        pairs.find_map(|pair @ [one, other]| {
            let [ours, theirs] = pair.map(|index| options(&parts[index]));
            let cause = match () {
                _ if one == other => return None,
                _ if is_entry(other) => "`cpp(\"…\")` is compiled apart from every instance",
                _ if is_entry(one) || !may_share_a_gpu(ours.0, theirs.0) => return None,
                _ if ours.0 != theirs.0 => "they differ in `archs`",
                _ if ours.1 != theirs.1 => "they differ in `flags`",
                _ => "they differ in `defines`",
            };
            Some((pair, cause))
        })
    }

    fn joins(&self, plan: &Plan, parts: &[Part<'_>]) -> Result<Vec<Join>> {
        let Tie { what, remedy, .. } = self;
        if let Some((pair, cause)) = self.obstacle(parts) {
            let [one, other] = pair.map(|index| describe(plan, &parts[index]));
            return Err(Error::failed(format!(
                "{one} and {other} share {what}. They must be in one unit, but {cause}\n  \
                 help: give all its users the same `archs`, `flags` and `defines`, and keep it out \
                 of `cpp(\"…\")`; or {remedy}"
            )));
        }
        let mut alike: BTreeMap<_, BTreeSet<usize>> = BTreeMap::new();
        for part in self.parts.iter().map(|&index| &parts[index]) {
            if let Kind::Device(unit) = part.source.file.kind {
                alike.entry(options(part)).or_default().insert(unit);
            }
        }
        let several = alike.into_values().filter(|units| units.len() > 1);
        Ok(several.map(|units| Join { units: Vec::from_iter(units), what: what.clone() }).collect())
    }
}

/// Returns the settings that all the instances of a unit must have in common.
fn options<'a>(part: &Part<'a>) -> (&'a [Arch], &'a [String], &'a [(String, String)]) {
    let compilation = part.source.compilation;
    compilation.map_or((&[], &[], &[]), |it| (&it.archs, &it.flags, &it.defines))
}

/// Tells whether some GPU may run code from both lists of architectures.
fn may_share_a_gpu(ours: &[Arch], theirs: &[Arch]) -> bool {
    let reaches =
        |one: &Arch, other: &Arch| one.sm / 10 == other.sm / 10 || one.ptx && one.sm < other.sm;
    ours.iter().any(|one| theirs.iter().any(|other| reaches(one, other) || reaches(other, one)))
}

fn describe(plan: &Plan, part: &Part<'_>) -> String {
    let (name, span) = match part.source.file.kind {
        Kind::Device(unit) => {
            let instance = &plan.instances[plan.units[unit].instances[0]];
            (instance.requests[0].clone(), instance.span)
        }
        Kind::Entry(entry) => {
            let entry = &plan.entries[entry];
            (format!("the entry point of {}", entry.kernel), entry.span)
        }
        _ => return part.source.file.path.clone(),
    };
    format!("{name} (at {})", plan.sources.place(span))
}
