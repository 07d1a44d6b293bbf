//! Classifies a cubin's sections by their names.

use crate::layout::Use;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SectionKind {
    Text,
    /// From sm_100, `.nv.merc` and `.nv.capmerc` sections hold a second form of the code.
    MercuryText,
    Parameters,
    Data,
    Shared,
    Records,
    MercuryRecords,
    Debug,
    Other,
}

impl SectionKind {
    pub fn used_for(self) -> Use {
        match self {
            SectionKind::Text | SectionKind::MercuryText => Use::Code,
            SectionKind::Parameters => Use::Parameters,
            SectionKind::Data => Use::Data,
            SectionKind::Debug => Use::Debug,
            SectionKind::Shared
            | SectionKind::Records
            | SectionKind::MercuryRecords
            | SectionKind::Other => Use::Other,
        }
    }
}

/// Returns a section's kind, and the name of the function that it would belong to.
pub fn of(name: &[u8]) -> (SectionKind, Option<&[u8]>) {
    let (is_mercury, name) = strip_any(name, &[".nv.merc", ".nv.capmerc"]);
    let (is_relocations, name) = strip_any(name, &[".rela", ".rel"]);
    let (kind, rest) = plain(name);
    let kind = match kind {
        SectionKind::Debug => kind,
        _ if is_relocations => SectionKind::Other,
        SectionKind::Text if is_mercury => SectionKind::MercuryText,
        SectionKind::Records if is_mercury => SectionKind::MercuryRecords,
        SectionKind::Shared if is_mercury => SectionKind::Other,
        _ => kind,
    };
    (kind, rest.strip_prefix(b"."))
}

fn plain(name: &[u8]) -> (SectionKind, &[u8]) {
    const PREFIXES: [(&str, SectionKind); 6] = [
        (".text", SectionKind::Text),
        (".nv.info", SectionKind::Records),
        (".nv.shared", SectionKind::Shared),
        (".nv.constant0", SectionKind::Parameters),
        (".nv.local", SectionKind::Other),
        (".nv.global.init", SectionKind::Data),
    ];
    for (prefix, kind) in PREFIXES {
        if let Some(rest) = name.strip_prefix(prefix.as_bytes()) {
            return (kind, rest);
        }
    }
    if let Some(bank) = name.strip_prefix(b".nv.constant") {
        let digits = bank.iter().take(3).take_while(|byte| byte.is_ascii_digit()).count();
        return (SectionKind::Data, &bank[digits..]);
    }
    // Every cubin has `.debug_frame`, so it is no sign of a debug build.
    let is_debug = strip_any(name, &[".debug_", ".nv_debug_"]).0 && name != b".debug_frame";
    (if is_debug { SectionKind::Debug } else { SectionKind::Other }, &[])
}

fn strip_any<'a>(name: &'a [u8], prefixes: &[&str]) -> (bool, &'a [u8]) {
    let rest = prefixes.iter().find_map(|prefix| name.strip_prefix(prefix.as_bytes()));
    (rest.is_some(), rest.unwrap_or(name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tells_roles_and_owners() {
        for (name, kind, owner) in [
            (".text.k", SectionKind::Text, Some("k")),
            (".nv.capmerc.text.k", SectionKind::MercuryText, Some("k")),
            (".nv.merc.rela.text.k", SectionKind::Other, Some("k")),
            (".rel.nv.constant0.k", SectionKind::Other, Some("k")),
            (".nv.constant0.k", SectionKind::Parameters, Some("k")),
            (".nv.constant2.k", SectionKind::Data, Some("k")),
            (".nv.constant3", SectionKind::Data, None),
            (".nv.global.init", SectionKind::Data, None),
            (".nv.info", SectionKind::Records, None),
            (".nv.merc.nv.info.k", SectionKind::MercuryRecords, Some("k")),
            (".rela.debug_line", SectionKind::Debug, None),
            (".nv_debug_ptx_txt.25", SectionKind::Debug, None),
            (".rela.debug_frame", SectionKind::Other, None),
        ] {
            assert_eq!(of(name.as_bytes()), (kind, owner.map(str::as_bytes)), "{name}");
        }
    }
}
