//! Compiles the families that features ask for, for the architectures of this build.

#[cfg(feature = "elementwise")]
fn main() -> Result<(), kernsmith::Error> {
    kernsmith::Build::new().spec("kernels.yaml").compile()
}

#[cfg(not(feature = "elementwise"))]
fn main() {
    println!("cargo::rerun-if-changed=build.rs");
}
