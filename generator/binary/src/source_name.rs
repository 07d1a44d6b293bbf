//! Recovers the name of a module's source file from the traces that nvcc leaves of it.

use std::sync::LazyLock;

use memchr::memmem::{self, Finder};

/// Each marker starts a name that nvcc makes unique to a translation unit.
const MARKERS: [&str; 3] = ["_GLOBAL__N__", "_INTERNAL_", "__nv_static_"];
const EXTENSIONS: [&str; 6] = ["cu", "cpp", "cc", "cxx", "c", "cuh"];
/// Only this much of a name is searched. The rest is template arguments, which rarely help.
const SEARCHED_BYTES: usize = 512;

/// Finds the source in symbols' names. Returns `None` if there is no clue, or if the first and last
/// clues differ, as in a module linked from several sources.
pub fn in_symbols<'a>(names: impl DoubleEndedIterator<Item = &'a [u8]>) -> Option<String> {
    let mut clues = names.filter_map(in_symbol);
    let first = clues.next()?;
    clues.next_back().is_none_or(|last| last == first).then_some(first)
}

fn in_symbol(name: &[u8]) -> Option<String> {
    static FINDERS: LazyLock<[Finder; 3]> = LazyLock::new(|| MARKERS.map(Finder::new));
    let searched = &name[..name.len().min(SEARCHED_BYTES)];
    FINDERS.iter().find_map(|finder| {
        let start = finder.find(searched)? + finder.needle().len();
        in_unit_id(&name[start..])
    })
}

/// Parses nvcc's id of a translation unit. Among its first few fields is a length, and then the
/// file's name with its punctuation turned to `_`.
fn in_unit_id(mut id: &[u8]) -> Option<String> {
    for _ in 0..4 {
        let (field, rest) = id.split_at(memchr::memchr(b'_', id)?);
        id = &rest[1..];
        let length = str::from_utf8(field).ok().and_then(|digits| digits.parse().ok());
        let name = length.and_then(|length: usize| str::from_utf8(id.get(..length)?).ok());
        if let Some((stem, extension)) = name.and_then(|name| name.rsplit_once('_'))
            && EXTENSIONS.contains(&extension)
        {
            return Some(format!("{stem}.{extension}"));
        }
    }
    None
}

/// Finds the source's stem in ptxas's arguments, which some cubins record. They name a file such as
/// `tmpxft_00001710_00000000-6_sum.compute_90.ptx`.
pub fn in_tool_note(note: &[u8]) -> Option<String> {
    let before = &note[..memmem::find(note, b".ptx ")?];
    let path = str::from_utf8(before.rsplit(|byte| b"\0 /".contains(byte)).next()?).ok()?;
    let name = match path.strip_prefix("tmpxft_") {
        Some(rest) => rest.split_once('-')?.1.split_once('_')?.1,
        None => path,
    };
    let stem = name.rsplit_once(".compute_").map_or(name, |(stem, _)| stem);
    (!stem.is_empty()).then(|| stem.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(names: &[&str]) -> Option<String> {
        in_symbols(names.iter().map(|name| name.as_bytes()))
    }

    #[test]
    fn reads_each_kind_of_unique_name() {
        for name in [
            "_ZN41_GLOBAL__N__f606da97_9_my_sum_cu_8f8b53987shuffleEPf",
            "_ZN41_GLOBAL__N__00000012_9_my_sum_cu_8f8b53987shuffleEPf",
            "_ZN39_INTERNAL_f606da97_9_my_sum_cu_8f8b53984cuda3std6ignoreE",
            "_ZN30_INTERNAL_9_my_sum_cu_8f8b53985tableE",
            "__nv_static_30__f606da97_9_my_sum_cu_8f8b5398__Z1kv",
        ] {
            assert_eq!(of(&["plain", name]).as_deref(), Some("my_sum.cu"), "{name}");
        }
    }

    #[test]
    fn does_not_guess() {
        assert_eq!(of(&["_ZN12_GLOBAL__N_11kEv", "MY_INTERNAL_3_a_b", "_INTERNAL_99_a_cu"]), None);
        assert_eq!(of(&["_INTERNAL_4_a_cu_1", "_INTERNAL_4_b_cu_1"]), None);
    }

    #[test]
    fn reads_the_arguments_of_ptxas() {
        let note = b"ptxas\0tmpxft_00001710_00000000-6_my_sum.compute_90.ptx -g -o x.cubin";
        assert_eq!(in_tool_note(note).as_deref(), Some("my_sum"));
        assert_eq!(in_tool_note(b"ptxas\0-arch sm_100f -m 64 "), None);
    }
}
