//! Reads the flags that nvcc takes from the environment, which the spec's reader never sees.

use std::path::PathBuf;
use std::{env, fs};

use kernsmith_spec::nvcc_options::{conflict, option_name, passes_next_on};

use crate::build::flags::{self, VARIABLES};
use crate::error::{Error, Result};

/// The depth is limited because an options file may name another, or itself.
const DEEPEST_OPTIONS_FILE: usize = 8;

/// Refuses a flag with which nvcc would not produce what a build needs.
pub fn check() -> Result<()> {
    for variable in VARIABLES {
        for (flag, _) in options_in(variable) {
            if let Some(remedy) = conflict(&flag) {
                return Err(Error::bad_input(format!(
                    "the flag `{flag}` from {variable} conflicts with the build\n  help: {remedy}"
                )));
            }
        }
    }
    Ok(())
}

/// Returns the host compiler that `NVCC_APPEND_FLAGS` names. nvcc obeys the last `-ccbin`, and that
/// one comes after Kernsmith's.
pub fn appended_compiler() -> Option<PathBuf> {
    let mut options = options_in(VARIABLES[1]).into_iter();
    let named =
        options.rfind(|(flag, _)| ["ccbin", "compiler-bindir"].contains(&option_name(flag)));
    named.map(|(_, compiler)| compiler.into())
}

/// Tells whether `flags` or the variables make nvcc pass unknown options to the host compiler.
pub fn forwards_unknown_options(flags: &[String]) -> bool {
    let forwards = |flag: &str| {
        ["forward-unknown-to-host-compiler", "forward-unknown-opts"].contains(&option_name(flag))
    };
    flags.iter().any(|flag| forwards(flag))
        || VARIABLES.into_iter().flat_map(options_in).any(|(flag, _)| forwards(&flag))
}

/// Lists the files that the variables name with `-optf`, at any depth.
pub fn options_files() -> Vec<PathBuf> {
    let options = VARIABLES.into_iter().flat_map(options_in).filter(|it| is_options_file(&it.0));
    options.flat_map(|(_, list)| list.split(',').map(PathBuf::from).collect::<Vec<_>>()).collect()
}

fn options_in(variable: &str) -> Vec<(String, String)> {
    options(&env::var(variable).unwrap_or_default(), DEEPEST_OPTIONS_FILE)
}

/// Pairs each of nvcc's own options in `text` with what would be its value, if it takes one.
fn options(text: &str, depth: usize) -> Vec<(String, String)> {
    let mut words = flags::words(text).map(|word| word.replace('"', "")).peekable();
    let mut found = Vec::new();
    while let Some(flag) = words.next() {
        let value = flag.split_once('=').map(|(_, value)| value.to_owned());
        let value = value.or_else(|| words.peek().cloned()).unwrap_or_default();
        if passes_next_on(&flag) {
            words.next();
        }
        let files = value.split(',').filter(|_| is_options_file(&flag) && depth > 0);
        let texts: Vec<String> = files.filter_map(|file| fs::read_to_string(file).ok()).collect();
        found.push((flag, value));
        found.extend(texts.iter().flat_map(|text| options(text, depth - 1)));
    }
    found
}

fn is_options_file(flag: &str) -> bool {
    ["optf", "options-file"].contains(&option_name(flag))
}
