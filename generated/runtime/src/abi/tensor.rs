//! Passes the arguments of a family's kernel.

use std::marker::PhantomData;
use std::ptr;

use crate::element::Coded;
use crate::layout::Layout;
use crate::operand::{Read, Write};
use crate::{Buffer, Error, Scalar, Status, Stream};

const DEVICE_CPU: i32 = 1;
const DEVICE_CUDA: i32 = 2;

/// This struct has the layout of `ks_tensor`. It points into the [`Argument`] that made it.
#[repr(C)]
pub struct Tensor<'a> {
    data: *const u8,
    device_type: i32,
    device_id: i32,
    ndim: i32,
    dtype: u16,
    lanes: u16,
    shape: *const i64,
    strides: *const i64,
    byte_offset: u64,
    argument: PhantomData<&'a ()>,
}

/// An argument pairs an operand with the guard that keeps its buffer acquired.
pub struct Argument<G> {
    value: Value,
    _guard: Option<G>,
}

#[derive(Clone, Copy)]
enum Value {
    Absent,
    Host(Scalar),
    Device { address: u64, device: i32, dtype: u16, layout: Layout },
}

impl Argument<()> {
    pub(crate) fn scalar(scalar: Option<Scalar>) -> Self {
        Argument { value: scalar.map_or(Value::Absent, Value::Host), _guard: None }
    }

    pub(crate) fn buffer<'a, B: Buffer + 'a>(
        stream: &B::Stream,
        layout: Layout,
        (start, guard): (u64, B::Guard<'a>),
    ) -> Argument<B::Guard<'a>> {
        let address = start + (layout.offset * size_of::<B::Element>()) as u64;
        let (device, dtype) = (stream.device(), B::Element::DTYPE);
        Argument { value: Value::Device { address, device, dtype, layout }, _guard: Some(guard) }
    }
}

impl<G> Argument<G> {
    pub(crate) fn absent() -> Self {
        Argument { value: Value::Absent, _guard: None }
    }

    /// Relabels a buffer of bytes as the packed dtype that it holds. The layout already counts
    /// packed elements.
    pub(crate) fn with_dtype(mut self, packed: u16) -> Self {
        if let Value::Device { dtype, .. } = &mut self.value {
            *dtype = packed;
        }
        self
    }

    /// Returns `input`, or this output in its place if the input is `InPlace`.
    fn unless<H>(&self, input: Option<Argument<H>>) -> Argument<H> {
        input.unwrap_or(Argument { value: self.value, _guard: None })
    }

    pub fn tensor(&self) -> Option<Tensor<'_>> {
        let scalar = |data, dtype| Tensor {
            data,
            device_type: DEVICE_CPU,
            device_id: 0,
            ndim: 0,
            dtype,
            lanes: 1,
            shape: ptr::null(),
            strides: ptr::null(),
            byte_offset: 0,
            argument: PhantomData,
        };
        match &self.value {
            Value::Absent => None,
            Value::Host(value) => Some(scalar(value.bytes.as_ptr(), value.dtype)),
            Value::Device { address, device, dtype, layout } => Some(Tensor {
                device_type: DEVICE_CUDA,
                device_id: *device,
                ndim: layout.rank as i32,
                shape: layout.shape.as_ptr(),
                strides: layout.strides.as_ptr(),
                ..scalar(*address as *const u8, *dtype)
            }),
        }
    }
}

pub fn output<'a, S: Stream, O: Write<S>>(
    stream: &'a S,
    output: &'a mut O,
) -> Result<Argument<impl Sized>, Error> {
    output.write(stream)
}

pub fn input<'a, S: Stream, I: Read<S>, G>(
    stream: &'a S,
    input: &'a I,
    output: &'a Argument<G>,
) -> Result<Argument<impl Sized>, Error> {
    Ok(output.unless(input.read(stream)?))
}

pub fn optional_scalar(scalar: Option<Scalar>) -> Argument<()> {
    Argument::scalar(scalar)
}

/// This is the `ks_axes` of the C header.
#[repr(C)]
pub struct Axes {
    count: i32,
    axes: [i32; 8],
}

pub fn axes(listed: Option<&[i32]>) -> Result<Option<Axes>, Error> {
    let Some(listed) = listed else { return Ok(None) };
    let mut axes = [0; 8];
    let room = axes.get_mut(..listed.len()).ok_or_else(|| {
        Error::new(
            Status::InvalidArgument,
            format!("`axes` lists {} axes; the limit is 8", listed.len()),
        )
    })?;
    room.copy_from_slice(listed);
    Ok(Some(Axes { count: listed.len() as i32, axes }))
}

/// This is the `ks_output` of the C header.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Shape {
    dtype: i32,
    ndim: i32,
    shape: [i64; 8],
    formulas: [usize; 8],
}

impl Shape {
    /// Returns the extents, with `found` in place of one that depends on the data.
    pub(crate) fn extents(&self, found: usize) -> Vec<usize> {
        let extents = self.shape[..self.ndim as usize].iter();
        extents.map(|&extent| extent.try_into().unwrap_or(found)).collect()
    }
}
