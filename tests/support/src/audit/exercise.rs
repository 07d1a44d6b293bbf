//! Runs the whole audit and `slim` on some bytes, and asserts what must hold for any that they accept.

use kernsmith_audit::names::Names;
use kernsmith_audit::{diff, group, slim, summary, tree, waste, what_if};
use kernsmith_binary::error::{Error, Result};
use kernsmith_binary::fatbin::{Arch, Kind};
use kernsmith_binary::model::{Inventory, Part};
use kernsmith_binary::{inventory, scan};

const KEYS: [&str; 5] = ["arch", "unit", "template", "kernel", "argument"];
const EDITS: [&str; 2] = ["drop=ptx,compress=speed", "compress=none,remove=*e*"];

pub fn exercise(bytes: &[u8]) -> Result<()> {
    let located = |error: &Error| assert!(error.offset.is_some(), "{error}");
    let inventory = inventory::of_bytes("file", bytes).inspect_err(located)?;
    check_inventory(&inventory);
    let audit = scan::scan(inventory, &()).inspect_err(located)?;
    let report = summary::summarise(&audit);
    assert_eq!(report.file_bytes, bytes.len() as u64);
    assert_eq!(sum(&report.raw_breakdown), report.device.raw_bytes);

    let names = Names::new(&audit);
    for key in KEYS {
        group::by(&audit, &names, key.parse().unwrap())?;
    }
    tree::tree(&audit, &names);
    assert!(diff::diff(&audit, &audit).kernels.is_empty());
    waste::find(&audit, &names)?;
    for edit in EDITS {
        // One that matches nothing is refused.
        let _ = what_if::run(&audit, &names, &[edit.parse().unwrap()], Default::default(), &());
    }
    check_slim(bytes, &audit.inventory);
    Ok(())
}

/// `slim` itself reads its copy back, and compares each module with the original's. So it must never
/// find a mismatch. The checks here share no code with that one.
fn check_slim(bytes: &[u8], original: &Inventory) {
    let modules = |inventory: &Inventory| -> Vec<_> {
        inventory.modules.iter().map(|module| (module.kind, module.arch)).collect()
    };
    let compress = "speed".parse().ok();
    for (sm, strips, compress) in [(90, true, None), (86, false, None), (80, false, compress)] {
        let options = slim::Options { gpus: [sm].into(), strips, compress, ..Default::default() };
        let copy = match slim::of_bytes("file", bytes, &options) {
            Ok(copy) => copy,
            Err(error) => {
                assert!(
                    !error.message.contains(slim::MISMATCH) && error.offset.is_some(),
                    "{error}"
                );
                continue;
            }
        };
        let (before, after) =
            (modules(original), modules(&inventory::of_bytes("file", &copy).unwrap()));
        let mut remaining = before.iter();
        assert!(
            after.iter().all(|module| remaining.any(|it| it == module)),
            "{before:?} {after:?}"
        );
        // Nothing serves a GPU better than the cubin that is specific to it, or else its plain one.
        let count = |modules: &[(Kind, Arch)], suffix| {
            modules
                .iter()
                .filter(|it| **it == (Kind::Cubin, Arch { sm: sm.into(), suffix }))
                .count()
        };
        let best = (count(&before, Some('a')) > 0).then_some('a');
        assert_eq!(count(&after, best), count(&before, best));
        assert!(
            slim::of_bytes("file", &copy, &options).unwrap() == copy,
            "a second run changed it"
        );
    }
}

pub fn check_inventory(inventory: &Inventory) {
    assert_eq!(
        sum(&inventory.breakdown),
        inventory.files.iter().map(|file| file.bytes).sum::<u64>()
    );
    let mut last_end = (0, 0);
    for module in &inventory.modules {
        let binary = inventory.units[module.unit].binary;
        assert!(last_end <= (binary, module.offset), "modules overlap");
        last_end = (binary, module.offset + module.stored_bytes());
        assert!(last_end.1 <= inventory.binaries[binary].data.len());
    }
}

fn sum(parts: &[Part]) -> u64 {
    parts.iter().map(|part| part.bytes).sum()
}
