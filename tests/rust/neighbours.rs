//! Bindings that are never called, beside items whose names they also use.

#[allow(dead_code, nonstandard_style)]
mod items {
    pub struct S;
    pub struct T;
    pub struct O;
    pub struct Result;
    pub struct Option;
    pub struct Error;
    pub struct Sized;
    pub struct Ok;
    pub const N: usize = 1;
    pub static Stream: u8 = 0;
    pub mod core {}
    pub mod kernsmith_runtime {}
}

#[path = "kinds.rs"]
pub mod by_path;

#[forbid(missing_docs, unused_must_use, clippy::unwrap_used)]
#[deny(unsafe_code, unreachable_pub, unused_qualifications, clippy::undocumented_unsafe_blocks)]
#[allow(unused_imports, clippy::wildcard_imports)]
mod included {
    use super::items::*;

    /// The type that a macro gave to a struct.
    #[allow(dead_code)]
    struct Letter;

    include!("typed.rs");
}

include!("all.rs");

fn main() {}
