fn main() -> Result<(), kernsmith::Error> {
    let mut build = kernsmith::Build::new();
    for name in ["norms", "dispatch", "every-kind", "sort"] {
        build.spec(format!("../../specs/{name}.yaml"));
    }
    build.compile()
}
