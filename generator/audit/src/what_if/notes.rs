//! Writes the notes that a reader needs in order to trust the predicted size.

use kernsmith_binary::fatbin::Kind;
use kernsmith_binary::model::{Inventory, Unit};

use super::edit::Mode;
use super::scenario::{Scenario, can_compress, targets};
use crate::wording::count;

pub(super) fn of(inventory: &Inventory, scenario: &Scenario, is_in_wheel: bool) -> Vec<String> {
    let mut notes = scenario.notes.clone();
    if !scenario.removals.is_empty() {
        notes.push(
            "Host code stays as it is, with its launch stubs and its copies of variables, so a \
             rebuild saves more."
                .into(),
        );
    }
    if scenario.is_dropped.contains(&true) {
        notes.extend(dropping(inventory, scenario));
    }
    if let Some(mode) = scenario.mode {
        notes.extend(compressing(inventory, mode));
    }
    if is_in_wheel {
        notes.push(
            "A package's size is estimated by deflating each changed module alone. One that \
             zstd, xz or bzip2 packs may change by less."
                .into(),
        );
    }
    notes
}

fn dropping(inventory: &Inventory, scenario: &Scenario) -> Vec<String> {
    let those = |is_dropped| {
        (0..scenario.is_dropped.len()).filter(move |m| scenario.is_dropped[*m] == is_dropped)
    };
    let left = Some(targets(inventory, those(false))).filter(|left| !left.is_empty());
    let mut notes = vec![format!(
        "Drops {} for {}, and leaves {}.",
        count(those(true).count(), "module"),
        targets(inventory, those(true)),
        left.as_deref().unwrap_or("nothing"),
    )];
    let is_emptied = |unit: &&Unit| {
        !unit.modules.is_empty() && unit.modules.clone().all(|m| scenario.is_dropped[m])
    };
    let emptied = inventory.units.iter().filter(is_emptied).count();
    if emptied > 0 {
        notes.push(format!("That leaves {} with no device code.", count(emptied, "unit")));
    }
    let is_ptx = |module: usize| inventory.modules[module].kind == Kind::Ptx;
    if those(true).any(is_ptx) && !those(false).any(is_ptx) {
        notes.push("Without PTX, a GPU that has no matching cubin cannot run the kernels.".into());
    }
    notes
}

fn compressing(inventory: &Inventory, mode: Mode) -> Vec<String> {
    let all = " -Xfatbin -compress-all";
    let (name, extra) = match mode {
        Mode::None => ("none", ""),
        Mode::Size => ("size", ""),
        Mode::Balance { all: is_all } => ("balance", if is_all { all } else { "" }),
        Mode::Speed { all: is_all } => ("speed", if is_all { all } else { "" }),
    };
    let mut notes = vec![format!("Compresses as nvcc 13 does with --compress-mode={name}{extra}.")];
    if matches!(mode, Mode::Balance { all: false } | Mode::Speed { all: false }) {
        notes.push(format!(
            "That mode leaves cubins of up to 10 MB uncompressed, except under -G or -rdc; \
             compress={name}-all adds{all}."
        ));
    }
    let fixed = (0..inventory.modules.len()).filter(|m| !can_compress(inventory, *m)).count();
    if fixed > 0 {
        notes.push(format!(
            "Not compressed again, being LTO or outside a fat binary: {}.",
            count(fixed, "module")
        ));
    }
    notes
}
