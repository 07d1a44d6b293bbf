//! Reads what cargo would tell a build script about a Rust source: its package and its cfgs.
//!
//! It reads Cargo.toml itself, because the machine that has the GPU often has no cargo.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::{env, fs};

use kernsmith_rust::{CfgOption, Package};
use kernsmith_spec::diagnostic::suggest;
use serde::Deserialize;

#[derive(clap::Args, Clone, Debug, Default, PartialEq)]
pub struct RustArgs {
    /// The `#[library]` module to take, if the file has several: gpu, outer::gpu
    #[arg(long, value_name = "PATH")]
    pub module: Option<String>,

    /// Turn on these cargo features, beside the default ones
    #[arg(short = 'F', long, value_name = "FEATURE,...")]
    pub features: Vec<String>,

    /// Turn on every cargo feature
    #[arg(long)]
    pub all_features: bool,

    /// Leave out the `default` feature
    #[arg(long)]
    pub no_default_features: bool,

    /// Set a cfg, as rustc's flag does
    #[arg(long, value_name = "NAME[=VALUE]", value_parser = parse_cfg)]
    pub cfg: Vec<CfgOption>,
}

fn parse_cfg(text: &str) -> Result<CfgOption, &'static str> {
    let (name, value) = text.split_once('=').map_or((text, None), |(it, value)| (it, Some(value)));
    let name = name.trim();
    if name.is_empty() || !name.chars().all(|it| it.is_alphanumeric() || it == '_') {
        return Err("write a name such as `fast`, or a name and a value such as `gpu=\"hopper\"`");
    }
    Ok(CfgOption { name: name.into(), value: value.map(|it| it.trim().trim_matches('"').into()) })
}

#[derive(Deserialize)]
struct Manifest {
    package: Option<Named>,
    #[serde(default)]
    features: BTreeMap<String, Vec<String>>,
    #[serde(flatten)]
    dependencies: Dependencies,
    #[serde(default)]
    target: BTreeMap<String, Dependencies>,
}

#[derive(Deserialize)]
struct Named {
    name: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
struct Dependencies {
    dependencies: toml::Table,
    build_dependencies: toml::Table,
}

/// The package that holds a source file.
pub struct CargoPackage {
    pub package: Package,
    /// A source that is in no package has no Cargo.toml.
    pub manifest: Option<PathBuf>,
    /// Each feature maps to the entries of its list in Cargo.toml.
    features: BTreeMap<String, Vec<String>>,
}

impl CargoPackage {
    /// Reads the nearest Cargo.toml above `source`. The error is a complete message.
    pub fn of(source: &Path) -> Result<CargoPackage, String> {
        let folder = Path::new(".").join(source).with_file_name("");
        let folder = folder.canonicalize().unwrap_or(folder);
        let mut manifests = folder.ancestors().map(|it| it.join("Cargo.toml"));
        if let Some(path) = manifests.find(|it| it.is_file()) {
            let read = || anyhow::Ok(toml::from_str::<Manifest>(&fs::read_to_string(&path)?)?);
            let manifest = read().map_err(|cause| {
                format!("error: cannot read {}: {}", path.display(), cause.to_string().trim_end())
            })?;
            let features = manifest.all_features();
            if let Some(Named { name }) = manifest.package {
                let package = Package { name, folder: path.parent().unwrap_or(&folder).into() };
                return Ok(CargoPackage { package, manifest: Some(path), features });
            }
        }
        let package = Package { name: String::new(), folder };
        Ok(CargoPackage { package, manifest: None, features: BTreeMap::new() })
    }

    /// Returns the cfgs of a release build for this machine. The error is a complete message.
    pub fn cfgs(&self, args: &RustArgs) -> Result<BTreeSet<CfgOption>, String> {
        let feature = |name| CfgOption { name: "feature".into(), value: Some(name) };
        let features = self.enabled_features(args)?.into_iter().map(feature);
        Ok(features.chain(of_this_machine()).chain(args.cfg.iter().cloned()).collect())
    }

    fn enabled_features(&self, args: &RustArgs) -> Result<BTreeSet<String>, String> {
        let known = || self.features.keys().map(String::as_str);
        let own_prefix = format!("{}/", self.package.name);
        let mut pending = Vec::new();
        for name in args.features.iter().flat_map(|list| list.split([',', ' '])) {
            let name = name.strip_prefix(&own_prefix).unwrap_or(name);
            let is_valid = name.is_empty() || name.contains('/') || known().any(|it| it == name);
            if let Some(manifest) = self.manifest.as_ref().filter(|_| !is_valid) {
                let help = match self.features.is_empty() {
                    true => "it has no features at all".to_owned(),
                    false => suggest(name, known()),
                };
                let manifest = manifest.display();
                return Err(format!("error: {manifest} has no feature `{name}`\n  help: {help}"));
            }
            pending.push(name);
        }
        pending.extend(
            known().filter(|&it| args.all_features || it == "default" && !args.no_default_features),
        );

        let mut enabled = BTreeSet::new();
        while let Some(entry) = pending.pop() {
            // `half/std` turns on the feature `half`, if there is one. `half?/std` and `dep:half`
            // name no feature.
            let name = entry.split('/').next().unwrap_or(entry);
            let implied = self.features.get(name);
            if (implied.is_some() || self.manifest.is_none()) && enabled.insert(name.to_owned()) {
                pending.extend(implied.into_iter().flatten().map(String::as_str));
            }
        }
        Ok(enabled)
    }
}

impl Manifest {
    /// An optional dependency is a feature too, unless some feature names it with `dep:`.
    fn all_features(&self) -> BTreeMap<String, Vec<String>> {
        let mut features = self.features.clone();
        let tables = self.target.values().chain([&self.dependencies]);
        for (name, details) in
            tables.flat_map(|it| it.dependencies.iter().chain(&it.build_dependencies))
        {
            let is_optional = details.get("optional").and_then(toml::Value::as_bool) == Some(true);
            let mut entries = self.features.values().flatten();
            if is_optional && !entries.any(|it| it.strip_prefix("dep:") == Some(name)) {
                features.entry(name.clone()).or_default();
            }
        }
        features
    }
}

fn of_this_machine() -> impl Iterator<Item = CfgOption> {
    let pairs = [
        ("target_arch", env::consts::ARCH),
        ("target_os", env::consts::OS),
        ("target_family", env::consts::FAMILY),
        // CUDA's libraries need glibc and a 64-bit processor, whatever this program was built for.
        ("target_env", "gnu"),
        ("target_vendor", "unknown"),
        ("target_pointer_width", "64"),
        ("target_endian", "little"),
        ("panic", "unwind"),
    ];
    let pairs =
        pairs.map(|(name, value)| CfgOption { name: name.into(), value: Some(value.into()) });
    pairs.into_iter().chain([CfgOption { name: env::consts::FAMILY.into(), value: None }])
}
