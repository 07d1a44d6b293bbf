//! What `verify`, `bench` and `tune` share: a device, and a built library to call on it.

mod cuda;
mod device;
mod library;
mod number;
mod request;
mod session;
mod stopwatch;

pub use cuda::Gpu;
pub use device::{ALIGNMENT, Buffer, Device};
pub use library::{EntryPoint, Library, RawTensor, Refusal, Tensor};
pub use number::{Number, element_bytes, integer_range};
pub use request::{Request, requests};
pub use session::{Session, SessionArgs};
pub use stopwatch::{Replay, Stopwatch};
