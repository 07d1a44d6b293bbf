fn main() -> Result<(), kernsmith::Error> {
    kernsmith::Build::new().source("src/lib.rs").compile()
}
