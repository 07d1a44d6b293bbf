//! Provides what a family's host reference needs in order to call a built library and judge the
//! result. It names no family, and no GPU: tests put host memory behind `Device`.
//!
//! This crate serves the `kernsmith` command, and changes without notice.

mod arena;
mod device;
mod guards;
mod host_reference;
mod library;
mod number;
mod outcome;
mod route_call;
mod shared;
mod values;
mod view;
mod workload;

pub use arena::{Arena, Placed, Rig};
pub use device::{ALIGNMENT, Buffer, Device};
pub use guards::{GUARD_BYTES, first_difference, stray_write};
pub use host_reference::{Checked, Coverage, HostReference, check_all};
pub use library::{EntryPoint, Library, RawTensor, Refusal, Tensor};
pub use number::{Number, element_bytes, integer_range};
pub use outcome::{Element, Mismatch, Outcome};
pub use route_call::{NamedRoute, RouteCall, named_routes, route_calls};
pub use shared::{Abandoned, SharedDevice};
pub use values::{Values, store_input};
pub use view::{View, coordinates, random_shape};
pub use workload::{Argument, Dense, Workload};
