//! Shapes nvcc's command line so that sccache can reuse results from another build folder.
//!
//! sccache asks nvcc for its steps, and caches each by its arguments and its input. Both hold the
//! source's absolute path, which lies in a folder with a random name. So nvcc compiles an empty
//! file that has the same path on every machine, and takes the source as its last header.

use std::process::Command;

/// The depfile then lists this file first, and starts the real source's path with `./`.
const EMPTY_SOURCE: &str = "/dev/null";

/// Adds `source` to `command`, which ends with `flags`.
pub fn add_source(command: &mut Command, flags: &[&str], source: &str) {
    if flags.iter().any(|flag| asks_for_host_debug_info(flag)) {
        // sccache hashes host code without its line numbers, so a hit may have stale ones.
        command.env("SCCACHE_RECACHE", "1");
    }
    if flags.windows(2).any(|pair| pair == ["-x", "c++"]) {
        // The only step is the host compiler's, which is hashed without the path. A build server
        // would read its own /dev/null.
        command.arg(source);
        return;
    }
    // Symbols and `__FILE__` must be as they are when nvcc is given the source itself.
    for stage in ["cudafe", "cicc"] {
        command.arg(format!("-X{stage}=--orig_src_file_name={source}"));
    }
    command.arg("-Xcompiler=-fmacro-prefix-map=./=");
    // sccache would move the short spelling ahead of a user's long one.
    command.arg(format!("--pre-include={source}"));
    command.args(["-x", "cu", EMPTY_SOURCE]);
}

fn asks_for_host_debug_info(flag: &str) -> bool {
    flag.split(['=', ',']).any(|word| {
        word == "--debug"
            || word == "-debug"
            || word.strip_prefix("-g").is_some_and(|rest| {
                ["", "1", "2", "3"].contains(&rest)
                    || ["gdb", "dwarf", "line"].iter().any(|kind| rest.starts_with(kind))
            })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn knows_the_flags_for_host_debug_info() {
        for flag in ["-g", "--debug", "-Xcompiler=-O0,-g3", "-ggdb", "-Xcompiler=-gdwarf-4"] {
            assert!(asks_for_host_debug_info(flag), "{flag}");
        }
        for flag in ["-gencode=arch=compute_80,code=sm_80", "-lineinfo", "-G", "-Xcompiler=-g0"] {
            assert!(!asks_for_host_debug_info(flag), "{flag}");
        }
    }
}
