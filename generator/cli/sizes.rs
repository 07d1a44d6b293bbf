//! Measures and formats the size summary that ends a build.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use anyhow::Context;
use kernsmith::build::{Built, BuiltModule};
use kernsmith_binary::fatbin::{Arch, Kind, Module};
use kernsmith_binary::inventory;
use kernsmith_plan::Plan;
use serde::Serialize;

use crate::output::{counted, grouped, table};

#[derive(Serialize)]
pub struct Sizes<'a> {
    name: &'a str,
    instances: usize,
    compiled: usize,
    cached: usize,
    #[serde(flatten)]
    total: DeviceBytes,
    archs: Vec<ArchSize>,
    units: Vec<UnitSize<'a>>,
    entries: Vec<EntrySize<'a>>,
    /// These are all the files that `--emit` asked for.
    libraries: Vec<FileSize>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    modules: Vec<ModuleSize<'a>>,
}

#[derive(Clone, Copy, Serialize)]
struct DeviceBytes {
    stored_bytes: u64,
    raw_bytes: u64,
}

#[derive(Serialize)]
struct ArchSize {
    arch: String,
    kind: &'static str,
    count: usize,
    #[serde(flatten)]
    bytes: DeviceBytes,
}

#[derive(Serialize)]
struct UnitSize<'a> {
    name: &'a str,
    instances: usize,
    cached: bool,
    #[serde(flatten)]
    bytes: DeviceBytes,
}

/// An entry point that includes the user's headers gets any device code that they define.
#[derive(Serialize)]
struct EntrySize<'a> {
    kernel: &'a str,
    #[serde(flatten)]
    bytes: DeviceBytes,
}

#[derive(Serialize)]
struct ModuleSize<'a> {
    name: &'a str,
    kernels: &'a BTreeSet<String>,
    cached: bool,
    #[serde(flatten)]
    bytes: DeviceBytes,
}

#[derive(Serialize)]
struct FileSize {
    path: String,
    bytes: u64,
}

impl<'a> Sizes<'a> {
    pub fn measure(plan: &'a Plan, built: &'a Built) -> anyhow::Result<Self> {
        let mut by_arch: BTreeMap<(Arch, Kind), Vec<Module>> = BTreeMap::new();
        let mut measure = |object: &[u8], name: &str| -> anyhow::Result<DeviceBytes> {
            let modules = inventory::of_bytes("its object", object)
                .with_context(|| format!("cannot measure `{name}`"))?
                .modules;
            let bytes = DeviceBytes::of(&modules);
            for module in modules {
                by_arch.entry((module.arch, module.kind)).or_default().push(module);
            }
            Ok(bytes)
        };
        let mut units = Vec::new();
        for (unit, built) in plan.units.iter().zip(&built.units) {
            let (instances, bytes) = (unit.instances.len(), measure(&built.object, &unit.name)?);
            units.push(UnitSize { name: &unit.name, instances, cached: built.cached, bytes });
        }
        let mut entries = Vec::new();
        for (&index, built) in &built.entries {
            let kernel = &plan.entries[index].kernel;
            entries.push(EntrySize { kernel, bytes: measure(&built.object, kernel)? });
        }
        let mut modules = Vec::new();
        for (module, BuiltModule { contents, cached }) in plan.modules.iter().zip(&built.modules) {
            let (name, mut bytes) = (&module.unit.name, DeviceBytes::of(&[]));
            for file in &contents.files {
                let own = measure(&file.bytes, name)?;
                bytes.stored_bytes += own.stored_bytes;
                bytes.raw_bytes += own.raw_bytes;
            }
            modules.push(ModuleSize { name, kernels: &contents.kernels, cached: *cached, bytes });
        }
        let archs = by_arch.iter().map(|((arch, kind), modules)| ArchSize {
            arch: arch.to_string(),
            kind: kind.name(),
            count: modules.len(),
            bytes: DeviceBytes::of(modules),
        });
        let parts = units.iter().map(|unit| unit.cached).chain(modules.iter().map(|it| it.cached));
        let cached = parts.filter(|cached| *cached).count();
        let file = |(path, bytes): &(PathBuf, u64)| FileSize {
            path: path.display().to_string(),
            bytes: *bytes,
        };
        Ok(Sizes {
            name: &plan.name,
            instances: plan.instances.len(),
            compiled: units.len() + modules.len() - cached,
            cached,
            total: DeviceBytes::of(by_arch.values().flatten()),
            archs: archs.collect(),
            units,
            entries,
            libraries: built.products.iter().map(file).collect(),
            modules,
        })
    }

    pub fn tables(&self) -> String {
        let row = |label: String, bytes: DeviceBytes| {
            [label, grouped(bytes.stored_bytes), grouped(bytes.raw_bytes)]
        };
        let units = self.units.iter().map(|unit| row(format!("unit {}", unit.name), unit.bytes));
        let entries = self.entries.iter().map(|e| row(format!("entry {}", e.kernel), e.bytes));
        let modules = self.modules.iter().map(|module| {
            row(
                format!("module {} ({})", module.name, counted(module.kernels.len(), "kernel")),
                module.bytes,
            )
        });
        let archs = self.archs.iter().map(|a| row(format!("{} {}", a.arch, a.kind), a.bytes));
        let header = ["device code", "stored bytes", "raw bytes"].map(str::to_owned);
        let total = row("total".to_owned(), self.total);
        let device = [header]
            .into_iter()
            .chain(units)
            .chain(entries)
            .chain(modules)
            .chain(archs)
            .chain([total]);

        let files = self.libraries.iter().map(|file| [file.path.clone(), grouped(file.bytes)]);
        let files = [["library", "bytes"].map(str::to_owned)].into_iter().chain(files);
        format!(
            "{}: {} in {} ({} compiled, {} cached)\n\n{}\n\n{}",
            self.name,
            counted(self.instances, "instance"),
            counted(self.compiled + self.cached, "unit"),
            self.compiled,
            self.cached,
            table(device, 2),
            table(files, 1)
        )
    }
}

impl DeviceBytes {
    fn of<'m>(modules: impl IntoIterator<Item = &'m Module> + Clone) -> DeviceBytes {
        DeviceBytes {
            stored_bytes: modules.clone().into_iter().map(Module::stored_bytes).sum(),
            raw_bytes: modules.into_iter().map(|module| module.raw_bytes).sum(),
        }
    }
}
