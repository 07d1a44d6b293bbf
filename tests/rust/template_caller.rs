//! A user's program, for a host build of `every-kind.yaml`.

mod every_kind;
mod host;

use std::ffi::c_void;

use every_kind::assert_refused;
use host::{Host, Log, emulated_last_stream, emulated_launches};
use kernsmith_runtime::{Error, Status, Stream};

mod kinds {
    include!(env!("BINDINGS"));
}

fn stream() -> Log {
    Log::default()
}

fn upload<T: Copy>(_: &Log, values: &[T]) -> Host<T> {
    Host(values.to_vec())
}

fn download<T: Copy>(_: &Log, buffer: &Host<T>) -> Vec<T> {
    buffer.0.clone()
}

fn address<T>(_: &Log, buffer: &mut Host<T>) -> u64 {
    buffer.0.as_mut_ptr() as u64
}

fn guards_are_held_across_the_launch() -> Result<(), Error> {
    let (log, mut x, mut workspace) = (stream(), Host(vec![1i8, 2]), Host(vec![0; 2]));
    kinds::reverse(&log, &mut x, 2, &mut workspace)?;
    let steps = [("bind", 0), ("write", 0), ("write", 0), ("release", 2), ("release", 2)];
    assert_eq!(log.0.take(), steps);
    assert_eq!(emulated_last_stream(), 0x5150);
    kinds::sum(&log, &mut Host(vec![0i64]), &x, 0, 2)?;
    let steps = [("bind", 2), ("write", 2), ("read", 2), ("release", 3), ("release", 3)];
    assert_eq!(log.0.take(), steps);
    assert_refused(kinds::reverse(&log, &mut x, 3, &mut workspace), Status::InvalidShape, "`x`");
    assert_eq!(emulated_launches(), 3);
    Ok(())
}

struct Other;

// SAFETY: no call with it reaches the library.
unsafe impl Stream for Other {
    fn bind(&self) -> Result<(), Error> {
        Ok(())
    }

    fn device(&self) -> i32 {
        0
    }

    fn handle(&self) -> *mut c_void {
        std::ptr::null_mut()
    }
}

fn repeated<T: kinds::FillDtype>(value: T, mut out: Host<T>) -> Result<Vec<T>, Error> {
    kinds::fill(&stream(), &mut out, value, 2)?;
    Ok(out.0)
}

fn main() -> Result<(), Error> {
    guards_are_held_across_the_launch()?;
    assert_eq!(repeated(0.5, Host(vec![0.0; 2]))?, [0.5; 2]);
    let foreign = kinds::fill(&Other, &mut Host(vec![0i8]), 1, 1);
    assert_refused(foreign, Status::InvalidDevice, "`out` needs a stream of type");
    every_kind::check_all()
}
