//! Reads the Makefile rule in which nvcc lists what it read.

use std::fs;
use std::path::{Path, PathBuf};

/// Lists the files that nvcc read, relative to `root` if they are in it. The list is empty if nvcc
/// failed before it wrote the rule.
pub fn read(path: &Path, root: &Path) -> Vec<PathBuf> {
    let rule = fs::read(path).unwrap_or_default();
    let files = prerequisites(&String::from_utf8_lossy(&rule)).unwrap_or_default();
    // Under sccache the source is given as /dev/null, and the real one is listed as `./src/…`.
    let files = files.iter().filter(|file| *file != Path::new("/dev/null"));
    files.map(|file| within(file, root).into()).collect()
}

/// Makes a path that a compiler in `root` printed relative to `root`, if it lies within it.
pub fn within<'p>(path: &'p Path, root: &Path) -> &'p Path {
    path.strip_prefix(root).or(path.strip_prefix(".")).unwrap_or(path)
}

fn prerequisites(rule: &str) -> Option<Vec<PathBuf>> {
    let files = rule.split_once(':')?.1.replace("\\\n", " ").replace("\\ ", "\0");
    Some(files.split_ascii_whitespace().map(|file| file.replace('\0', " ").into()).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_a_rule_with_continued_lines_and_escaped_spaces() {
        let files = prerequisites("a.o : a.cu \\\n    /my\\ headers/b.h \\\n    c.h\n").unwrap();
        assert_eq!(files, ["a.cu", "/my headers/b.h", "c.h"].map(PathBuf::from));
    }
}
