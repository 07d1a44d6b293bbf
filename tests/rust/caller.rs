//! A user's program, for a host build of `awkward.yaml`, in which host memory is device memory.

use std::cell::RefCell;
use std::ffi::c_void;

use kernsmith_runtime::{Buffer, BufferMut, Element, Error, InPlace, Status, Stream, View, ViewMut};

mod lib {
    include!(env!("BINDINGS"));
}

use lib::Op;

unsafe extern "C" {
    safe fn emulated_launches() -> u64;
    safe fn emulated_last_stream() -> usize;
}

/// Notes each step, with the number of launches so far.
#[derive(Default)]
struct Log(RefCell<Vec<(&'static str, u64)>>);

impl Log {
    fn note(&self, step: &'static str) {
        self.0.borrow_mut().push((step, emulated_launches()));
    }
}

// SAFETY: the host build takes any handle.
unsafe impl Stream for Log {
    fn bind(&self) -> Result<(), Error> {
        self.note("bind");
        Ok(())
    }

    fn device(&self) -> i32 {
        0
    }

    fn handle(&self) -> *mut c_void {
        std::ptr::without_provenance_mut(0x5150)
    }
}

struct Guard<'a>(&'a Log);

impl Drop for Guard<'_> {
    fn drop(&mut self) {
        self.0.note("release");
    }
}

struct Host<T>(Vec<T>);

// SAFETY: the host build has finished when its call returns.
unsafe impl<T: Element> Buffer for Host<T> {
    type Element = T;
    type Stream = Log;
    type Guard<'a>
        = Guard<'a>
    where
        T: 'a;

    fn len(&self) -> usize {
        self.0.len()
    }

    fn acquire<'a>(&'a self, log: &'a Log) -> Result<(u64, Guard<'a>), Error> {
        if self.is_empty() {
            return Err(Error::new(Status::InvalidDevice, "not mine"));
        }
        log.note("read");
        Ok((self.0.as_ptr() as u64, Guard(log)))
    }
}

// SAFETY: as for reading.
unsafe impl<T: Element> BufferMut for Host<T> {
    fn acquire_mut<'a>(&'a mut self, log: &'a Log) -> Result<(u64, Guard<'a>), Error> {
        log.note("write");
        Ok((self.0.as_mut_ptr() as u64, Guard(log)))
    }
}

fn guards_are_held_across_the_launch() -> Result<(), Error> {
    let (log, mut out) = (Log::default(), Host(vec![0i64]));
    lib::binary(&log, Op::Add, &mut out, &Host(vec![2i64]), (1i64 << 53) + 1, None)?;
    assert_eq!(out.0, [(1 << 53) + 3]);
    assert_eq!(emulated_last_stream(), 0x5150);
    let steps = [("bind", 0), ("write", 0), ("read", 0), ("release", 1), ("release", 1)];
    assert_eq!(log.0.take(), steps);

    let refused = lib::binary(&log, Op::Add, &mut out, &Host::<i64>(vec![]), 1, None);
    assert_eq!(refused, Err(Error::new(Status::InvalidDevice, "not mine")));
    assert_eq!(log.0.take(), [("bind", 1), ("write", 1), ("release", 1)]);
    Ok(())
}

fn views_reach_the_right_elements(log: &Log) -> Result<(), Error> {
    let a = Host(vec![0i64, 1, 2, 3, 4, 5]);
    let turned = View::strided(&a, &[3, 2], &[-1, 3], 2)?;
    let repeated = View::strided(&a, &[3, 2], &[0, 1], 0)?;
    let mut out = Host(vec![0i64; 8]);
    let mut middle = ViewMut::strided(&mut out, &[3, 2], &[2, 1], 1)?;
    lib::binary(log, Op::Add, &mut middle, turned, repeated, Some(100.into()))?;
    lib::binary(log, Op::Add, middle, InPlace, InPlace, None)?;
    assert_eq!(out.0, [0, 4, 210, 2, 208, 0, 206, 0]);

    let mut flags = Host(vec![false; 6]);
    lib::binary(log, Op::Lt, ViewMut::new(&mut flags, &[3, 2])?, 2, turned, None)?;
    assert_eq!(flags.0, [false, true, false, true, false, true]);
    Ok(())
}

fn main() -> Result<(), Error> {
    guards_are_held_across_the_launch()?;
    let log = Log::default();
    lib::prepare(&log)?;
    views_reach_the_right_elements(&log)?;

    let mut a = Host(vec![5i64, 7]);
    lib::len(&log, &mut a, InPlace, 2)?;
    lib::Ok(&log, &mut a, 1, InPlace)?;
    assert_eq!(a.0, [-2, -4]);
    Ok(())
}
