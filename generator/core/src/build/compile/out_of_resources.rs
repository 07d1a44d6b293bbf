//! Recognises a compile that failed for lack of memory or disk space, and not for an error.

use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

/// nvcc, its shell, gcc and clang say these when a child is killed or memory is refused.
const NO_MEMORY: [&str; 8] = [
    "died due to signal 9",
    "killed signal terminated program",
    "unable to execute command: killed",
    "out of memory",
    "std::bad_alloc",
    "memory exhausted",
    "cannot allocate memory",
    "memory allocation failure",
];
const NO_DISK: [&str; 2] = ["no space left on device", "disk quota exceeded"];

pub fn is_out_of_memory(status: ExitStatus, output: &str) -> bool {
    status.signal() == Some(libc::SIGKILL)
        || status.code() == Some(128 + libc::SIGKILL)
        || output.lines().any(|line| line == "Killed")
        || says(output, &NO_MEMORY)
}

pub fn is_out_of_disk(output: &str) -> bool {
    says(output, &NO_DISK)
}

/// Looks for `phrases` in the tools' own words. Indented lines quote the user's code.
fn says(output: &str, phrases: &[&str]) -> bool {
    let own =
        output.lines().filter(|line| !line.starts_with(' ') && !line.contains("static assert"));
    own.map(str::to_lowercase).any(|line| phrases.iter().any(|phrase| line.contains(phrase)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_quoted_line_of_code_is_no_sign() {
        let failed = ExitStatus::from_raw(1 << 8);
        assert!(is_out_of_memory(failed, "cc1plus: out of memory allocating 65536 bytes"));
        assert!(is_out_of_memory(ExitStatus::from_raw(libc::SIGKILL), ""));
        assert!(!is_out_of_memory(
            failed,
            "a.cu(3): error: expected a ;\n    throw std::bad_alloc()"
        ));
    }
}
