//! Calls the instances of a user's template on its `problems`, for `verify`, `bench` and `tune`.

mod call;
mod fixture;
mod requests;

pub use call::{Call, Fill, Function, NOT_BUILT, parts};
pub use fixture::Fixture;
pub use requests::{Request, Target, Templates};
