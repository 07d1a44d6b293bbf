//! Moves a linked file's containers down, so that the space which they give up lies together.
//!
//! Containers keep their order, and none moves up. In a data section, code that reads a container's
//! old number of bytes therefore stays within memory that is mapped.

use std::collections::BTreeMap;
use std::ops::Range;

use object::LittleEndian as Le;
use object::elf;

use super::file::{ElfFile, addresses, alignment, alignment_at};
use super::{code_references, pointers};
use crate::rewrite::{Attempt, Replacement, Splice};

/// Fewer zeros than this between two containers in a data section are taken for padding.
const LONGEST_PADDING: u64 = 64;

#[derive(Default)]
pub(super) struct Packing {
    /// These write the containers and the pointers to them, at offsets of the input.
    pub patches: Vec<(u64, Splice)>,
    /// Each container's new addresses, by its old first address. One that vanished is absent.
    pub moves: BTreeMap<u64, Range<u64>>,
    /// Each pair is the address of a pointer that was rewritten, and its new target.
    pub pointers: Vec<(u64, u64)>,
    /// These addresses now hold only zeros. Each range comes with its section's index.
    pub free: Vec<(usize, Range<u64>)>,
}

struct Container<'a> {
    replacement: &'a Replacement,
    section: usize,
    old: Range<u64>,
    pointers: Vec<pointers::Pointer>,
    /// Something refers to the container in a way that cannot be rewritten.
    is_pinned: bool,
    /// Something refers to the zeros after the container, so they are no padding.
    ends_run: bool,
}

pub(super) fn pack(file: &ElfFile, replacements: &[Replacement]) -> Attempt<Packing> {
    let containers = locate(file, replacements)?;
    let mut packing = Packing::default();
    let mut first = 0;
    for (index, container) in containers.iter().enumerate() {
        if !containers.get(index + 1).map_or(Ok(false), |next| adjoins(file, container, next))? {
            pack_run(file, &containers[first..=index], &mut packing);
            first = index + 1;
        }
    }
    Ok(packing)
}

fn locate<'a>(file: &ElfFile, replacements: &'a [Replacement]) -> Attempt<Vec<Container<'a>>> {
    let container = |replacement: &'a Replacement| {
        let section = file.section_around(&replacement.old).expect("`can_replace` found it");
        let header = &file.sections[section];
        let address = |offset: u64| offset - header.sh_offset.get(Le) + header.sh_addr.get(Le);
        let old = address(replacement.old.start)..address(replacement.old.end);
        // Zeros in writable data may be a variable, which a container must not move onto.
        let is_pinned = header.sh_flags.get(Le).contains(elf::SHF_WRITE) && !file.is_fatbin(header);
        Container { replacement, section, old, pointers: Vec::new(), is_pinned, ends_run: false }
    };
    let mut containers: Vec<_> = replacements.iter().map(container).collect();
    containers.sort_by_key(|it| it.old.start);
    let (Some(first), Some(last)) = (containers.first(), containers.last()) else {
        return Ok(containers);
    };
    for pointer in pointers::find(file, &(first.old.start..last.old.end))? {
        let index = containers.partition_point(|it| it.old.start <= pointer.target) - 1;
        let container = &mut containers[index];
        if pointer.target == container.old.start {
            container.is_pinned |= pointer.fields.is_empty();
            container.pointers.push(pointer);
        } else if pointer.target < container.old.end + LONGEST_PADDING {
            // What follows a fat binary's section is another section, and not a part of it.
            let is_after_section =
                pointer.target >= addresses(&file.sections[container.section]).end;
            container.is_pinned |= !is_after_section;
            container.ends_run |= pointer.target >= container.old.end;
        }
    }
    let starts = containers.iter().map(|it| it.old.start).collect();
    let in_code = code_references::among(file, &starts)?;
    for it in &mut containers {
        // If no pointer leads to a container, it is found in some way that is unknown here.
        it.is_pinned |= it.pointers.is_empty() || in_code.contains(&it.old.start);
    }
    Ok(containers)
}

/// Tells whether only padding lies between two containers.
fn adjoins(file: &ElfFile, one: &Container, next: &Container) -> Attempt<bool> {
    if one.section != next.section || file.is_fatbin(&file.sections[one.section]) {
        return Ok(one.section == next.section);
    }
    let gap = one.replacement.old.end..next.replacement.old.start;
    let is_short = !one.ends_run && gap.end - gap.start < LONGEST_PADDING;
    Ok(is_short && file.input.read(gap)?.iter().all(|byte| *byte == 0))
}

fn pack_run(file: &ElfFile, run: &[Container], packing: &mut Packing) {
    let (index, start) = (run[0].section, run[0].old.start);
    let section = &file.sections[index];
    let is_fatbin = file.is_fatbin(section);
    let end = if is_fatbin { addresses(section).end } else { run[run.len() - 1].old.end };
    let mut bytes = Splice::default();
    let mut free_until = |bytes: &mut Splice, address: u64| {
        let free = start + bytes.len()..address;
        packing.free.extend((!free.is_empty()).then_some((index, free)));
        bytes.pad_to(address - start);
    };
    for (place, container) in run.iter().enumerate() {
        if container.replacement.may_vanish && container.pointers.is_empty() && !is_fatbin {
            continue;
        }
        let old = &container.old;
        let aligned = alignment(section).min(alignment_at(old.start));
        let lowest = (start + bytes.len()).next_multiple_of(aligned);
        let address = if container.is_pinned { old.start } else { lowest };
        free_until(&mut bytes, address);
        bytes.push(container.replacement.contents.clone());
        packing.moves.insert(old.start, address..start + bytes.len());
        if let Some(next) = run.get(place + 1).filter(|_| !is_fatbin) {
            // An array may end in zeros of its own, as a string does.
            bytes.pad_to(bytes.len() + (next.old.start - old.end));
        }
        for pointer in container.pointers.iter().filter(|_| address != old.start) {
            let target = || Splice::from(&address.to_le_bytes()[..]);
            packing.patches.extend(pointer.fields.iter().map(|field| (*field, target())));
            packing.pointers.push((pointer.slot, address));
        }
    }
    free_until(&mut bytes, end);
    packing.patches.push((run[0].replacement.old.start, bytes));
}
