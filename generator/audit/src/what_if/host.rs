//! Works out how the file around the device code follows a change in that code's size.

use kernsmith_binary::blob::Blob;
use kernsmith_binary::inventory::is_coff_object;
use object::LittleEndian as Le;
use object::elf::{ET_REL, FileHeader64, PT_LOAD, ProgramHeader64};
use object::pod::{self, Pod};
use object::read::elf::{FileHeader, ProgramHeader};

/// Tells whether `file` is an ELF or COFF file that has yet to be linked.
pub(crate) fn is_object(file: &Blob) -> bool {
    header(file).is_some_and(|header| header.e_type(Le) == ET_REL)
        || read::<[u8; 64]>(file, 0).is_some_and(|head| is_coff_object(&head))
}

/// A part of a linked file that is mapped as a whole.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Segment {
    start: u64,
    end: u64,
    /// This much padding lies before the next segment, and absorbs growth.
    slack: u64,
    /// The next segment moves by multiples of this.
    page: u64,
}

impl Segment {
    pub fn contains(&self, offset: u64) -> bool {
        (self.start..self.end).contains(&offset)
    }

    /// Returns how much the file grows when this segment grows by `bytes`.
    pub fn file_growth(&self, bytes: i64) -> i64 {
        let (slack, page) = (self.slack as i64, self.page as i64);
        -(slack - bytes).div_euclid(page) * page
    }
}

/// Lists the loaded segments but the last. The list is empty unless `file` is a linked ELF file.
pub(super) fn segments(file: &Blob) -> Vec<Segment> {
    const LARGEST_PAGE: u64 = 1 << 30;
    let Some(header) = header(file) else { return Vec::new() };
    let size = size_of::<ProgramHeader64<Le>>() as u64;
    let entry =
        |index| read::<ProgramHeader64<Le>>(file, header.e_phoff(Le).checked_add(index * size)?);
    let loads = (0..u64::from(header.e_phnum(Le))).map_while(entry);
    let loads: Vec<_> = loads.filter(|entry| entry.p_type(Le) == PT_LOAD).collect();
    let segment = |pair: &[ProgramHeader64<Le>]| {
        let start = pair[0].p_offset(Le);
        let end = start.checked_add(pair[0].p_filesz(Le))?;
        let page = pair[1].p_align(Le).clamp(1, LARGEST_PAGE);
        Some(Segment { start, end, slack: pair[1].p_offset(Le).checked_sub(end)? % page, page })
    };
    loads.windows(2).filter_map(segment).collect()
}

fn header(file: &Blob) -> Option<FileHeader64<Le>> {
    read::<FileHeader64<Le>>(file, 0)
        .filter(|header| header.is_supported() && header.is_little_endian())
}

fn read<T: Pod>(file: &Blob, offset: u64) -> Option<T> {
    let mut bytes = vec![0; size_of::<T>()];
    file.read_at(offset, &mut bytes).ok()?;
    Some(*pod::from_bytes(&bytes).ok()?.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_linked_file_changes_by_whole_pages() {
        let segment = Segment { start: 0, end: 8, slack: 96, page: 4096 };
        let growths = [-4000, -3992, 0, 96, 104].map(|bytes| segment.file_growth(bytes));
        assert_eq!(growths, [-4096, 0, 0, 0, 4096]);
    }
}
