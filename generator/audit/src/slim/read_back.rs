//! Reads a written copy as any other file, and compares it with the original.

use kernsmith_binary::error::{Error, Result};
use kernsmith_binary::inventory::{self, Input, archive};
use kernsmith_binary::model::{Inventory, Progress};
use kernsmith_binary::rewrite::elf::check_pointers;
use kernsmith_binary::rewrite::wheel::{Checksums, Wheel};
use kernsmith_binary::scan;
use kernsmith_recorder::identity::unpadded;
use xxhash_rust::xxh3::xxh3_128;

/// The message for a copy that fails the comparison starts with this.
pub const MISMATCH: &str = "the copy is wrong";

pub(super) enum Expected {
    Binary {
        original: Inventory,
        is_kept: Vec<bool>,
        /// Each pair is the address of a pointer that was rewritten, and its new target.
        pointers: Vec<(u64, u64)>,
    },
    /// Each member has an entry, which is `None` if it was not changed.
    Archive(Vec<Option<Expected>>),
    /// Each changed member was checked before it was packed, and has its checksum here.
    Wheel { names: Vec<String>, checksums: Checksums },
}

impl Expected {
    pub fn check(&self, written: &Input, progress: &dyn Progress) -> Result<()> {
        let mismatch = |what: &str| {
            let remedy = "nothing was written; this is a fault of Kernsmith's, so please report it";
            Error::new(&written.name, None, format!("{MISMATCH}: {what}; {remedy}"))
        };
        let unreadable = |cause: Error| mismatch(&cause.to_string());
        let require = |holds: bool, what: &str| if holds { Ok(()) } else { Err(mismatch(what)) };
        match self {
            Expected::Binary { original, is_kept, pointers } => {
                // Dropped modules are read too, since damage to them casts doubt on the whole file.
                let before = fingerprints(original, progress)?;
                let kept = before.into_iter().zip(is_kept).filter(|it| *it.1).map(|it| it.0);
                let copy = inventory::of_input(written).map_err(unreadable)?;
                let after = fingerprints(&copy, progress).map_err(unreadable)?;
                require(kept.eq(after), "its modules differ from those that were kept")?;
                let are_right =
                    pointers.is_empty() || check_pointers(written, pointers).unwrap_or(false);
                require(are_right, "a pointer does not lead to its container")
            }
            Expected::Archive(expected) => {
                let members = archive::members(written).map_err(unreadable)?;
                require(members.len() == expected.len(), "it has other members")?;
                let changed =
                    members.iter().zip(expected).filter_map(|it| Some((it.0, it.1.as_ref()?)));
                changed
                    .into_iter()
                    .try_for_each(|(member, it)| it.check(&member.input(written), progress))
            }
            Expected::Wheel { names, checksums } => {
                let wheel = Wheel::open(written).map_err(unreadable)?;
                require(wheel.members.iter().map(|it| &it.name).eq(names), "it has other members")?;
                for (index, name) in names.iter().enumerate() {
                    match (wheel.checksum_of(index), checksums.get(name)) {
                        (found, Some(expected)) => {
                            require(
                                found.map_err(unreadable)? == *expected,
                                "a member has changed",
                            )?;
                        }
                        // The member was copied without being inflated, so the input has this fault.
                        (found, None) => drop(found?),
                    }
                }
                Ok(())
            }
        }
    }
}

/// Describes each module by its kind, its architecture and a digest of its raw bytes.
fn fingerprints(
    inventory: &Inventory,
    progress: &dyn Progress,
) -> Result<Vec<impl PartialEq + use<>>> {
    let all: Vec<usize> = (0..inventory.modules.len()).collect();
    progress.start("Checking the copy", scan::raw_bytes(inventory, &all));
    scan::each(inventory, &all, progress, |module, raw| {
        Ok((module.kind, module.arch, xxh3_128(unpadded(raw))))
    })
}
