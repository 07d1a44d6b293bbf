//! Generated bindings call these items. They are not meant for any other caller.

mod bounds;
mod plain;
mod tensor;

use std::ffi::{CStr, c_char};

pub use bounds::*;
pub use plain::*;
pub use tensor::*;

pub use crate::compact::compact;
pub use crate::conv::{Geometry, geometry};
pub use crate::pool::{Window, window};
pub use crate::workspace::{Step, with_workspace};
use crate::{Error, Status};

/// # Safety
///
/// `last_error` must be the `NAME_last_error` of the library that returned `status`.
pub unsafe fn check(
    status: i32,
    last_error: unsafe extern "C" fn() -> *const c_char,
) -> Result<(), Error> {
    let status = match status {
        0 => return Ok(()),
        1 => Status::NotBuilt,
        2 => Status::InvalidArgument,
        3 => Status::InvalidDtype,
        4 => Status::InvalidShape,
        5 => Status::InvalidDevice,
        6 => Status::CudaError,
        7 => Status::Exception,
        _ => Status::Unknown,
    };
    // SAFETY: the message is never null, and lasts until this thread's next call.
    let message = unsafe { CStr::from_ptr(last_error()) };
    Err(Error::new(status, message.to_string_lossy()))
}
