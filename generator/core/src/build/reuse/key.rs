//! Computes an object's cache key, from all that goes into it but its headers. No path of the
//! user's project is part of the key, so checkouts share objects.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::build::digest::{self, Digest};
use crate::build::flags;
use crate::build::nvcc::variables::options_files;
use crate::emit::File;

/// Besides `flags::VARIABLES`, these change what nvcc or the host compiler does. The last four are
/// those that `nvcc.profile` adds to.
pub const VARIABLES: [&str; 8] = [
    "CPATH",
    "CPLUS_INCLUDE_PATH",
    "COMPILER_PATH",
    "GCC_EXEC_PREFIX",
    "INCLUDES",
    "SYSTEM_INCLUDES",
    "CUDAFE_FLAGS",
    "PTXAS_FLAGS",
];

pub struct Key {
    pub digest: Digest,
    /// The source's path is relative to the scratch folder.
    pub(super) source: PathBuf,
    /// Flags and environment variables name these folders, as `-isystem` does.
    pub folders: Vec<PathBuf>,
    /// Flags name these files, such as an options file, and nvcc's depfile does not list them.
    pub files: Vec<PathBuf>,
}

impl Key {
    pub fn new(tools: &str, library: &str, file: &File, flags: &[String]) -> Key {
        let variables: Vec<Option<OsString>> =
            flags::VARIABLES.iter().chain(&VARIABLES).map(env::var_os).collect();
        let values: Vec<_> = variables.iter().flatten().map(|it| it.to_string_lossy()).collect();
        let words = flags.iter().map(String::as_str).chain(values.iter().map(|it| &**it));
        let paths = words.flat_map(absolute_paths).map(Path::to_owned).chain(options_files());
        let (folders, files): (Vec<_>, Vec<_>) = paths.partition(|path| !path.is_file());
        let contents: Vec<_> = files.iter().map(|path| digest::of_file(path)).collect();
        let text = digest::of_bytes(file.text.as_bytes());
        let inputs = (tools, library, &file.path, text, flags, variables, contents);
        Key { digest: digest::of_value(&inputs), source: file.path.clone().into(), folders, files }
    }

    /// Returns one digest for the key and the serialized `Inputs` that were read under it.
    pub(super) fn with_inputs(&self, inputs: &[u8]) -> Digest {
        digest::of_bytes(&[self.digest.as_bytes(), inputs].concat())
    }
}

fn absolute_paths(text: &str) -> impl Iterator<Item = &Path> {
    let words = text.split([' ', '=', ',', ':', '@', '"']);
    let paths = words.map(|word| Path::new(word.strip_prefix("-I").unwrap_or(word)));
    paths.filter(|path| path.is_absolute())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_the_paths_in_flags_and_in_lists() {
        let text = "-I/a -isystem /b --options-file=/c -Xcompiler=@/d,-O2 /e:/f -Iown -DX=1/2";
        let paths: Vec<_> = absolute_paths(text).collect();
        assert_eq!(paths, ["/a", "/b", "/c", "/d", "/e", "/f"].map(Path::new));
    }
}
