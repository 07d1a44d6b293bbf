//! Tells `kernsmith_target_sources` which sources to add to a target, and what they need.

use std::path::PathBuf;

use askama::Template;
use kernsmith_plan::{Address, Plan};
use kernsmith_spec::Requirement;
use kernsmith_spec::nvcc_options::{DLTO, HOST_LINKER, LIBRARY, LIBRARY_PATH, RDC};

use super::packages::{cmake_path, quoted};
use crate::build::{flags, libraries, search, trim};
use crate::emit;
use crate::error::Result;
use crate::toolchain::Toolchain;

#[derive(Template)]
#[template(path = "cmake/sources.cmake", escape = "none")]
struct Description<'a> {
    plan: &'a Plan,
    /// Each unit's flags are one CMake list.
    units: Vec<(&'a str, String)>,
    stubs: Option<String>,
    headers: Vec<String>,
    include_dirs: Vec<PathBuf>,
    has_kernels: bool,
    kernel_flags: String,
    is_relocatable: bool,
    /// Each pair is a CMake variable and its items.
    linking: [(&'static str, Vec<&'a str>); 3],
}

/// `toolchain` is called only if the spec needs CUTLASS.
pub fn describe_sources_to_cmake(
    plan: &Plan,
    toolchain: impl FnOnce() -> Result<Toolchain>,
) -> Result<String> {
    let compilations = || plan.units.iter().map(|unit| &unit.compilation);
    let mut include_dirs = [&plan.search.include_dirs[..], &plan.search.homes].concat();
    if compilations().any(|it| it.requires.contains(&Requirement::Cutlass)) {
        include_dirs.extend(search::cutlass(plan, &toolchain()?)?);
    }
    // Builds start their compiles in this order, so a spec can put the slowest first.
    let mut units = Vec::from_iter(&plan.units);
    units.sort_by_key(|unit| unit.instances.iter().min());
    let units = units.into_iter().map(|unit| {
        let own = unit
            .compilation
            .flags
            .iter()
            .map(String::as_str)
            .filter(|it| ![RDC, DLTO].contains(it));
        let for_cutlass =
            unit.compilation.requires.iter().map(|Requirement::Cutlass| "--expt-relaxed-constexpr");
        (unit.name.as_str(), own.chain(for_cutlass).collect::<Vec<_>>().join(";"))
    });
    let is_kernel = |address: &Option<Address>| matches!(address, Some(Address::Kernel(_)));
    let linking =
        [("libraries", LIBRARY), ("library_dirs", LIBRARY_PATH), ("linker_options", HOST_LINKER)];
    let description = Description {
        plan,
        units: units.collect(),
        stubs: trim::is_needed(plan).then(emit::stubs::path),
        headers: emit::headers_for_users(plan).into_iter().map(|file| file.path).collect(),
        include_dirs,
        has_kernels: plan
            .instances
            .iter()
            .any(|it| is_kernel(&it.address) || it.cpp.contains("__global__"))
            || plan.exported.iter().any(|it| it.is_kernel),
        kernel_flags: flags::KERNEL_EXPORT.join(";"),
        is_relocatable: compilations().any(|it| it.has_flag(RDC)),
        linking: linking
            .map(|(name, option)| (name, libraries::link_values(plan, option).collect())),
    };
    Ok(description.to_string())
}
