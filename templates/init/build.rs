fn main() -> Result<(), kernsmith::Error> {
    kernsmith::Build::new().source("src/main.rs").compile()
}
