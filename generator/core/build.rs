//! Stops a build for another system with one message, rather than an error per missing import.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let system = std::env::var("CARGO_CFG_TARGET_OS").unwrap_or_default();
    if system != "linux" {
        println!("cargo::error=Kernsmith runs only on Linux, and this build is for {system}");
    }
}
