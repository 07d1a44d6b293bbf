//! Gathers what the readers find into an inventory.

use std::cmp::Reverse;
use std::ops::Range;

use super::breakdown::{Breakdown, Purpose};
use super::input::Input;
use crate::fatbin::Module;
use crate::model::{Binary, InputFile, Inventory, Unit, Unread};

/// A fat binary container, or one module that is in none.
pub struct Region {
    pub range: Range<u64>,
    pub is_container: bool,
    pub section: String,
    /// The modules get their `unit` only when the inventory is put together.
    pub modules: Vec<Module>,
}

impl Region {
    pub fn bare(module: Module) -> Region {
        let range = module.offset..module.offset + module.stored_bytes();
        Region { range, is_container: false, section: String::new(), modules: vec![module] }
    }
}

/// What a reader found in one input, with its bytes counted both as stored and as unpacked.
#[derive(Default)]
pub struct Found {
    pub packed: Breakdown,
    pub unpacked: Breakdown,
    /// This is set if anything was unpacked, so that the two breakdowns differ.
    pub has_package: bool,
    pub unread: Vec<Unread>,
    /// Each binary comes with its regions. Its `file` is set once the whole file is read.
    pub binaries: Vec<(Binary, Vec<Region>)>,
}

impl Found {
    pub fn of(purpose: Purpose, bytes: u64) -> Found {
        let mut found = Found::default();
        found.count(purpose, bytes);
        found
    }

    /// Counts all of `input` as unread. `what` names its format for the user.
    pub fn unread(input: &Input, what: &'static str) -> Found {
        let mut found = Found::of(Purpose::Unread, input.len());
        found.list_unread(input.name.clone(), input.len(), what);
        found
    }

    pub fn list_unread(&mut self, name: String, bytes: u64, what: &'static str) {
        self.unread.push(Unread { name, bytes, what });
    }

    pub fn count(&mut self, purpose: Purpose, bytes: u64) {
        self.packed.add(purpose, bytes);
        self.unpacked.add(purpose, bytes);
    }

    /// Counts `regions` as device code, and the remainder of `range` as `rest`. The regions must
    /// lie within `range` and not overlap.
    pub fn count_around(&mut self, regions: &[Region], range: Range<u64>, rest: Purpose) {
        let mut left = range.end - range.start;
        for region in regions {
            let mut headers = region.range.end - region.range.start;
            left -= headers;
            for module in &region.modules {
                self.count(Purpose::Device(module.kind), module.stored_bytes());
                headers -= module.stored_bytes();
            }
            self.count(Purpose::FatbinHeaders, headers);
        }
        self.count(rest, left);
    }

    pub fn add_binary(&mut self, input: &Input, mut regions: Vec<Region>) {
        if regions.is_empty() {
            return;
        }
        regions.sort_by_key(|region| region.range.start);
        let Input { name, data, member, is_compressed, .. } = input.clone();
        self.binaries.push((Binary { name, file: 0, member, is_compressed, data }, regions));
    }

    pub fn append(&mut self, other: Found) {
        self.packed.append(other.packed);
        self.unpacked.append(other.unpacked);
        self.has_package |= other.has_package;
        self.unread.extend(other.unread);
        self.binaries.extend(other.binaries);
    }

    /// Adds what came out of a package. The caller counts the package's compressed bytes itself.
    pub fn append_unpacked(&mut self, other: Found) {
        self.append(Found { packed: Breakdown::default(), has_package: true, ..other });
    }

    pub fn into_inventory(self, files: Vec<InputFile>) -> Inventory {
        let mut inventory =
            Inventory { files, breakdown: self.packed.into_parts(), ..Inventory::default() };
        inventory.unread = self.unread;
        inventory.unread.sort_by_key(|unread| Reverse(unread.bytes));
        if self.has_package {
            inventory.unpacked_breakdown = self.unpacked.into_parts();
        }
        for (binary, regions) in self.binaries {
            for Region { range, is_container, section, modules } in regions {
                let (unit, first) = (inventory.units.len(), inventory.modules.len());
                inventory.modules.extend(modules.into_iter().map(|one| Module { unit, ..one }));
                inventory.units.push(Unit {
                    binary: inventory.binaries.len(),
                    section,
                    offset: range.start,
                    is_container,
                    modules: first..inventory.modules.len(),
                });
            }
            inventory.binaries.push(binary);
        }
        inventory
    }
}
