//! Adds the ELF note by which a Python module recognises the library of its own build.

use askama::Template;
use kernsmith_plan::names::RESERVED_PREFIX;
use sha2::{Digest as _, Sha256};

use crate::emit::File;

#[derive(Template)]
#[template(path = "python/build_note.cu.j2", escape = "none")]
struct Note<'a> {
    build: &'a str,
}

/// Adds a digest of `sources` to the one that defines `NAME_prepare`, and returns it. That source
/// is quick to compile, and most edits of a spec change it anyway.
pub fn stamp(sources: &mut [File]) -> String {
    let mut digest = Sha256::new();
    sources.iter().for_each(|file| digest.update(&file.text));
    let build: String = digest.finalize()[..16].iter().map(|byte| format!("{byte:02x}")).collect();
    let path = format!("src/{RESERVED_PREFIX}prepare.cu");
    let prepare = sources.iter_mut().find(|file| file.path == path);
    prepare.expect("every library has it").text += &Note { build: &build }.to_string();
    build
}
