//! Chooses the free ranges that leave the file, and splits the segments around them.
//!
//! What follows a hole keeps its addresses, and so becomes a segment with a program header of its
//! own. A hole in a fat binary's section is simply not mapped. A hole among other data reads as
//! zeros, as `.bss` does, because code may still copy an array at its old size.

use std::cmp::Reverse;
use std::ops::Range;

use object::LittleEndian as Le;
use object::elf;

use super::displaced::Displaced;
use super::file::{ElfFile, Segment, is_load, memory, overlap};
use crate::rewrite::Attempt;

/// Each segment is a mapping in every process, so only the largest free ranges become holes.
const MOST_HOLES: usize = 32;
/// Any hole but the largest must save this much to be worth its segment.
const LEAST_SAVING: u64 = 64 << 10;

#[derive(Clone)]
pub(super) struct Hole {
    pub section: usize,
    /// The section gives up these addresses.
    pub taken: Range<u64>,
    /// The file stores nothing from here on. Displaced sections may lie between `taken.start` and it.
    pub start: u64,
    pub filling: Filling,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Filling {
    Unmapped,
    /// The segment before the hole ends in zeros.
    Zeros,
    /// The zeros are a writable segment, since QEMU refuses an executable with read-only ones.
    WritableZeros,
}

impl Hole {
    fn saving(&self, page: u64) -> u64 {
        (self.taken.end / page * page).saturating_sub(self.start.next_multiple_of(page))
    }

    /// Returns the addresses that the loader fills with zeros. They end at a page.
    pub fn zeros(&self, page: u64) -> Range<u64> {
        match self.filling {
            Filling::Unmapped => self.start..self.start,
            Filling::Zeros => self.start..self.taken.end,
            Filling::WritableZeros => self.start.next_multiple_of(page)..self.taken.end,
        }
    }
}

pub(super) struct Cuts {
    /// The holes are in the order of their addresses.
    pub holes: Vec<Hole>,
    pub segments: Vec<Segment>,
    pub displaced: Displaced,
}

/// Takes as many holes as there is room for program headers. Returns `None` if even the headers
/// that the file has do not fit after its ELF header.
pub(super) fn choose(
    file: &ElfFile,
    free: &[(usize, Range<u64>)],
    page: u64,
) -> Attempt<Option<Cuts>> {
    let has_interpreter = file.segments.iter().any(|it| it.p_type.get(Le) == elf::PT_INTERP);
    let is_executable =
        has_interpreter || file.header.e_entry.get(Le) != 0 && file.soname()?.is_none();
    let hole = |(section, free): &(usize, Range<u64>)| {
        let header = &file.sections[*section];
        // Only whole pages leave a data section, so that all of its free bytes still read as zeros.
        let pages = free.start.next_multiple_of(page)..free.end / page * page;
        let is_writable = header.sh_flags.get(Le).contains(elf::SHF_WRITE);
        let (taken, filling) = match file.is_fatbin(header) {
            true => (free.clone(), Filling::Unmapped),
            false if is_executable && !is_writable => (pages, Filling::WritableZeros),
            false => (pages, Filling::Zeros),
        };
        Hole { section: *section, start: taken.start, taken, filling }
    };
    let is_cuttable = |hole: &Hole| {
        let mut others = file.segments.iter().filter(|segment| !is_load(segment));
        hole.saving(page) > 0 && !others.any(|segment| overlap(&memory(segment), &hole.taken))
    };
    let mut largest: Vec<Hole> = free.iter().map(hole).filter(is_cuttable).collect();
    largest.sort_by_key(|hole| Reverse(hole.saving(page)));
    let worthwhile = largest.partition_point(|hole| hole.saving(page) >= LEAST_SAVING);
    for count in (0..=worthwhile.clamp(1, MOST_HOLES).min(largest.len())).rev() {
        let mut holes = largest[..count].to_vec();
        let headers = split(&file.segments, &holes, page).len();
        let Some(mut displaced) = Displaced::by_headers(file, headers)? else { continue };
        if !displaced.is_empty() {
            let Some(host) = holes.first_mut() else { continue };
            host.start = displaced.move_to(host.taken.start);
            if host.saving(page) == 0 {
                continue;
            }
        }
        holes.sort_by_key(|hole| hole.start);
        return Ok(Some(Cuts { segments: split(&file.segments, &holes, page), holes, displaced }));
    }
    Ok(None)
}

/// Returns the new table of segments. Their offsets are still those of the input.
fn split(segments: &[Segment], holes: &[Hole], page: u64) -> Vec<Segment> {
    let mut new = segments.to_vec();
    for hole in holes {
        let holds = |it: &Segment| is_load(it) && memory(it).contains(&hole.taken.start);
        let index = new.iter().position(holds).expect("every loaded section is in a segment");
        let (whole, zeros) = (new[index], hole.zeros(page));
        let stored_end = whole.p_vaddr.get(Le) + whole.p_filesz.get(Le);
        let part = |addresses: Range<u64>, stored_end: u64| {
            let (mut part, skipped) = (whole, addresses.start - whole.p_vaddr.get(Le));
            for field in [&mut part.p_offset, &mut part.p_vaddr, &mut part.p_paddr] {
                field.set(Le, field.get(Le).wrapping_add(skipped));
            }
            part.p_filesz.set(Le, stored_end - addresses.start);
            part.p_memsz.set(Le, addresses.end - addresses.start);
            part
        };
        let Range { start, end } = memory(&whole);
        let mut parts = Vec::new();
        if hole.filling == Filling::WritableZeros {
            parts.extend([part(start..hole.start, hole.start), part(zeros.clone(), zeros.start)]);
            parts[1].p_flags.set(Le, elf::PF_R | elf::PF_W);
        } else {
            parts.push(part(start..zeros.end, hole.start));
        }
        parts.extend((hole.taken.end < end).then(|| part(hole.taken.end..end, stored_end)));
        new.splice(index..=index, parts);
    }
    new
}
