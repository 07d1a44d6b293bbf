fn main() -> Result<(), kernsmith::Error> {
    kernsmith::Build::new().spec("kernels.yaml").compile()
}
