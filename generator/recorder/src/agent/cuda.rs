//! Declares the few parts of CUPTI and of the driver that the agent uses. Their layouts and numbers
//! are the same in CUDA 11, 12 and 13, so the agent works with whichever it finds.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::ptr;

pub type Handle = *mut c_void;
pub type Callback = unsafe extern "C" fn(Handle, u32, u32, *const c_void);

pub const DRIVER_DOMAIN: u32 = 1;
pub const RESOURCE_DOMAIN: u32 = 3;
pub const CONTEXT_CREATED: u32 = 1;
pub const MODULE_LOADED: u32 = 6;
pub const AFTER_THE_CALL: u32 = 1;

/// These are the first fields of `CUpti_CallbackData`.
#[repr(C)]
pub struct DriverCall {
    pub site: u32,
    function: *const c_char,
    /// Each argument of the functions that the agent looks into takes one word of this struct.
    pub arguments: *const Handle,
    pub status: *const c_int,
    pub kernel: *const c_char,
}

/// This is `CUpti_ResourceData`, as it is for a module or a context.
#[repr(C)]
pub struct Resource {
    pub context: Handle,
    stream: Handle,
    pub module: *const LoadedModule,
}

/// This is `CUpti_ModuleResourceData`.
#[repr(C)]
pub struct LoadedModule {
    id: u32,
    pub bytes: usize,
    pub cubin: *const u8,
}

unsafe extern "C" {
    fn dlopen(path: *const c_char, flags: c_int) -> Handle;
    fn dlsym(library: Handle, name: *const c_char) -> Handle;
    fn dlerror() -> *const c_char;
}

/// # Safety
/// `text` must be null, or end in a zero.
pub unsafe fn string(text: *const c_char) -> Option<String> {
    (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) }.to_string_lossy().into_owned())
}

fn open(path: &[u8]) -> Result<Handle, String> {
    const RTLD_NOW: c_int = 2;
    let path = CString::new(path).map_err(|cause| cause.to_string())?;
    // SAFETY: The path ends in a zero, as does the message.
    unsafe {
        let library = dlopen(path.as_ptr(), RTLD_NOW);
        if library.is_null() { Err(string(dlerror()).unwrap_or_default()) } else { Ok(library) }
    }
}

/// # Safety
/// `F` must be the type of a pointer to the function `name`.
unsafe fn function<F>(library: Handle, name: &CStr) -> Result<F, String> {
    let address = unsafe { dlsym(library, name.as_ptr()) };
    let found = (!address.is_null()).then(|| unsafe { std::mem::transmute_copy(&address) });
    found.ok_or_else(|| format!("it has no function {}", name.to_string_lossy()))
}

type NameOf = unsafe extern "C" fn(*mut *const c_char, Handle) -> c_int;

pub struct Driver {
    loading_mode: unsafe extern "C" fn(*mut c_int) -> c_int,
    attribute: unsafe extern "C" fn(*mut c_int, c_int, c_int) -> c_int,
    /// A handle may be a function's or a kernel's. Drivers before 545 can name neither.
    names: Vec<NameOf>,
}

impl Driver {
    pub fn open() -> Result<Driver, String> {
        let library = open(b"libcuda.so.1")?;
        // SAFETY: The types are those of cuda.h.
        unsafe {
            let names = [c"cuFuncGetName", c"cuKernelGetName"].into_iter();
            Ok(Driver {
                loading_mode: function(library, c"cuModuleGetLoadingMode")
                    .map_err(|_| "the driver is too old to load modules lazily")?,
                attribute: function(library, c"cuDeviceGetAttribute")?,
                names: names.flat_map(|name| function(library, name)).collect(),
            })
        }
    }

    pub fn loads_eagerly(&self) -> bool {
        const EAGER: c_int = 1;
        let mut mode = 0;
        // SAFETY: The function only writes `mode`.
        unsafe { (self.loading_mode)(&mut mode) == 0 && mode == EAGER }
    }

    /// Returns a device's compute capability, such as 90.
    pub fn compute_capability(&self, device: u32) -> Option<c_int> {
        const MAJOR: c_int = 75;
        const MINOR: c_int = 76;
        let attribute = |which| {
            let mut value = 0;
            // SAFETY: The function only writes `value`.
            (unsafe { (self.attribute)(&mut value, which, device as c_int) } == 0).then_some(value)
        };
        Some(attribute(MAJOR)? * 10 + attribute(MINOR)?)
    }

    /// # Safety
    /// The driver must have accepted `kernel` as a function or a kernel.
    pub unsafe fn name_of(&self, kernel: Handle) -> Option<String> {
        let mut name = ptr::null();
        self.names.iter().find(|name_of| unsafe { name_of(&mut name, kernel) } == 0)?;
        unsafe { string(name) }
    }
}

pub struct Cupti {
    /// This is a handle, kept as a number so that threads may share it.
    subscriber: usize,
    enable: unsafe extern "C" fn(u32, usize, u32, u32) -> c_int,
    state: unsafe extern "C" fn(*mut u32, usize, u32, u32) -> c_int,
    device: unsafe extern "C" fn(Handle, *mut u32) -> c_int,
}

impl Cupti {
    pub fn subscribe(path: &[u8], callback: Callback) -> Result<Cupti, String> {
        type Subscribe = unsafe extern "C" fn(*mut usize, Callback, Handle) -> c_int;
        type Describe = unsafe extern "C" fn(c_int, *mut *const c_char) -> c_int;
        let library = open(path)?;
        // SAFETY: The types are those of cupti.h.
        unsafe {
            let mut cupti = Cupti {
                subscriber: 0,
                enable: function(library, c"cuptiEnableCallback")?,
                state: function(library, c"cuptiGetCallbackState")?,
                device: function(library, c"cuptiGetDeviceId")?,
            };
            let subscribe: Subscribe = function(library, c"cuptiSubscribe")?;
            let status = subscribe(&mut cupti.subscriber, callback, ptr::null_mut());
            if status == 0 {
                return Ok(cupti);
            }
            let mut name = ptr::null();
            function::<Describe>(library, c"cuptiGetResultString")?(status, &mut name);
            Err(string(name).unwrap_or_else(|| format!("CUPTI's error {status}")))
        }
    }

    /// Returns whether the callback is now on. An older CUPTI lacks those of newer functions.
    pub fn enable(&self, domain: u32, id: u32) -> bool {
        // SAFETY: CUPTI checks all four numbers.
        unsafe { (self.enable)(1, self.subscriber, domain, id) == 0 }
    }

    pub fn is_enabled(&self, domain: u32, id: u32) -> bool {
        let mut is_on = 0;
        // SAFETY: The function only writes `is_on`.
        unsafe { (self.state)(&mut is_on, self.subscriber, domain, id) == 0 && is_on != 0 }
    }

    /// # Safety
    /// `context` must come from a callback that is still running.
    pub unsafe fn device_of(&self, context: Handle) -> Option<u32> {
        let mut device = 0;
        (unsafe { (self.device)(context, &mut device) } == 0).then_some(device)
    }
}
