//! Calls a built shared library through its C ABI.

use std::ffi::{CStr, c_char};
use std::path::Path;
use std::{fmt, ptr};

use anyhow::{Context, Result, ensure};
use kernsmith_spec::dtype::Dtype;

use crate::Number;

const DEVICE_CPU: i32 = 1;
const DEVICE_CUDA: i32 = 2;

/// Entry points differ in arity, but take only integers and pointers. The 64-bit C ABIs of Linux
/// give each a word of its own and leave the stack to the caller, so surplus words do no harm.
const WORDS: usize = 16;
#[rustfmt::skip]
type Function = unsafe extern "C" fn(
    usize, usize, usize, usize, usize, usize, usize, usize,
    usize, usize, usize, usize, usize, usize, usize, usize,
) -> i32;

/// `ks_tensor`
#[derive(Clone, Copy)]
#[repr(C)]
pub struct RawTensor {
    pub data: u64,
    pub device_type: i32,
    pub device_id: i32,
    pub ndim: i32,
    pub dtype: u16,
    pub lanes: u16,
    pub shape: *const i64,
    pub strides: *const i64,
    pub byte_offset: u64,
}

#[derive(Clone, Debug)]
pub enum Tensor {
    View {
        address: u64,
        device: i32,
        dtype: Dtype,
        shape: Vec<i64>,
        strides: Option<Vec<i64>>,
    },
    Scalar(Number, Dtype),
    /// An `int32_t` among the tensors.
    Integer(i32),
    /// A pointer to a struct of these `int32_t`s.
    Struct(Vec<i32>),
    Null,
}

/// Room for a host scalar of any dtype.
#[derive(Clone, Copy)]
#[repr(align(16))]
struct ScalarBytes([u8; 16]);

impl Tensor {
    fn raw(&self, scalar: &mut ScalarBytes) -> Option<RawTensor> {
        let host = |dtype: Dtype| RawTensor {
            data: 0,
            device_type: DEVICE_CPU,
            device_id: 0,
            ndim: 0,
            dtype: dtype.code() as u16,
            lanes: 1,
            shape: ptr::null(),
            strides: ptr::null(),
            byte_offset: 0,
        };
        match self {
            Tensor::View { address, device, dtype, shape, strides } => Some(RawTensor {
                data: *address,
                device_type: DEVICE_CUDA,
                device_id: *device,
                ndim: shape.len() as i32,
                shape: shape.as_ptr(),
                strides: strides.as_ref().map_or(ptr::null(), |strides| strides.as_ptr()),
                ..host(*dtype)
            }),
            Tensor::Scalar(number, dtype) => {
                number.store(*dtype, &mut scalar.0);
                Some(RawTensor { data: scalar.0.as_ptr() as u64, ..host(*dtype) })
            }
            Tensor::Integer(_) | Tensor::Struct(_) | Tensor::Null => None,
        }
    }
}

/// A status other than `KS_OK`, with the library's message.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Refusal {
    pub status: i32,
    pub message: String,
}

impl fmt::Display for Refusal {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "the call returned status {}: {}", self.status, self.message)
    }
}

impl std::error::Error for Refusal {}

/// Stays loaded until the process ends: its CUDA runtime has exit handlers and thread-local state.
#[derive(Clone, Copy)]
pub struct Library {
    handle: &'static libloading::Library,
    last_error: unsafe extern "C" fn() -> *const c_char,
}

impl Library {
    /// # Safety
    /// `path` is a library that Kernsmith generated from a spec called `name`.
    pub unsafe fn open(path: &Path, name: &str) -> Result<Library> {
        let handle = unsafe { libloading::Library::new(std::path::absolute(path)?) }
            .with_context(|| format!("cannot load {}", path.display()))?;
        let handle = Box::leak(Box::new(handle));
        let last_error = *unsafe { handle.get(format!("{name}_last_error").as_bytes()) }
            .with_context(|| format!("{} has no {name}_last_error", path.display()))?;
        Ok(Library { handle, last_error })
    }

