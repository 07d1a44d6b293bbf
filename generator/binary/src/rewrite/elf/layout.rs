//! Gives the segments and sections of a linked file their new offsets, and joins them.

use object::LittleEndian as Le;
use object::elf;

use super::file::{
    ElfFile, HEADER_BYTES, Segment, addresses, alignment, file_range, is_load, is_loaded, memory,
    splice_of,
};
use super::holes::Cuts;
use super::sections::SectionTable;
use crate::rewrite::Splice;

/// Sections that are not loaded need no more alignment in the file than their widest field.
const LARGEST_UNLOADED_ALIGNMENT: u64 = 16;

/// `image` has the input's layout, with all changes made in place.
pub(super) fn join(
    file: &ElfFile,
    image: &Splice,
    cuts: Cuts,
    mut table: SectionTable,
    page: u64,
) -> Splice {
    let Cuts { mut segments, displaced, .. } = cuts;
    let mut new = Splice::default();
    let mut loads: Vec<&mut Segment> = segments.iter_mut().filter(|it| is_load(it)).collect();
    loads.sort_by_key(|load| load.p_offset.get(Le));
    for load in loads {
        place(load, &table, image, page, &mut new);
    }
    let loads: Vec<Segment> = segments.iter().copied().filter(is_load).collect();
    let offset_of = |address: u64| {
        let after = loads.partition_point(|load| load.p_vaddr.get(Le) <= address);
        let load = &loads[after.saturating_sub(1)];
        let within = address.saturating_sub(load.p_vaddr.get(Le));
        load.p_offset.get(Le) + within.min(load.p_filesz.get(Le))
    };

    let table_bytes = size_of_val(&segments[..]) as u64;
    for segment in segments.iter_mut().filter(|it| !is_load(it) && it.p_memsz.get(Le) > 0) {
        let address = match segment.p_type.get(Le) {
            // Its size is that of the stack, and it has no address.
            elf::PT_GNU_STACK => continue,
            elf::PT_PHDR => {
                segment.p_filesz.set(Le, table_bytes);
                segment.p_memsz.set(Le, table_bytes);
                loads[0].p_vaddr.get(Le) + HEADER_BYTES
            }
            _ => displaced.moved(segment.p_vaddr.get(Le)),
        };
        segment.p_vaddr.set(Le, address);
        segment.p_paddr.set(Le, address);
        segment.p_offset.set(Le, offset_of(address));
    }

    for (index, section) in table.sections.iter_mut().enumerate().skip(1) {
        if is_loaded(section) {
            section.sh_offset.set(Le, offset_of(section.sh_addr.get(Le)));
            continue;
        }
        let added = table.added_contents.iter().find(|it| it.0 == index).map(|it| it.1.clone());
        let contents = added.unwrap_or_else(|| image.slice(file_range(section)));
        new.pad_to(new.len().next_multiple_of(alignment(section).min(LARGEST_UNLOADED_ALIGNMENT)));
        section.sh_offset.set(Le, new.len());
        if !contents.is_empty() {
            section.sh_size.set(Le, contents.len());
        }
        new.push(contents);
    }
    new.pad_to(new.len().next_multiple_of(8));

    let mut header = file.header;
    header.e_phoff.set(Le, HEADER_BYTES);
    header.e_phnum.set(Le, segments.len() as u16);
    header.e_shoff.set(Le, new.len());
    header.e_shnum.set(Le, table.sections.len() as u16);
    header.e_shstrndx.set(Le, elf::SymbolSection(table.names_index as u16));
    new.push(splice_of(&table.sections));
    let headers = vec![(0, splice_of(&[header])), (HEADER_BYTES, splice_of(&segments))];
    new.patched(headers).expect("the first segment has room for them")
}

/// Appends a segment at the first offset from which it can be mapped.
fn place(load: &mut Segment, table: &SectionTable, image: &Splice, page: u64, new: &mut Splice) {
    // Older linkers align segments to 2 MiB, which would pad the file and gains nothing.
    let own = table.sections.iter().filter(|it| is_loaded(it));
    let own = own.filter(|section| memory(load).contains(&addresses(section).start));
    let needed = own.map(alignment).fold(page, u64::max);
    let (address, old) = (load.p_vaddr.get(Le), load.p_offset.get(Le));
    let offset =
        if new.is_empty() { 0 } else { new.len() + address.wrapping_sub(new.len()) % needed };
    if !address.wrapping_sub(offset).is_multiple_of(load.p_align.get(Le).max(1)) {
        load.p_align.set(Le, needed);
    }
    load.p_offset.set(Le, offset);
    new.pad_to(offset);
    new.push(image.slice(old..old + load.p_filesz.get(Le)));
}
