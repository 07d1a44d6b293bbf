use kernsmith_macros::library;

#[library]
fn not_a_module() {}

#[library]
mod empty {}

#[library(kernels(a = 1), arch(sm_90), archs(sm_80, sm_9000), include_dirs("nowhere"), flags = [-O3])]
mod keys {
    #[elementwise(op = [add], T = [f32])]
    fn twice<T>();

    #[elementwise(op = [mul], T = [f32])]
    fn twice<T>();
}

#[library]
mod items {
    fn forgotten(n: i64);

    #[kernal(global = "k")]
    fn misspelt();

    #[kernel(global = "k")]
    struct NotAFunction;

    #[kernel(global = "k")]
    #[elementwise]
    #[cold]
    #[doc = include_str!("k.md")]
    fn attributes();
}

fn main() {}
