//! Provides the operations of a compact kernel.

use std::ffi::{c_char, c_void};
use std::ptr;

use crate::abi::{self, Argument, Shape, Step, Tensor};
use crate::operand::Read;
use crate::{
    Absent, Allocated, Allocator, Error, OptionalOutput, Output, Scalar, Source, Status, Stream,
    ViewMut, Workspace,
};

type Arg<'a, 'b> = Option<&'a Tensor<'b>>;
type Size = unsafe extern "C" fn(i32, Arg, Arg, Arg, Arg, Arg, Arg, &mut usize) -> i32;
type Launch =
    unsafe extern "C" fn(i32, Arg, Arg, Arg, Arg, Arg, Arg, *mut c_void, usize, *mut c_void) -> i32;

type Outputs =
    unsafe extern "C" fn(i32, Arg, Arg, Arg, Arg, Arg, Arg, i32, *mut Shape, *mut u8, usize) -> i32;

#[derive(Clone, Copy)]
enum Op {
    Argwhere,
    Select,
    Count,
    Valid,
}

struct Kernel {
    codes: [i32; 4],
    launch: Launch,
    size: Size,
    outputs: Outputs,
    last_error: unsafe extern "C" fn() -> *const c_char,
}

/// The generated function of a compact kernel returns this value, which holds the input `x`.
///
/// The first extent of an output, after any batch, is its capacity. `count` gets the true number of
/// kept items, which may be more. The methods that end in `_sized` allocate their results instead:
/// they count first, and wait for the stream.
#[must_use = "nothing runs until one of its methods is called"]
pub struct Compact<'s, S, X, W = Allocated> {
    stream: &'s S,
    x: X,
    workspace: W,
    kernel: Kernel,
}

/// A `_sized` method returns this result, which holds exactly what was kept.
#[derive(Debug)]
#[non_exhaustive]
pub struct Kept<B> {
    /// The buffer has a row for each item, in row-major order.
    pub values: B,
    /// This many items were kept.
    pub count: usize,
}

/// Holds the rows that each batch kept, with room for as many as the fullest batch.
#[derive(Debug)]
#[non_exhaustive]
pub struct KeptRows<B, I> {
    /// The shape is `[batch, capacity, columns]`, with zeros past a batch's count.
    pub rows: B,
    /// The shape is `[batch, capacity]`, with -1 past a batch's count.
    pub indices: I,
    /// Each batch kept this many rows.
    pub counts: Vec<usize>,
    /// The capacity is the largest of the counts.
    pub capacity: usize,
}

impl<'s, S: Stream, X: Source<S>, W> Compact<'s, S, X, W> {
    /// Uses this [`Workspace`], and so allocates none.
    pub fn workspace<V>(self, workspace: V) -> Compact<'s, S, X, V> {
        Compact { stream: self.stream, x: self.x, workspace, kernel: self.kernel }
    }
}

impl<S: Stream, X: Source<S>, W: Workspace<S>> Compact<'_, S, X, W> {
    /// Counts the nonzero elements.
    pub fn count(mut self, count: impl Output<S, Element = i64>) -> Result<(), Error> {
        self.call(Op::Count, Absent, Absent, count, &Absent, None)
    }

    /// Writes the coordinates of the nonzero elements. `out` is `[capacity, dimensions of x]`.
    pub fn argwhere(
        mut self,
        out: impl OptionalOutput<S>,
        count: impl Output<S, Element = i64>,
    ) -> Result<(), Error> {
        self.call(Op::Argwhere, out, Absent, count, &Absent, None)
    }

    /// Writes the elements at which `mask` is true, and their row-major positions. Both are
    /// `[capacity]`.
    pub fn select(
        mut self,
        out: impl OptionalOutput<S>,
        indices: impl OptionalOutput<S>,
        count: impl Output<S, Element = i64>,
        mask: impl Source<S, Element = bool>,
    ) -> Result<(), Error> {
        self.call(Op::Select, out, indices, count, &mask, None)
    }

    /// Writes the rows of `x`, `[batch, rows, columns]`, whose score is above `threshold`. `out` is
    /// `[batch, capacity, columns]`, `indices` `[batch, capacity]` and `count` `[batch]`.
    pub fn valid(
        mut self,
        out: impl OptionalOutput<S>,
        indices: impl OptionalOutput<S>,
        count: impl Output<S, Element = i64>,
        scores: impl Source<S, Element = X::Element>,
        threshold: impl Into<Scalar>,
    ) -> Result<(), Error> {
        self.call(Op::Valid, out, indices, count, &scores, Some(threshold.into()))
    }

    fn call(
        &mut self,
        op: Op,
        mut out: impl OptionalOutput<S>,
        mut indices: impl OptionalOutput<S>,
        mut count: impl Output<S>,
        by: &impl Read<S>,
        threshold: Option<Scalar>,
    ) -> Result<(), Error> {
        let (stream, Kernel { codes, size, launch, last_error, .. }) = (self.stream, &self.kernel);
        stream.bind()?;
        let (out, indices, count) =
            (out.write(stream)?, indices.write(stream)?, count.write(stream)?);
        let (x, by, threshold) =
            (self.x.read(stream)?, by.read(stream)?, Argument::scalar(threshold));
        let (x, by) =
            (x.as_ref().and_then(Argument::tensor), by.as_ref().and_then(Argument::tensor));
        let tensors = [out.tensor(), indices.tensor(), count.tensor(), x, by, threshold.tensor()];
        let ([a, b, c, d, e, f], op) = (tensors.each_ref().map(Option::as_ref), codes[op as usize]);
        // SAFETY: each tensor, and the workspace, lies within a buffer that stays acquired, and the
        // library checks dtypes and shapes before it launches.
        self.workspace.run(stream, &|step| unsafe {
            let status = match step {
                Step::Size(bytes) => size(op, a, b, c, d, e, f, bytes),
                Step::Launch(data, bytes, stream) => {
                    launch(op, a, b, c, d, e, f, data, bytes, stream)
                }
            };
            abi::check(status, *last_error)
        })
    }
}

