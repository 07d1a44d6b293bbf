//! Calls that end before a launch, and so need neither a GPU nor real memory.

use std::ffi::c_void;
use std::marker::PhantomData;

use half::{bf16, f16};
use kernsmith_kernels::{
    Buffer, BufferMut, Element, Error, InPlace, Op, Status, Stream, View, ViewMut, elementwise,
};
use num_complex::Complex;

struct Nowhere;

// SAFETY: no call in this file reaches a launch.
unsafe impl Stream for Nowhere {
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

struct Mock<T>(usize, PhantomData<T>);

fn mock<T>(len: usize) -> Mock<T> {
    Mock(len, PhantomData)
}

// SAFETY: as for the stream.
unsafe impl<T: Element> Buffer for Mock<T> {
    type Element = T;
    type Stream = Nowhere;
    type Guard<'a>
        = ()
    where
        T: 'a;

    fn len(&self) -> usize {
        self.0
    }

    fn acquire(&self, _: &Nowhere) -> Result<(u64, ()), Error> {
        Ok((0x1000, ()))
    }
}

// SAFETY: as for the stream.
unsafe impl<T: Element> BufferMut for Mock<T> {
    fn acquire_mut(&mut self, _: &Nowhere) -> Result<(u64, ()), Error> {
        Ok((0x2000, ()))
    }
}

#[track_caller]
fn assert_refused(result: Result<(), Error>, status: Status, cause: &str) {
    let error = result.unwrap_err();
    assert_eq!(error.status(), status, "{error}");
    assert!(error.to_string().contains(cause), "no `{cause}` in: {error}");
}

#[test]
fn the_library_knows_each_element_by_its_own_name() {
    macro_rules! check {
        ($type:ty as $name:expr) => {
            let a = mock::<$type>(4);
            let result = elementwise(&Nowhere, Op::Eq, &mut mock::<u8>(4), &a, 0, None);
            assert_refused(result, Status::InvalidDtype, &format!(" on {} gives bool", $name));
        };
        ($($type:ty),*) => { $(check!($type as stringify!($type));)* };
    }
    check!(bool, u8, i8, u16, i16, u32, i32, u64, i64, f16, bf16, f32, f64);
    check!(Complex<f32> as "cf32");
    check!(Complex<f64> as "cf64");
}

#[test]
fn an_operation_without_a_meaning_is_not_built() {
    let result = elementwise(&Nowhere, Op::Shl, &mut mock::<f32>(4), InPlace, 1, None);
    assert_refused(result, Status::NotBuilt, "op=shl dtype=f32");
}

#[test]
fn dtypes_are_not_promoted() {
    let result =
        elementwise(&Nowhere, Op::Add, &mut mock::<f32>(4), InPlace, &mock::<f64>(4), None);
    assert_refused(result, Status::InvalidDtype, "`b` is f64");
}

#[test]
fn an_input_must_broadcast_to_the_output() {
    let a = mock::<f32>(6);
    let a = View::new(&a, &[2, 3]).unwrap();
    let result = elementwise(&Nowhere, Op::Add, &mut mock::<f32>(6), a, 1, None);
    assert_refused(result, Status::InvalidShape, "[2, 3]");
}

#[test]
fn an_output_must_not_overlap_itself() {
    let mut out = mock::<f32>(1);
    let out = ViewMut::strided(&mut out, &[4], &[0], 0).unwrap();
    let result = elementwise(&Nowhere, Op::Add, out, InPlace, 1, None);
    assert_refused(result, Status::InvalidArgument, "`out`");
}

#[test]
fn scalars_keep_their_value_and_must_fit() {
    let out = &mut mock::<i64>(4);
    let result = elementwise(&Nowhere, Op::Add, &mut *out, InPlace, u64::MAX, None);
    assert_refused(result, Status::InvalidArgument, "18446744073709551615");
    let result = elementwise(&Nowhere, Op::Add, &mut *out, InPlace, Complex::new(0.0, 1.0), None);
    assert_refused(result, Status::InvalidArgument, "complex");
    let result = elementwise(&Nowhere, Op::Add, out, InPlace, 1, Some(f16::from_f32(0.5).into()));
    assert_refused(result, Status::InvalidArgument, "`alpha` is 0.5");
}

#[test]
fn no_elements_is_a_success() {
    assert_eq!(elementwise(&Nowhere, Op::Add, &mut mock::<f32>(0), InPlace, 1, None), Ok(()));
}
