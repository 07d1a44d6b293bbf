//! Runs the whole audit on some bytes, and asserts what must hold for any that it accepts.

use kernsmith_audit::names::Names;
use kernsmith_audit::{diff, group, summary, tree, waste, what_if};
use kernsmith_binary::error::{Error, Result};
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
    Ok(())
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
