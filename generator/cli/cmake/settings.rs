//! Reads the include folders and macros of a CMake directory, as `kernsmith_add_library` lists them.

use std::fs;
use std::path::Path;

use anyhow::Context;
use kernsmith::build::Project;

use crate::Failure;

/// Each line of `file` is one of a compiler's arguments. Those that concern neither headers nor
/// macros are for the project's own compiler, and are passed over.
pub fn add(file: &Path, project: &mut Project) -> Result<(), Failure> {
    let text =
        fs::read_to_string(file).with_context(|| format!("cannot read {}", file.display()))?;
    let mut words = text.lines().flat_map(|line| match line.strip_prefix("SHELL:") {
        Some(group) => shlex::split(group).unwrap_or_default(),
        None => vec![line.to_owned()],
    });
    while let Some(word) = words.next() {
        let options = ["-D", "-U", "-I", "-isystem"];
        let Some(option) = options.into_iter().find(|it| word.starts_with(it)) else { continue };
        let value = match &word[option.len()..] {
            "" => words.next().unwrap_or_default(),
            attached => attached.trim_start_matches('=').to_owned(),
        };
        match option {
            "-D" => project.defines.push(value.parse().map_err(|cause| {
                Failure::BadInput(format!("error: in the project's compile definitions, {cause}"))
            })?),
            "-U" => project.defines.retain(|define| define.identifier() != value),
            _ => project.include_dirs.push(value.into()),
        }
    }
    Ok(())
}
