use std::env;
use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::Command;

fn main() -> Result<(), Box<dyn Error>> {
    let mut build = kernsmith::Build::new();
    build.spec("kernels.yaml").include(candle_sources()?).emit("fatbin");
    build.only(if cfg!(feature = "three-kernels") { "three" } else { "all" });
    Ok(build.compile()?)
}

/// Finds the `.cu` files of candle-kernels, where cargo has unpacked them.
fn candle_sources() -> Result<PathBuf, Box<dyn Error>> {
    let output =
        Command::new(env::var("CARGO")?).args(["metadata", "--format-version=1"]).output()?;
    if !output.status.success() {
        return Err(String::from_utf8_lossy(&output.stderr).into());
    }
    let metadata: serde_json::Value = serde_json::from_slice(&output.stdout)?;
    let mut packages = metadata["packages"].as_array().into_iter().flatten();
    let candle = packages.find(|package| package["name"] == "candle-kernels");
    let manifest = candle.and_then(|package| package["manifest_path"].as_str());
    Ok(Path::new(manifest.ok_or("candle-kernels is no dependency")?).with_file_name("src"))
}
