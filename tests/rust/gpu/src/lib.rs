//! The specs in `tests/specs`, called through cudarc.
#![cfg(test)]

mod calls;
#[path = "../../every_kind.rs"]
mod every_kind;

use std::sync::Arc;

use cudarc::driver::{CudaContext, CudaSlice, CudaStream, DevicePtrMut, DeviceRepr};

macro_rules! bindings {
    ($($name:ident),*) => {$(
        mod $name {
            include!(concat!(env!("OUT_DIR"), "/", stringify!($name), "/rust/", stringify!($name), ".rs"));
        }
    )*};
}

bindings!(attention, kinds, norms, sorting);

fn stream() -> Arc<CudaStream> {
    CudaContext::new(0).and_then(|context| context.new_stream()).expect("a GPU")
}

fn upload<T: DeviceRepr>(stream: &Arc<CudaStream>, values: &[T]) -> CudaSlice<T> {
    if values.is_empty() { stream.null() } else { stream.clone_htod(values) }.unwrap()
}

fn download<T: DeviceRepr>(stream: &Arc<CudaStream>, buffer: &CudaSlice<T>) -> Vec<T> {
    let values = stream.clone_dtoh(buffer).unwrap();
    stream.synchronize().unwrap();
    values
}

fn address<T>(stream: &Arc<CudaStream>, buffer: &mut CudaSlice<T>) -> u64 {
    buffer.device_ptr_mut(stream).0
}
