#[kernsmith_macros::library]
mod functions {
    #[kernel(host = "k")]
    pub(crate) async fn qualifiers();

    #[kernel(host = "k<{T}>", T = [f32])]
    fn generics<'a, T: Copy, T, const N: usize>()
    where
        T: Sized;

    #[kernel(host = "k")]
    fn body() -> i32 {
        1
    }

    #[kernel(host = "k")]
    fn undeclared<T>();

    #[kernel(host = "k<{T}>", T = [f16, f33])]
    fn not_dtypes<T>();
}

#[kernsmith_macros::library]
mod computed {
    #[kernel(host = "k<{N}>", N = 1..=2)]
    fn not_dtypes<N>();
}

#[kernsmith_macros::library]
mod arguments {
    #[kernel(host = "k")]
    fn names(_: i32, (a, b): (i32, i32), n: i64, n: i64);

    #[kernel(host = "k")]
    fn types(x: &[f32], #[len(1)] y: f32, z: *const f32, v: Vec<f32>, w: String);

    #[kernel(host = "k")]
    fn attributes(#[length(1)] a: f32, #[len] b: &[f32], #[len(1)] #[len(2)] c: &[f32]);

    #[kernel(host = "k")]
    fn lengths(#[len(rows * colls)] x: &[f32], rows: i64, cols: i64);

    #[kernel(host = "k")]
    unsafe fn structs(#[cpp("P")] a: P, #[cpp("P")] b: &mut P, #[cpp(P)] c: &P);

    #[kernel(host = "k")]
    fn unchecked(#[cpp("P")] p: &P);

    #[kernel(global = "k", launch(grid = 1, block = 1))]
    fn unsized_workspace(scratch: Workspace);
}

fn main() {}
