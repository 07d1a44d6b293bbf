//! Finds what a release can often do without: debug information, symbols and PTX.

use kernsmith_binary::error::Result;
use kernsmith_binary::fatbin::Kind;
use kernsmith_binary::inventory::{HOST_DEBUG, STRIPPABLE_SYMBOLS};
use kernsmith_binary::model::{Audit, Inventory};

use super::Context;
use super::sample::Excess;
use crate::report::Finding;
use crate::slim::{self, Options};
use crate::what_if::cut::Removal;
use crate::what_if::edit::{Action, Target};
use crate::what_if::host;
use crate::what_if::scenario::{is_target, targets};
use crate::wording::count;

const DEVICE_DEBUG_REMEDY: &str = "Build releases without -G and -lineinfo; `strip` cannot reach \
    inside a fat binary. Profilers and compute-sanitizer then show no source lines. -G also turns \
    optimisation off, so dropping it changes the code too.";
const HOST_DEBUG_REMEDY: &str = "Build without -g, or run `strip --strip-debug`. To keep it \
    apart, run `objcopy --only-keep-debug` first.";
const SYMBOLS_REMEDY: &str = "Link with -s, or run `strip --strip-unneeded`. Backtraces and \
    profilers then name only exported functions.";
const OLD_PTX_REMEDY: &str = "Write -gencode arch=compute_XX,code=sm_XX for each architecture, and \
    add code=compute_XX only for the newest (CMake: 80-real;90). A GPU that is older than that PTX \
    then needs a cubin of its own major version.";
const PTX_REMEDY: &str = "If the cubins cover every GPU that you support, write -gencode \
    arch=compute_XX,code=sm_XX with no code=compute_XX (CMake: 90-real). Without PTX the kernels \
    cannot run on a later major version of GPU.";

pub(super) fn find(context: &Context) -> Result<Vec<Finding>> {
    let inventory = &context.audit.inventory;
    let (debug, symbols) = ("Debug information for host code", "The symbol table is not stripped");
    let mut findings = vec![
        device_debug(context.audit)?,
        host(inventory, "host_debug", HOST_DEBUG, debug, HOST_DEBUG_REMEDY),
        host(inventory, "host_symbols", STRIPPABLE_SYMBOLS, symbols, SYMBOLS_REMEDY),
    ];
    findings.extend(ptx(inventory));
    Ok(findings)
}

fn device_debug(audit: &Audit) -> Result<Finding> {
    let excess: Excess =
        audit.contents.iter().map(|contents| contents.parts.debug).enumerate().collect();
    let removal = Removal { debug: true, ..Removal::default() };
    let shrink =
        |module: usize, raw: &[u8]| removal.apply(audit, audit.inventory.modules[module].kind, raw);
    Ok(Finding {
        kind: "device_debug",
        title: format!("Debug information in {} of device code", count(excess.modules(), "module")),
        stored_bytes: excess.stored_bytes(audit, excess.rate(audit, shrink)?),
        stored_is_estimate: true,
        raw_bytes: excess.raw_bytes(),
        examples: Vec::new(),
        remedy: DEVICE_DEBUG_REMEDY.into(),
        what_if: None,
        slim: None,
    })
}

fn host(
    inventory: &Inventory,
    kind: &'static str,
    name: &str,
    title: &str,
    remedy: &str,
) -> Finding {
    // Like the device code's stored bytes, these are counted before a wheel's compression.
    let has_wheel = !inventory.unpacked_breakdown.is_empty();
    let parts = if has_wheel { &inventory.unpacked_breakdown } else { &inventory.breakdown };
    let bytes = parts.iter().filter(|part| part.name == name).map(|part| part.bytes).sum();
    // `slim` leaves the symbols and the debug information of objects alone.
    let is_linked = inventory.binaries.iter().any(|binary| !host::is_object(&binary.data));
    Finding {
        kind,
        title: title.into(),
        stored_bytes: bytes,
        stored_is_estimate: false,
        raw_bytes: bytes,
        examples: Vec::new(),
        remedy: remedy.into(),
        what_if: None,
        slim: is_linked.then(|| "--strip".into()),
    }
}

fn ptx(inventory: &Inventory) -> [Finding; 2] {
    let those =
        |target| (0..inventory.modules.len()).filter(move |m| is_target(inventory, target, *m));
    let finding =
        |kind, what: &str, modules: &[usize], remedy: &str, target: Option<Target>| Finding {
            kind,
            title: format!("{} {what}", count(modules.len(), "PTX module")),
            stored_bytes: modules.iter().map(|m| inventory.modules[*m].stored_bytes()).sum(),
            stored_is_estimate: false,
            raw_bytes: modules.iter().map(|m| inventory.modules[*m].raw_bytes).sum(),
            examples: vec![targets(inventory, modules.iter().copied())],
            remedy: remedy.into(),
            what_if: target.map(|target| Action::Drop(target).to_string()),
            slim: None,
        };
    let has_cubin = |module: &usize| {
        let unit = &inventory.units[inventory.modules[*module].unit];
        inventory.modules[unit.modules.clone()].iter().any(|module| module.kind == Kind::Cubin)
    };
    let every = Target::Every(Kind::Ptx);
    let (redundant, needed): (Vec<_>, Vec<_>) = those(every).partition(has_cubin);
    let old: Vec<_> = those(Target::OldPtx).collect();
    // On the GPUs that have cubins, the driver takes PTX only from units that lack theirs.
    let slim = Options { gpus: slim::gpus_with_cubins(inventory), ..Options::default() }.flags();
    [
        finding("old_ptx", "beside newer PTX", &old, OLD_PTX_REMEDY, Some(Target::OldPtx)),
        finding("ptx", "beside cubins", &redundant, PTX_REMEDY, needed.is_empty().then_some(every)),
    ]
    .map(|finding| Finding { slim: Some(slim.clone()), ..finding })
}
