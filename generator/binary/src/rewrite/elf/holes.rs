//! Chooses the free ranges that leave the file, and splits the segments around them.
//!
//! A hole keeps its addresses, which the loader fills with zeros as it does for `.bss`. What
//! follows the hole becomes a segment of its own, and so needs another program header.

use std::cmp::Reverse;
use std::ops::Range;

use object::LittleEndian as Le;

use super::displaced::Displaced;
use super::file::{ElfFile, Segment, is_load, overlap};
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
}

impl Hole {
    fn saving(&self, page: u64) -> u64 {
        (self.taken.end / page * page).saturating_sub(self.start.next_multiple_of(page))
    }

    /// Returns the addresses that read as zeros. The next segment maps the page in which it starts.
    pub fn zeros(&self, page: u64) -> Range<u64> {
        self.start..self.taken.end / page * page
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
    let hole = |(section, free): &(usize, Range<u64>)| {
        // Only whole pages leave a data section, so that all of its free bytes still read as zeros.
        let taken = match file.is_fatbin(&file.sections[*section]) {
            true => free.clone(),
            false => free.start.next_multiple_of(page)..free.end / page * page,
        };
        Hole { section: *section, start: taken.start, taken }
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

pub(super) fn memory(segment: &Segment) -> Range<u64> {
    let start = segment.p_vaddr.get(Le);
    start..start + segment.p_memsz.get(Le)
}

/// Returns the new table of segments. Their offsets are still those of the input.
fn split(segments: &[Segment], holes: &[Hole], page: u64) -> Vec<Segment> {
    let mut new = segments.to_vec();
    for hole in holes {
        let holds = |it: &Segment| is_load(it) && memory(it).contains(&hole.taken.start);
        let index = new.iter().position(holds).expect("every loaded section is in a segment");
        let (mut rest, first) = (new[index], new[index].p_vaddr.get(Le));
        let skipped = hole.taken.end - first;
        new[index].p_filesz.set(Le, hole.start - first);
        if skipped < rest.p_filesz.get(Le) {
            new[index].p_memsz.set(Le, hole.zeros(page).end - first);
            for field in [&mut rest.p_offset, &mut rest.p_vaddr, &mut rest.p_paddr] {
                field.set(Le, field.get(Le).wrapping_add(skipped));
            }
            for field in [&mut rest.p_filesz, &mut rest.p_memsz] {
                field.set(Le, field.get(Le) - skipped);
            }
            new.insert(index + 1, rest);
        }
    }
    new
}
