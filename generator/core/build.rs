//! Lists the headers that the crate embeds, and stops a build for another system with one
//! message, rather than an error per missing import.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

const KERNELS: &str = "templates/kernels";

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rerun-if-changed={KERNELS}");
    let system = env::var("CARGO_CFG_TARGET_OS").unwrap_or_default();
    if system != "linux" {
        println!("cargo::error=Kernsmith runs only on Linux, and this build is for {system}");
    }
    let mut list = String::from("embed![\n");
    for path in headers_in(Path::new(""))? {
        list += &format!("    {:?},\n", path.to_string_lossy());
    }
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    fs::write(out.join("headers.rs"), list + "]\n")
}

/// The headers under a folder of `KERNELS`, relative to `KERNELS`. They are sorted, so that the
/// generated sources do not depend on the file system's order.
fn headers_in(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut headers = Vec::new();
    for entry in fs::read_dir(Path::new(KERNELS).join(folder))? {
        let entry = entry?;
        let path = folder.join(entry.file_name());
        if entry.file_type()?.is_dir() {
            headers.extend(headers_in(&path)?);
        } else if path.extension().is_some_and(|ending| ending == "h" || ending == "cuh") {
            headers.push(path);
        }
    }
    headers.sort();
    Ok(headers)
}
