//! Writes `manifest.json`, which says what a library holds, and which files in its folder are
//! Kernsmith's.

use std::collections::BTreeMap;
use std::fs;
use std::io::ErrorKind;
use std::path::{Component, Path};

use kernsmith_plan::{Address, Code, Plan};
use kernsmith_spec::Requirement;
use kernsmith_spec::arch::Arch;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::flags::NvccSource;
use super::link::OBJECTS;
use super::{digest, integration};
use crate::emit::{File, Kind, MARKER, modules};
use crate::error::{Error, IoContext, Result};

pub const PATH: &str = "manifest.json";
const VERSION: u64 = 1;

#[derive(Serialize)]
pub struct Manifest<'a> {
    comment: &'static str,
    version: u64,
    name: &'a str,
    archs: Vec<String>,
    files: Vec<&'a str>,
    /// `build` puts the libraries at these paths. `generate` lists them too, so that both commands
    /// write the same manifest.
    libraries: [String; 2],
    /// `build` may write these files for other tools, such as CMake.
    integration: Vec<String>,
    /// These files cannot hold `MARKER`, so each is known by the digest of what was written.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    digests: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    link_flags: &'a [String],
    entries: Vec<Entry<'a>>,
    sources: Vec<Recipe<'a>>,
    units: Vec<Unit<'a>>,
    instances: Vec<Instance<'a>>,
}

#[derive(Serialize)]
struct Entry<'a> {
    kernel: &'a str,
    symbol: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    workspace_symbol: Option<&'a str>,
}

/// A recipe says how to compile one source without Kernsmith.
#[derive(Serialize)]
struct Recipe<'a> {
    path: &'a str,
    flags: Vec<String>,
    /// The source needs the spec's folder and its `include_dirs` on the include path.
    users_headers: bool,
    requires: Vec<&'static str>,
}

impl<'a> Recipe<'a> {
    fn new(source: NvccSource<'a>) -> Self {
        let requires = source.compilation.into_iter().flat_map(|each| &each.requires);
        Recipe {
            path: &source.file.path,
            flags: source.essential_flags(),
            users_headers: source.code() != Code::Family,
            requires: requires.map(|Requirement::Cutlass| "cutlass").collect(),
        }
    }
}

#[derive(Serialize)]
struct Unit<'a> {
    name: &'a str,
    source: &'a str,
    archs: Vec<String>,
    flags: &'a [String],
}

#[derive(Serialize)]
pub struct Instance<'a> {
    pub kernel: &'a str,
    /// The kind says what `cpp` is: `global` for a kernel, `host` for a launcher, or `text`.
    pub kind: &'static str,
    pub cpp: &'a str,
    pub archs: Vec<String>,
    pub unit: &'a str,
    pub requests: &'a [String],
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<&'a str>,
}

/// Describes the instances in the form that the manifest and `kernsmith plan` share.
pub fn instances(plan: &Plan) -> Vec<Instance<'_>> {
    let instances = plan.instances.iter().map(|instance| Instance {
        kernel: &instance.kernel,
        kind: match instance.address {
            Some(Address::Kernel(_)) => "global",
            Some(Address::Launcher(_)) => "host",
            None => "text",
        },
        cpp: &instance.cpp,
        archs: names(&instance.archs),
        unit: &plan.units[instance.unit].name,
        requests: &instance.requests,
        note: instance.note.as_deref(),
    });
    instances.collect()
}

fn names(archs: &[Arch]) -> Vec<String> {
    archs.iter().map(Arch::to_string).collect()
}

