//! A program with its own stream and buffers, which are in host memory.

use std::ffi::c_void;

use kernsmith_runtime::{Absent, Buffer, BufferMut, Conv, Element, Error, Gemm, InPlace, Scan, Status, Stream, View, ViewMut};

mod old {
    include!(env!("BINDINGS"));
}

use old::{Activation, Direction, Op, Tile};

struct Queue;

unsafe impl Stream for Queue {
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

struct Host<T>(Vec<T>);

unsafe impl<T: Element> Buffer for Host<T> {
    type Element = T;
    type Stream = Queue;
    type Guard<'a>
        = ()
    where
        T: 'a;

    fn len(&self) -> usize {
        self.0.len()
    }

    fn acquire(&self, _: &Queue) -> Result<(u64, ()), Error> {
        Ok((self.0.as_ptr() as u64, ()))
    }
}

unsafe impl<T: Element> BufferMut for Host<T> {
    fn acquire_mut(&mut self, _: &Queue) -> Result<(u64, ()), Error> {
        Ok((self.0.as_mut_ptr() as u64, ()))
    }
}

fn main() -> Result<(), Error> {
    let (x, mut out) = (Host(vec![1f32, 2.0, 3.0, 4.0]), Host(vec![0f32; 4]));
    let mut scratch = Host(vec![0u8; 1 << 16]);
    old::prepare(&Queue)?;

    old::binary(&Queue, Op::Mul, &mut out, &x, 2f32, None)?;
    old::affine(&Queue, &mut out, InPlace, &x)?;
    assert_eq!(out.0, [5.0, 10.0, 15.0, 20.0]);
    let refused = old::binary(&Queue, Op::Sub, &mut out, &x, &x, None).unwrap_err();
    assert_eq!(refused.status(), Status::NotBuilt);

    old::scan(&Queue, Op::Sum, &mut out, &x, Scan::along(-1).exclusive().workspace(&mut scratch))?;
    assert_eq!(out.0, [0.0, 1.0, 3.0, 6.0]);

    let (mask, mut count) = (Host(vec![false, true, false, true]), Host(vec![0i64]));
    old::compact(&Queue, &x).workspace(&mut scratch).select(&mut out, Absent, &mut count, &mask)?;
    assert_eq!((&out.0[..2], count.0[0]), (&[2.0, 4.0][..], 2));

    let (a, b) = (View::new(&x, &[2, 2])?, View::new(&x, &[2, 2])?);
    let (product, terms) = (ViewMut::new(&mut out, &[2, 2])?, Gemm::new().alpha(0.5).workspace(&mut scratch));
    old::matmul(&Queue, Op::Mul, Activation::None, product, a, b, terms)?;
    assert_eq!(out.0, [3.5, 5.0, 7.5, 11.0]);

    let (signal, filter) = (View::new(&x, &[1, 4, 1])?, View::strided(&x, &[1, 3, 1], &[3, 1, 1], 0)?);
    let (filtered, terms) = (ViewMut::new(&mut out, &[1, 4, 1])?, Gemm::new().workspace(&mut scratch));
    let geometry = Conv::new().padding(&[1]);
    old::conv(&Queue, Op::Mul, Activation::None, Direction::Forward, filtered, signal, filter, geometry, terms)?;
    assert_eq!(out.0, [8.0, 14.0, 20.0, 11.0]);

    let mut noted = Host(vec![0i64; 2]);
    old::from_csv(&Queue, Tile::M64N32, &mut noted)?;
    assert_eq!(noted.0, [64, 32]);
    old::from_json(&Queue, 3, &mut noted)?;
    assert_eq!(noted.0, [3, 0]);
    old::tuned(&Queue, &mut noted, 20)?;
    assert_eq!(noted.0, [256, 20]);
    Ok(())
}
