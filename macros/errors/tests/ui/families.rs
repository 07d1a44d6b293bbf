#[kernsmith_macros::library]
mod forms {
    #[elementwise(op = [add], T = [f32])]
    unsafe fn no_body<T>(a: T, b: T) -> T;

    #[elementwise(T = [f32])]
    fn inputs<T>(#[len(1)] a: T, b: &[T]) -> T {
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
    fn mixing<T>(a: T, b: f64) -> f64 {
        a + b
    }

    #[elementwise(T = [f32])]
    fn unnamed<T>(a: T) -> (T, T) {
        (a, -a)
    }

    #[elementwise(T = [f16, f32])]
    fn unconverted<T>(a: T) -> i32 {
        a + 1
    }
}

#[kernsmith_macros::library]
mod results {
    #[elementwise(T = [f16, f32])]
    fn comparison<T>(a: T) -> T {
        a > 0
    }

    #[elementwise(T = [f16, f32])]
    fn number<T>(a: T) -> bool {
        a + 1
    }

    #[elementwise(T = [i32, f64])]
    fn mixed<T>(a: T, b: T) -> T {
        div(a, b)
    }
}

fn main() {}