impl<'a> Manifest<'a> {
    /// `built` has the path and the content of each file that a build adds.
    pub fn new(plan: &'a Plan, files: &'a [File], built: &[(String, Vec<u8>)]) -> Self {
        let listings = files.iter().filter(|file| file.kind == Kind::Listing);
        let is_in = |path: &str, folder| Path::new(path).starts_with(folder);
        let products =
            built.iter().filter(|(path, _)| is_in(path, OBJECTS) || is_in(path, modules::FOLDER));
        let unmarked = listings.map(|file| (&file.path, file.text.as_bytes()));
        let unmarked = unmarked.chain(products.map(|(path, bytes)| (path, &bytes[..])));
        let entries = plan.entries.iter().map(|entry| Entry {
            kernel: &entry.kernel,
            symbol: &entry.symbol,
            workspace_symbol: entry.other_symbols.workspace.as_deref(),
        });
        let units = files.iter().filter_map(|file| {
            let Kind::Device(index) = file.kind else { return None };
            let unit = &plan.units[index];
            let archs = names(&unit.compilation.archs);
            Some(Unit {
                name: &unit.name,
                source: &file.path,
                archs,
                flags: &unit.compilation.flags,
            })
        });
        let mut paths: Vec<&str> = files.iter().map(|file| file.path.as_str()).collect();
        paths.sort_unstable();
        Manifest {
            comment: MARKER,
            version: VERSION,
            name: &plan.name,
            archs: names(&plan.archs),
            files: paths,
            libraries: [Self::static_path(plan), Self::shared_path(plan)],
            integration: integration::paths(plan),
            digests: unmarked
                .map(|(path, bytes)| (path.clone(), digest::of_bytes(bytes)))
                .collect(),
            link_flags: &plan.link_flags,
            entries: entries.collect(),
            sources: NvccSource::all(plan, files)
                .filter(|it| !matches!(it.file.kind, Kind::Module(_)))
                .map(Recipe::new)
                .collect(),
            units: units.collect(),
            instances: instances(plan),
        }
    }

    pub fn static_path(plan: &Plan) -> String {
        format!("lib/lib{}.a", plan.name)
    }

    pub fn shared_path(plan: &Plan) -> String {
        format!("lib/lib{}.so", plan.name)
    }

    pub fn paths(&self) -> impl Iterator<Item = &str> {
        let built = self
            .libraries
            .iter()
            .chain(&self.integration)
            .chain(self.digests.keys())
            .map(String::as_str);
        self.files.iter().copied().chain(built).chain([PATH])
    }

    pub fn text(&self) -> String {
        serde_json::to_string_pretty(self).expect("strings and lists are valid JSON") + "\n"
    }
}

/// Holds only the part of an earlier manifest that says which files it owns. A later version may
/// give the fields other types.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Claims {
    version: Value,
    name: Value,
    files: Value,
    libraries: Value,
    integration: Value,
    digests: Value,
}

/// The files that an earlier manifest owns.
#[derive(Default)]
pub struct Previous {
    /// The manifest's own path is among these.
    pub paths: Vec<String>,
    pub digests: BTreeMap<String, String>,
}

/// Reads the manifest in `dir`, which owns nothing if Kernsmith did not write it. Fails if it
/// belongs to a library other than `name`.
pub fn previous(dir: &Path, name: &str) -> Result<Previous> {
    let path = dir.join(PATH);
    let bytes = match fs::read(&path) {
        Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(Previous::default()),
        result => result.cannot("read", &path)?,
    };
    if !String::from_utf8_lossy(&bytes).contains(MARKER) {
        return Ok(Previous::default());
    }
    let refuse = |problem: String, remedy: &str| {
        Error::bad_input(format!("{} {problem}\n  help: {remedy}", path.display()))
    };
    let start_again = "delete it and the `lib` folder beside it, and run the command again";
    let manifest: Claims = serde_json::from_slice(&bytes)
        .map_err(|cause| refuse(format!("is damaged: {cause}"), start_again))?;
    if let Some(version) = manifest.version.as_u64().filter(|version| *version > VERSION) {
        return Err(refuse(
            format!("has version {version}, from a newer Kernsmith; this one reads {VERSION}"),
            "upgrade Kernsmith, or choose another output folder",
        ));
    }
    if let Some(other) = manifest.name.as_str().filter(|other| *other != name) {
        return Err(refuse(
            format!("belongs to the library `{other}`, which `{name}` would replace"),
            "choose another output folder, or delete this one first",
        ));
    }
    let lists = [&manifest.files, &manifest.libraries, &manifest.integration];
    let lists = lists.into_iter().filter_map(Value::as_array);
    let digests: BTreeMap<String, String> =
        serde_json::from_value(manifest.digests).unwrap_or_default();
    let listed =
        lists.flatten().filter_map(Value::as_str).chain(digests.keys().map(String::as_str));
    let paths: Vec<String> = listed.chain([PATH]).map(str::to_owned).collect();
    // The caller may delete these files, so none may lie outside the folder.
    if let Some(outside) = paths.iter().find(|path| !stays_inside(Path::new(path))) {
        return Err(refuse(format!("lists `{outside}`, outside its folder"), start_again));
    }
    Ok(Previous { paths, digests })
}

fn stays_inside(path: &Path) -> bool {
    path.file_name().is_some() && path.components().all(|part| matches!(part, Component::Normal(_)))
}
