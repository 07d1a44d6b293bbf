//! Calls a built shared library through its C ABI.

use std::ffi::{CStr, c_char, c_void};
use std::path::Path;
use std::{fmt, iter, ptr};

use anyhow::{Context, Result, ensure};
use kernsmith_plan::names;
use kernsmith_spec::dtype::Dtype;

use crate::Number;

const DEVICE_CPU: i32 = 1;
const DEVICE_CUDA: i32 = 2;

/// This is the type of `NAME_ks_packed_KERNEL`.
type PackedFunction = unsafe extern "C" fn(&mut Packed) -> i32;

/// This struct has the layout of `ks::Packed` in templates/kernels/packed.h.
#[repr(C)]
struct Packed {
    action: Action,
    wanted: i32,
    values: *const *const c_void,
    workspace: u64,
    workspace_bytes: usize,
    stream: usize,
    /// Only the other actions, and users' templates, read the remaining fields.
    rest: [usize; 5],
}

#[repr(i32)]
enum Action {
    Launch,
    SizeWorkspace,
}

/// This struct has the layout of `ks_tensor`.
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
    /// The argument is an `int32_t` instead of a tensor.
    Integer(i32),
    /// The argument points to a struct of these `int32_t`s.
    Struct(Vec<i32>),
    Null,
}

/// These bytes have room for a host scalar of any dtype.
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

/// A refusal is a status other than `KS_OK`, with the library's message.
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

/// A library stays loaded until the process ends, because its CUDA runtime has exit handlers and
/// thread-local state.
#[derive(Clone, Copy)]
pub struct Library {
    name: &'static str,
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
        Ok(Library { name: name.to_owned().leak(), handle, last_error })
    }

    /// Finds a family's kernel. `params` are the codes that every call starts with, and `arguments`
    /// is the number of arguments after them.
    pub fn entry_point(
        &self,
        kernel: &str,
        params: &[i32],
        arguments: usize,
    ) -> Result<EntryPoint> {
        // SAFETY: every function of that name has this type.
        let function = unsafe { self.function(&names::packed_symbol(self.name, kernel)) }?;
        Ok(EntryPoint { library: *self, function, params: params.to_vec(), arguments })
    }

    /// # Safety
    /// `F` is the function's type.
    pub unsafe fn function<F: Copy>(&self, symbol: &str) -> Result<F> {
        let function = unsafe { self.handle.get::<F>(symbol.as_bytes()) };
        Ok(*function.with_context(|| format!("the library has no {symbol}"))?)
    }

    /// # Safety
    /// The function takes one `int32_t`, and gives a status.
    pub unsafe fn set(&self, symbol: &str, value: i32) -> Result<()> {
        let function = unsafe { self.function::<extern "C" fn(i32) -> i32>(symbol) }?;
        ensure!(function(value) == 0, "{symbol} failed: {}", self.last_error());
        Ok(())
    }

    /// Returns the message of the calling thread's last failed call.
    pub fn last_error(&self) -> String {
        // SAFETY: the ABI promises a string that lasts until this thread's next call.
        unsafe { CStr::from_ptr((self.last_error)()) }.to_string_lossy().into_owned()
    }
}

pub struct EntryPoint {
    library: Library,
    function: PackedFunction,
    params: Vec<i32>,
    arguments: usize,
}

impl EntryPoint {
    /// Calls with no workspace, on the default stream. Missing arguments are null or zero.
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
        mut bytes: usize,
        stream: usize,
    ) -> Result<(), Refusal> {
        unsafe { self.invoke(tensors, &mut bytes, Some((workspace, stream))) }
    }

    pub fn workspace_bytes(&self, tensors: &[Tensor]) -> Result<usize, Refusal> {
        let mut bytes = 0_usize;
        // SAFETY: a call that does not launch reads no tensor's data.
        unsafe { self.invoke(tensors, &mut bytes, None) }?;
        Ok(bytes)
    }

    /// `launch` has the workspace and the stream. Without it, the call only sets `workspace_bytes`.
    unsafe fn invoke(
        &self,
        tensors: &[Tensor],
        workspace_bytes: &mut usize,
        launch: Option<(u64, usize)>,
    ) -> Result<(), Refusal> {
        let given: Vec<&Tensor> =
            tensors.iter().chain(iter::repeat(&Tensor::Null)).take(self.arguments).collect();
        let mut scalars = vec![ScalarBytes([0; 16]); given.len()];
        let raw: Vec<_> =
            given.iter().zip(&mut scalars).map(|(tensor, room)| tensor.raw(room)).collect();
        let pointer = |(tensor, raw): (&&Tensor, &Option<RawTensor>)| match tensor {
            Tensor::Struct(fields) => fields.as_ptr().cast(),
            _ => raw.as_ref().map_or(ptr::null(), |raw| ptr::from_ref(raw).cast()),
        };
        let pointers: Vec<*const c_void> = given.iter().zip(&raw).map(pointer).collect();
        let arguments = given.iter().zip(&pointers).map(|(tensor, pointer)| match tensor {
            Tensor::Integer(value) => ptr::from_ref(value).cast(),
            _ => ptr::from_ref(pointer).cast(),
        });
        let params = self.params.iter().map(|code| ptr::from_ref(code).cast());
        let values: Vec<*const c_void> = params.chain(arguments).collect();
        let (workspace, stream) = launch.unwrap_or_default();
        let mut packed = Packed {
            action: if launch.is_some() { Action::Launch } else { Action::SizeWorkspace },
            wanted: 0,
            values: values.as_ptr(),
            workspace,
            workspace_bytes: *workspace_bytes,
            stream,
            rest: [0; 5],
        };
        let status = unsafe { (self.function)(&mut packed) };
        *workspace_bytes = packed.workspace_bytes;
        match status {
            0 => Ok(()),
            status => Err(Refusal { status, message: self.library.last_error() }),
        }
    }
}