    /// `params` are the codes that every call starts with, before its `tensors` arguments.
    pub fn entry_point(&self, symbol: &str, params: &[i32], tensors: usize) -> Result<EntryPoint> {
        ensure!(params.len() + tensors + 3 <= WORDS, "{symbol} has too many parameters to call");
        // SAFETY: see `WORDS`.
        let find = |name: &str| unsafe { self.function::<Function>(name) };
        let (function, size) = (find(symbol)?, find(&format!("{symbol}_workspace"))?);
        Ok(EntryPoint { library: *self, function, size, params: params.to_vec(), tensors })
    }

    /// # Safety
    /// `F` is the function's type.
    pub unsafe fn function<F: Copy>(&self, symbol: &str) -> Result<F> {
        let function = unsafe { self.handle.get::<F>(symbol.as_bytes()) };
        Ok(*function.with_context(|| format!("the library has no {symbol}"))?)
    }

    /// Calls one of the library's own functions of one integer.
    pub fn set(&self, symbol: &str, value: i32) -> Result<()> {
        // SAFETY: see `WORDS`.
        let function = unsafe { self.function::<extern "C" fn(i32) -> i32>(symbol) }?;
        ensure!(function(value) == 0, "{symbol} failed: {}", self.last_error());
        Ok(())
    }

    /// The calling thread's message.
    pub fn last_error(&self) -> String {
        // SAFETY: the ABI promises a string that lasts until this thread's next call.
        unsafe { CStr::from_ptr((self.last_error)()) }.to_string_lossy().into_owned()
    }
}

pub struct EntryPoint {
    library: Library,
    function: Function,
    size: Function,
    params: Vec<i32>,
    tensors: usize,
}

impl EntryPoint {
    /// Calls with no workspace, on the default stream. Missing tensors are null.
    ///
    /// # Safety
    /// Views that the library accepts describe live memory, with as many strides as extents.
    pub unsafe fn call(&self, tensors: &[Tensor]) -> Result<(), Refusal> {
        unsafe { self.call_with(tensors, 0, 0) }
    }

    /// # Safety
    /// As for `call`; and there are `bytes` of live memory at `workspace`.
    pub unsafe fn call_with(
        &self,
        tensors: &[Tensor],
        workspace: u64,
        bytes: usize,
    ) -> Result<(), Refusal> {
        unsafe { self.call_on(tensors, workspace, bytes, 0) }
    }

    /// # Safety
    /// As for `call_with`; and `stream` is a `cudaStream_t`.
    pub unsafe fn call_on(
        &self,
        tensors: &[Tensor],
        workspace: u64,
        bytes: usize,
        stream: usize,
    ) -> Result<(), Refusal> {
        unsafe { self.invoke(self.function, tensors, [workspace as usize, bytes, stream]) }
    }

    pub fn workspace_bytes(&self, tensors: &[Tensor]) -> Result<usize, Refusal> {
        let mut bytes = 0_usize;
        // SAFETY: this function reads no tensor's data.
        unsafe { self.invoke(self.size, tensors, [ptr::from_mut(&mut bytes) as usize, 0, 0]) }?;
        Ok(bytes)
    }

    unsafe fn invoke(
        &self,
        function: Function,
        tensors: &[Tensor],
        last: [usize; 3],
    ) -> Result<(), Refusal> {
        let mut scalars = [ScalarBytes([0; 16]); WORDS];
        let raw: Vec<_> =
            tensors.iter().zip(&mut scalars).map(|(tensor, room)| tensor.raw(room)).collect();
        let params = self.params.iter().map(|&code| code as usize);
        let arguments = (0..self.tensors).map(|index| match (tensors.get(index), raw.get(index)) {
            (Some(Tensor::Integer(value)), _) => *value as usize,
            (Some(Tensor::Struct(fields)), _) => fields.as_ptr() as usize,
            (_, Some(Some(raw))) => ptr::from_ref(raw) as usize,
            _ => 0,
        });
        let mut words = params.chain(arguments).chain(last);
        let [a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p] =
            [(); WORDS].map(|()| words.next().unwrap_or(0));
        match unsafe { function(a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p) } {
            0 => Ok(()),
            status => Err(Refusal { status, message: self.library.last_error() }),
        }
    }
}