/// A `_sized` method returns elements of the input in a buffer of this type.
type Values<S, X> = <S as Allocator>::Owned<<X as Source<S>>::Element>;
type Rows<S, X> = KeptRows<Values<S, X>, <S as Allocator>::Owned<i64>>;

impl<S: Allocator, X: Source<S>> Compact<'_, S, X> {
    /// Runs [`count`](Self::count), and returns the number to the host.
    pub fn count_sized(mut self) -> Result<usize, Error> {
        Ok(self.count_first(Op::Count, &Absent, None)?.counts[0])
    }

    /// Runs [`argwhere`](Self::argwhere) into a new buffer of the exact size.
    pub fn argwhere_sized(mut self) -> Result<Kept<S::Owned<i64>>, Error> {
        let mut found = self.count_first(Op::Argwhere, &Absent, None)?;
        let mut values = self.stream.allocate(elements(&found.out)?)?;
        self.argwhere(ViewMut::new(&mut values, &found.out)?, &mut found.counter)?;
        Ok(Kept { values, count: found.capacity })
    }

    /// Runs [`select`](Self::select) into new buffers of the exact size.
    pub fn select_sized(
        mut self,
        mask: impl Source<S, Element = bool>,
    ) -> Result<Kept<Values<S, X>>, Error> {
        let mut found = self.count_first(Op::Select, &mask, None)?;
        let mut values = self.stream.allocate(elements(&found.out)?)?;
        self.select(&mut values, Absent, &mut found.counter, mask)?;
        Ok(Kept { values, count: found.capacity })
    }

    /// Runs [`valid`](Self::valid) into new buffers that fit the fullest batch.
    pub fn valid_sized(
        mut self,
        scores: impl Source<S, Element = X::Element>,
        threshold: impl Into<Scalar>,
    ) -> Result<Rows<S, X>, Error> {
        let threshold = threshold.into();
        let mut found = self.count_first(Op::Valid, &scores, Some(threshold))?;
        let mut rows = self.stream.allocate(elements(&found.out)?)?;
        let mut indices = self.stream.allocate(elements(&found.indices)?)?;
        let (out, places) =
            (ViewMut::new(&mut rows, &found.out)?, ViewMut::new(&mut indices, &found.indices)?);
        self.valid(out, places, &mut found.counter, scores, threshold)?;
        Ok(KeptRows { rows, indices, counts: found.counts, capacity: found.capacity })
    }

    fn count_first(
        &mut self,
        op: Op,
        by: &impl Read<S>,
        threshold: Option<Scalar>,
    ) -> Result<Counted<S::Owned<i64>>, Error> {
        let [out, indices, count] = self.shapes(op, by, threshold)?;
        let mut counter = self.stream.allocate(elements(&count.extents(0))?)?;
        self.call(op, Absent, Absent, &mut counter, by, threshold)?;
        let counts: Vec<_> =
            self.stream.download(&counter)?.iter().map(|&it| it as usize).collect();
        let capacity = counts.iter().copied().max().unwrap_or(0);
        let (out, indices) = (out.extents(capacity), indices.extents(capacity));
        Ok(Counted { counter, counts, capacity, out, indices })
    }

    /// Asks the library for the shapes of `out`, `indices` and `count`.
    fn shapes(
        &self,
        op: Op,
        by: &impl Read<S>,
        threshold: Option<Scalar>,
    ) -> Result<[Shape; 3], Error> {
        let Kernel { codes, outputs, last_error, .. } = &self.kernel;
        self.stream.bind()?;
        let (x, by) = (self.x.read(self.stream)?, by.read(self.stream)?);
        let threshold = Argument::scalar(threshold);
        let tensors = [
            x.as_ref().and_then(Argument::tensor),
            by.as_ref().and_then(Argument::tensor),
            threshold.tensor(),
        ];
        let [x, by, threshold] = tensors.each_ref().map(Option::as_ref);
        let (op, mut shapes) = (codes[op as usize], [Shape::default(); 3]);
        // SAFETY: the library reads only the tensors' descriptions, and writes three shapes.
        unsafe {
            let (into, no_text) = (shapes.as_mut_ptr(), ptr::null_mut());
            let status = outputs(op, None, None, None, x, by, threshold, 0, into, no_text, 0);
            abi::check(status, *last_error).map(|()| shapes)
        }
    }
}

/// Holds the result of the counting pass, from which the outputs are sized.
struct Counted<B> {
    counter: B,
    counts: Vec<usize>,
    capacity: usize,
    /// These are the shapes of outputs that have room for `capacity` items.
    out: Vec<usize>,
    indices: Vec<usize>,
}

fn elements(shape: &[usize]) -> Result<usize, Error> {
    let product = shape.iter().try_fold(1_usize, |product, &extent| product.checked_mul(extent));
    product.ok_or_else(|| {
        Error::new(Status::InvalidShape, format!("a result of {shape:?} is too large"))
    })
}

/// # Safety
///
/// The functions must be those of one compact kernel, and `codes` those of argwhere, select, count
/// and valid.
pub unsafe fn compact<S, X>(
    stream: &S,
    x: X,
    codes: [i32; 4],
    launch: Launch,
    size: Size,
    outputs: Outputs,
    last_error: unsafe extern "C" fn() -> *const c_char,
) -> Compact<'_, S, X> {
    let kernel = Kernel { codes, launch, size, outputs, last_error };
    Compact { stream, x, workspace: Allocated, kernel }
}
