#[kernsmith_macros::library]
mod forms {
    #[elementwise(op = [add], T = [f32])]
    unsafe fn no_body<T>(a: T, b: T) -> T;

    #[elementwise(T = [f32])]
    fn inputs<T>(#[len(1)] a: T, b: f64) -> T {
        a + b
    }

    #[elementwise(T = [f32])]
    fn empty<T>(a: T) {}

    #[elementwise(op = [add, mull], T = [f32], flgas = ["-G"])]
    fn operations<T>();

    #[elementwise(T = [f32, i32])]
    fn functions<T>(a: T) -> T {
        exp(a)
    }

    #[elementwise(T = [f32])]
    fn rust<T>(a: T) -> T {
        a as f64
    }
}

#[kernsmith_macros::library]
mod results {
    #[elementwise(T = [f16, f32])]
    fn comparison<T>(a: T) -> T {
        a > 0
    }

    #[elementwise(T = [f16, f32])]
    fn number<T>(a: T) -> f32 {
        a + 1
    }

    #[elementwise(T = [i32, f64])]
    fn mixed<T>(a: T, b: T) -> T {
        div(a, b)
    }
}

fn main() {}
