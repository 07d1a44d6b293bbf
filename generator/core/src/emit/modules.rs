//! Renders the sources of the modules of device code, and the Rust constants that hold the results.

use std::collections::BTreeSet;

use askama::Template;
use kernsmith_plan::names::RESERVED_PREFIX;
use kernsmith_plan::{Module, ModuleKernel, Plan, declarations};
use kernsmith_spec::arch::Arch;

use super::{File, Kind, MARKER, ModuleSource, unit};

pub const FOLDER: &str = "modules";
/// A build writes the constants here, since only the compiler knows all of a module's kernels.
pub const CONSTANTS: &str = "modules/modules.rs";
pub(super) const RUST_MODULE: &str = "
/// The device code, for a program that loads it through the driver.
#[allow(dead_code, unreachable_pub, clippy::all, clippy::pedantic, clippy::nursery)]
pub mod modules {
    include!(\"../modules/modules.rs\");
}
";

/// Returns the name of the variable that points to `Module::kernels[index]`. The PTX thereby shows
/// which of its entries that kernel is.
pub fn pointer(index: usize) -> String {
    format!("{RESERVED_PREFIX}kernel_{index}")
}

/// Returns the kernels that the PTX for `arch` has, each with its index.
pub fn kernels_for(module: &Module, arch: Arch) -> impl Iterator<Item = (usize, &ModuleKernel)> {
    let kernels = module.kernels.iter().enumerate();
    kernels.filter(move |(_, kernel)| kernel.archs.iter().any(|own| own.to_virtual() == arch))
}

pub(super) fn sources(plan: &Plan, banner: &str) -> Vec<File> {
    let mut files = Vec::new();
    for (index, module) in plan.modules.iter().enumerate() {
        let compilation = &module.unit.compilation;
        for arch in BTreeSet::from_iter(compilation.archs.iter().copied().map(Arch::to_virtual)) {
            let has_unnamed = kernels_for(module, arch).any(|(_, kernel)| kernel.name.is_none());
            let whole = ModuleSource { module: index, arch, is_baseline: false };
            files.push(source(plan, banner, whole));
            if has_unnamed && !compilation.includes.is_empty() {
                files.push(source(plan, banner, ModuleSource { is_baseline: true, ..whole }));
            }
        }
    }
    files
}

fn source(plan: &Plan, banner: &str, which: ModuleSource) -> File {
    let (module, arch) = (&plan.modules[which.module], which.arch);
    let kernels =
        || kernels_for(module, arch).filter(|it| it.1.name.is_some() || !which.is_baseline);
    let instances = BTreeSet::from_iter(kernels().map(|(_, kernel)| kernel.instance));
    let (mut text, mut blocks) =
        unit::text(plan, banner, &module.unit, &Vec::from_iter(instances), false);
    let mut lines = text.lines().count();
    for (index, kernel) in kernels().filter(|(_, kernel)| kernel.name.is_some()) {
        let instance = &plan.instances[kernel.instance];
        let variable = format!(
            "extern \"C\" {{ __device__ void* {} = (void*)&{}; }}",
            pointer(index),
            instance.cpp
        );
        let block = declarations::in_namespace(&variable, instance.namespace.as_deref()) + "\n";
        blocks.push((lines + 1, kernel.instance));
        lines += block.lines().count();
        text += &block;
    }
    let suffix = if which.is_baseline { ".baseline" } else { "" };
    let path = format!("src/{RESERVED_PREFIX}module_{}.{arch}{suffix}.cu", module.unit.name);
    File { path, text, kind: Kind::Module(which), blocks }
}

/// Describes what a build made of one module.
#[derive(Debug, Default)]
pub struct ModuleFiles {
    pub kernels: BTreeSet<String>,
    pub files: Vec<ModuleFile>,
}

#[derive(Debug)]
pub struct ModuleFile {
    /// The file is the PTX or the cubin for this architecture. A fat binary has none.
    pub arch: Option<Arch>,
    pub bytes: Vec<u8>,
}

impl ModuleFile {
    /// Returns the file's name within `FOLDER`.
    pub fn name(&self, module: &Module) -> String {
        let name = &module.unit.name;
        match self.arch {
            Some(arch) if arch.ptx => format!("{name}.{arch}.ptx"),
            Some(arch) => format!("{name}.{arch}.cubin"),
            None => format!("{name}.fatbin"),
        }
    }
}

#[derive(Template)]
#[template(path = "rust/modules.rs.j2", escape = "none")]
struct Constants<'a> {
    marker: &'a str,
    plan: &'a Plan,
    modules: Vec<(&'a Module, &'a ModuleFiles)>,
}

/// `built` is in the order of `Plan::modules`.
pub fn constants<'a>(plan: &'a Plan, built: impl Iterator<Item = &'a ModuleFiles>) -> String {
    Constants { marker: MARKER, plan, modules: plan.modules.iter().zip(built).collect() }
        .to_string()
}
