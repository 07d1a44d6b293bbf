fn main() -> Result<(), kernsmith::Error> {
    kernsmith::Build::new().source("src/kernels.rs").compile()
}
