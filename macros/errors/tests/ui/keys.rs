#[kernsmith_macros::library]
mod syntax {
    #[kernel(global: "k", include, "k.cuh", unit = "a", unit = "b")]
    fn entries();

    #[kernel(global = "k", matrix(tile = [{m: 128}], n = [#[inline] 1, 2, #[cfg(true)]]))]
    fn values();

    #[kernel(global = "k", safe = true, args(n = i64), where = true && #[cfg(true)] true)]
    fn implied();

    #[cfg(test)]
    #[cfg(feature = 1)]
    #[kernel(global = "k")]
    fn cfgs();
}

#[kernsmith_macros::library]
mod meaning {
    #[kernel(incldue = "k.cuh", block = 256, dtype = [f16], launch(grid = 1, block = 1))]
    fn unknown();

    #[kernel(global = "k<{U}>", T = [f32], launch(grid = ceil_div(m, 256), block = 256))]
    fn names<T>(n: i64);

    #[kernel(global = "k", launch = 3)]
    fn shape(n: i64);

    #[kernel(global = "k")]
    fn no_launch(n: i64);

    #[kernel(global = "k<{n}>", matrix(n = [1, 2]), where = n > 2 && n < 9)]
    fn nothing_left();
}

fn main() {}
