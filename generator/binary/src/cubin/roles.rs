//! Classifies a cubin's sections by their names.

use crate::layout::Use;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Text,
    /// From sm_100, `.nv.merc` and `.nv.capmerc` sections hold a second form of the code.
    SecondText,
    Parameters,
    Data,
    Shared,
    Records,
    SecondRecords,
    Debug,
    Other,
}

impl Role {
    pub fn used_for(self) -> Use {
        match self {
            Role::Text | Role::SecondText => Use::Code,
            Role::Parameters => Use::Parameters,
            Role::Data => Use::Data,
            Role::Debug => Use::Debug,
            Role::Shared | Role::Records | Role::SecondRecords | Role::Other => Use::Other,
        }
    }
}

/// Returns a section's kind, and the name of the function that it would belong to.
pub fn of(name: &[u8]) -> (Role, Option<&[u8]>) {
    let (is_second, name) = strip_any(name, &[".nv.merc", ".nv.capmerc"]);
    let (is_relocations, name) = strip_any(name, &[".rela", ".rel"]);
    let (role, rest) = plain(name);
    let role = match role {
        Role::Debug => role,
        _ if is_relocations => Role::Other,
        Role::Text if is_second => Role::SecondText,
        Role::Records if is_second => Role::SecondRecords,
        Role::Shared if is_second => Role::Other,
        _ => role,
    };
    (role, rest.strip_prefix(b"."))
}

fn plain(name: &[u8]) -> (Role, &[u8]) {
    const PREFIXES: [(&str, Role); 6] = [
        (".text", Role::Text),
        (".nv.info", Role::Records),
        (".nv.shared", Role::Shared),
        (".nv.constant0", Role::Parameters),
        (".nv.local", Role::Other),
        (".nv.global.init", Role::Data),
    ];
    for (prefix, role) in PREFIXES {
        if let Some(rest) = name.strip_prefix(prefix.as_bytes()) {
            return (role, rest);
        }
    }
    if let Some(bank) = name.strip_prefix(b".nv.constant") {
        let digits = bank.iter().take(3).take_while(|byte| byte.is_ascii_digit()).count();
        return (Role::Data, &bank[digits..]);
    }
    // Every cubin has `.debug_frame`, so it is no sign of a debug build.
    let is_debug = strip_any(name, &[".debug_", ".nv_debug_"]).0 && name != b".debug_frame";
    (if is_debug { Role::Debug } else { Role::Other }, &[])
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
        for (name, role, owner) in [
            (".text.k", Role::Text, Some("k")),
            (".nv.capmerc.text.k", Role::SecondText, Some("k")),
            (".nv.merc.rela.text.k", Role::Other, Some("k")),
            (".rel.nv.constant0.k", Role::Other, Some("k")),
            (".nv.constant0.k", Role::Parameters, Some("k")),
            (".nv.constant2.k", Role::Data, Some("k")),
            (".nv.constant3", Role::Data, None),
            (".nv.global.init", Role::Data, None),
            (".nv.info", Role::Records, None),
            (".nv.merc.nv.info.k", Role::SecondRecords, Some("k")),
            (".rela.debug_line", Role::Debug, None),
            (".nv_debug_ptx_txt.25", Role::Debug, None),
            (".rela.debug_frame", Role::Other, None),
        ] {
            assert_eq!(of(name.as_bytes()), (role, owner.map(str::as_bytes)), "{name}");
        }
    }
}
