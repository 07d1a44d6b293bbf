//! Compiles the families that features ask for, for the architectures of this build.

#[cfg(feature = "_any-family")]
fn main() -> Result<(), kernsmith::Error> {
    let mut build = kernsmith::Build::new();
    for (family, is_wanted) in [
        ("elementwise", cfg!(feature = "elementwise")),
        ("reduce", cfg!(feature = "reduce")),
        ("scan", cfg!(feature = "scan")),
        ("compact", cfg!(feature = "compact")),
        ("norm", cfg!(feature = "norm")),
        ("gather", cfg!(feature = "gather")),
        ("pool", cfg!(feature = "pool")),
        ("gemm", cfg!(feature = "gemm")),
        ("conv", cfg!(feature = "conv")),
        ("chain", cfg!(feature = "chain")),
    ] {
        if !is_wanted {
            build.skip(family);
        }
    }
    build.spec("kernels.yaml").compile()
}

#[cfg(not(feature = "_any-family"))]
fn main() {
    println!("cargo::rerun-if-changed=build.rs");
}
