//! Kernels declared in Rust. `tests/gpu.rs` calls each of them.

/// The compiled kernels.
#[kernsmith_macros::library(archs(sm_80, sm_90))]
pub mod gpu {
    /// The gated activation of a transformer's feed-forward layer.
    #[elementwise(T = [f16, bf16, f32])]
    fn swiglu<T>(a: T, b: T) -> T {
        a / (1.0 + exp(-a)) * b
    }

    #[elementwise(op = [add, mul], T = [f32, #[cfg(feature = "doubles")] f64])]
    fn binary<T>();

    /// Replaces each zero with the last other value before it.
    #[scan(T = [i32], identity = 0)]
    fn fill_forward<T>(earlier: T, later: T) -> T {
        if later != 0 { later } else { earlier }
    }

    #[compact(op = [argwhere], T = [i32])]
    fn find<T>();

    /// A linear layer. Its one tile suits few rows.
    #[gemm(T = [f32], activation = [relu], problems((m = 16, n = 64, k = 64)))]
    fn linear<T>();

    /// A filter for each channel.
    #[conv(T = [f32], rank = [1], problems((input = [1, 4096, 2], filter = [2, 2, 1], groups = 2)))]
    fn smooth<T>();

    /// `y = a * x + y`
    #[kernel(include = "axpy.cuh", global = "axpy<{T}>", matrix(T = [f16, f32]),
             launch(grid = ceil_div(n, 256), block = 256))]
    unsafe fn axpy<T>(a: f32, #[len(n)] x: &[T], #[len(n)] y: &mut [T], n: i64);

    /// The values from `low` up to `high`, as `stats::Range` lays them out.
    #[repr(C)]
    pub struct Range {
        pub low: f32,
        pub high: f32,
    }

    /// Counts the elements of `x` in each of `bins` equal parts of `range`.
    #[kernel(include = "histogram.cuh", host = "stats::histogram<{T}, {bins}>",
             matrix(T = [u8, f32], bins = [4, 256]), where = T == u8 || bins == 4)]
    unsafe fn histogram<T>(
        #[cpp("stats::Range")] range: &Range,
        #[len(n)] x: &[T],
        n: i64,
        #[len(bins)] counts: &mut [u32],
    );
}
