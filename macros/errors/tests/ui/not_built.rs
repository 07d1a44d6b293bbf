#[kernsmith_macros::library]
mod gpu {
    #[elementwise(op = [add], T = [f32])]
    fn binary<T>();
}

kernsmith_macros::bindings!("Cargo.toml");
kernsmith_macros::bindings!("missing.yaml");
kernsmith_macros::bindings!(kernels);

fn main() {}
