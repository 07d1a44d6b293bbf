//! Finds whole files that are there twice, as when a wheel packs a library's symbolic links.

use std::collections::BTreeMap;

use kernsmith_binary::error::{Error, Result};
use kernsmith_binary::model::Binary;
use xxhash_rust::xxh3::Xxh3;

use super::Context;
use crate::report::Finding;

const CHUNK_BYTES: u64 = 1 << 20;
const REMEDY: &str = "Ship one copy, under the name that its users load: the soname. A wheel \
    cannot hold symbolic links, so each becomes a whole file.";

pub(super) fn find(context: &Context) -> Result<Vec<Finding>> {
    let mut by_length: BTreeMap<u64, Vec<&Binary>> = BTreeMap::new();
    for binary in context.audit.inventory.binaries.iter().filter(|it| it.member.is_none()) {
        by_length.entry(binary.data.len()).or_default().push(binary);
    }
    let mut by_content: BTreeMap<(u64, u128), Vec<&str>> = BTreeMap::new();
    for (length, binaries) in by_length.into_iter().filter(|(_, same)| same.len() > 1) {
        for binary in binaries {
            by_content.entry((length, digest(binary)?)).or_default().push(&binary.name);
        }
    }
    let findings =
        by_content.into_iter().filter(|(_, names)| names.len() > 1).map(|((length, _), names)| {
            let bytes = length * (names.len() as u64 - 1);
            Finding {
                kind: "identical_files",
                title: format!("{} files have the same bytes", names.len()),
                stored_bytes: bytes,
                stored_is_estimate: false,
                raw_bytes: bytes,
                examples: names.into_iter().take(super::EXAMPLES).map(str::to_owned).collect(),
                remedy: REMEDY.into(),
                what_if: None,
                slim: None,
            }
        });
    Ok(findings.collect())
}

fn digest(binary: &Binary) -> Result<u128> {
    let (mut hasher, mut chunk) = (Xxh3::new(), Vec::new());
    for offset in (0..binary.data.len()).step_by(CHUNK_BYTES as usize) {
        chunk.resize(CHUNK_BYTES.min(binary.data.len() - offset) as usize, 0);
        let failure =
            |cause| Error::new(&binary.name, Some(offset), format!("cannot read it: {cause}"));
        binary.data.read_at(offset, &mut chunk).map_err(failure)?;
        hasher.update(&chunk);
    }
    Ok(hasher.digest128())
}
