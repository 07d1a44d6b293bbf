//! Emulated libraries, and host memory as their device.

use std::alloc::{self, Layout};
use std::any::Any;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::Result;
use kernsmith::pipeline;
use kernsmith_families::common::formula::Formula;
use kernsmith_families::elementwise::Elementwise;
use kernsmith_gpu::verify::report::Report;
use kernsmith_gpu::verify::{self, Settings};
use kernsmith_harness::{
    ALIGNMENT, Device, Library, Number, Refusal, RouteCall, Tensor, element_bytes, route_calls,
};
use kernsmith_plan::Plan;
use kernsmith_spec::Options;
use kernsmith_spec::dtype::Dtype;
use test_support::host;

/// Every legal operation and dtype, in the kernel `binary`.
pub static BUILT_IN: LazyLock<Emulated> = LazyLock::new(|| Emulated::build("every-op.yaml"));
pub static FUSED: LazyLock<Emulated> = LazyLock::new(|| Emulated::build("every-function.yaml"));

pub static MIXED: LazyLock<Emulated> = LazyLock::new(|| Emulated::build("mixed.yaml"));

pub static SCANS: LazyLock<Emulated> = LazyLock::new(|| Emulated::build("scans.yaml"));

pub static CONVS: LazyLock<Emulated> = LazyLock::new(|| Emulated::build("convs.yaml"));

pub fn spec_path(name: &str) -> PathBuf {
    test_support::root().join("tests/emulated/specs").join(name)
}

pub fn plan(name: &str, text: &str) -> Plan {
    let options = Options { archs: vec!["sm_90".into()], ..Options::default() };
    pipeline::plan_text(name, text, &options).unwrap_or_else(|errors| panic!("{errors}")).plan
}

pub fn route_call<'a>(plan: &'a Plan, name: &str) -> RouteCall<'a> {
    let found = route_calls(plan, 90).into_iter().find(|route_call| route_call.name == name);
    found.unwrap_or_else(|| panic!("no route is called {name}"))
}

pub fn formula<'a>(route_call: &RouteCall<'a>) -> &'a Formula {
    let Elementwise { formula, .. } =
        (route_call.computation as &dyn Any).downcast_ref().expect(&route_call.name);
    formula
}

/// The plan with only the routes that have these names.
pub fn only(plan: &Plan, names: &[&str]) -> Plan {
    let mut kept =
        route_calls(plan, 90).into_iter().map(|route_call| names.contains(&&*route_call.name));
    let mut trimmed = plan.clone();
    for entry in &mut trimmed.entries {
        entry.routes.retain(|_| kept.next().unwrap());
    }
    assert_eq!(route_calls(&trimmed, 90).len(), names.len());
    trimmed
}

/// The fake runtime's `Fault`.
#[derive(Clone, Copy, Debug)]
pub enum Fault {
    None,
    WrongResult,
    SkippedThread,
    Overrun,
    ChangedInput,
    WrongPastMillion,
}

pub struct Emulated {
    pub plan: Plan,
    pub library: Library,
    symbols: libloading::Library,
}

impl Emulated {
    fn build(spec: &str) -> Emulated {
        Emulated::build_for(spec, "sm_90")
    }

    pub fn build_for(spec: &str, arch: &str) -> Emulated {
        let options = Options { archs: vec![arch.into()], ..Options::default() };
        Emulated::build_with(&spec_path(spec), &options)
    }

    pub fn build_with(spec: &Path, options: &Options) -> Emulated {
        let plan = pipeline::plan_file(spec, options, false).unwrap().plan;
        let dir = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join("emulated").join(&plan.name);
        let path = host::build(&plan, &dir, &test_support::toolchain().include);
        let library = unsafe { Library::open(&path, &plan.name) }.unwrap();
        Emulated { library, symbols: unsafe { libloading::Library::new(path) }.unwrap(), plan }
    }

    /// # Safety
    /// `F` is the function's type.
    pub unsafe fn function<F: Copy>(&self, name: &str) -> F {
        *unsafe { self.symbols.get(name.as_bytes()) }.unwrap()
    }

    /// For the calling thread.
    pub fn set_device(&self, ordinal: i32, sm: u16) {
        unsafe {
            self.function::<extern "C" fn(i32, i32)>("emulated_set_device")(ordinal, sm.into())
        }
    }

    pub fn launches(&self) -> u64 {
        unsafe { self.function::<extern "C" fn() -> u64>("emulated_launches")() }
    }

    pub fn device(&self) -> Host<'_> {
        Host { emulated: self, ordinal: 0, sm: 90, fault: Fault::None }
    }

    /// Calls the route's entry point. The tensors' dtype still chooses the instance.
    pub fn call(&self, name: &str, tensors: &[Tensor]) -> Result<(), Refusal> {
        unsafe { route_call(&self.plan, name).entry_point(&self.library).unwrap().call(tensors) }
    }
}

pub struct Host<'a> {
    pub emulated: &'a Emulated,
    pub ordinal: i32,
    pub sm: u16,
    pub fault: Fault,
}

impl Host<'_> {
    pub fn verify(&self, plan: &Plan) -> Report {
        verify::check(plan, &self.emulated.library, self, Settings::default(), &|| ()).unwrap()
    }
}

impl Device for Host<'_> {
    fn name(&self) -> &str {
        "the host"
    }

    fn ordinal(&self) -> i32 {
        self.ordinal
    }

    fn sm(&self) -> u16 {
        self.sm
    }

    fn bind(&self) -> Result<()> {
        self.emulated.set_device(self.ordinal, self.sm);
        unsafe {
            self.emulated.function::<extern "C" fn(i32)>("emulated_plant_fault")(self.fault as i32);
        }
        Ok(())
    }

    fn allocate(&self, bytes: usize) -> Result<u64> {
        let memory = unsafe { alloc::alloc_zeroed(Layout::from_size_align(bytes, ALIGNMENT)?) };
        anyhow::ensure!(!memory.is_null(), "out of memory");
        Ok(memory as u64)
    }

    unsafe fn free(&self, address: u64, bytes: usize) {
        unsafe { alloc::dealloc(address as _, Layout::from_size_align(bytes, ALIGNMENT).unwrap()) }
    }

    unsafe fn write(&self, address: u64, from: &[u8]) -> Result<()> {
        unsafe { (address as *mut u8).copy_from(from.as_ptr(), from.len()) };
        Ok(())
    }

    unsafe fn read(&self, address: u64, into: &mut [u8]) -> Result<()> {
        unsafe { into.as_mut_ptr().copy_from(address as _, into.len()) };
        Ok(())
    }

    unsafe fn copy(&self, from: u64, to: u64, bytes: usize) -> Result<()> {
        unsafe { (to as *mut u8).copy_from(from as _, bytes) };
        Ok(())
    }

    fn synchronize(&self) -> Result<()> {
        Ok(())
    }
}

/// Zeroed elements between two pages that fault when touched. A page takes memory only once used.
pub struct Array {
    mapping: *mut u8,
    mapped: usize,
    start: usize,
    dtype: Dtype,
    length: usize,
}

/// A multiple of every page size in use.
const PAGE: usize = 1 << 16;

impl Array {
    /// Starts right after the first guard page.
    pub fn zeros(dtype: Dtype, length: usize) -> Array {
        let usable = (length * element_bytes(dtype)).max(1).next_multiple_of(PAGE);
        let mapped = usable + 2 * PAGE;
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
        let mapping = unsafe { libc::mmap(0 as _, mapped, libc::PROT_NONE, flags, -1, 0) };
        assert_ne!(mapping, libc::MAP_FAILED);
        let access = libc::PROT_READ | libc::PROT_WRITE;
        assert_eq!(unsafe { libc::mprotect(mapping.add(PAGE), usable, access) }, 0);
        Array { mapping: mapping.cast(), mapped, start: PAGE, dtype, length }
    }

    /// Ends right before the second guard page.
    pub fn zeros_at_end(dtype: Dtype, length: usize) -> Array {
        let mut array = Array::zeros(dtype, length);
        array.start = array.mapped - PAGE - length * element_bytes(dtype);
        array
    }

    pub fn of(dtype: Dtype, numbers: impl IntoIterator<Item = Number>) -> Array {
        let numbers: Vec<Number> = numbers.into_iter().collect();
        let array = Array::zeros(dtype, numbers.len());
        numbers.into_iter().enumerate().for_each(|(index, number)| array.set(index, number));
        array
    }

    pub fn address(&self, index: usize) -> u64 {
        assert!(index < self.length.max(1));
        self.mapping as u64 + (self.start + index * element_bytes(self.dtype)) as u64
    }

    pub fn set(&self, index: usize, number: Number) {
        let (address, size) = (self.address(index), element_bytes(self.dtype));
        number.store(self.dtype, unsafe { std::slice::from_raw_parts_mut(address as _, size) });
    }

    pub fn get(&self, index: usize) -> Number {
        let (address, size) = (self.address(index), element_bytes(self.dtype));
        Number::load(self.dtype, unsafe { std::slice::from_raw_parts(address as _, size) })
    }

    pub fn numbers(&self) -> Vec<Number> {
        (0..self.length).map(|index| self.get(index)).collect()
    }

    pub fn view(&self, first: usize, shape: &[i64], strides: &[i64]) -> Tensor {
        let (address, dtype, strides) = (self.address(first), self.dtype, Some(strides.to_vec()));
        Tensor::View { address, device: 0, dtype, shape: shape.to_vec(), strides }
    }

    /// Its bytes, whatever their values.
    pub fn as_bools(&self) -> Tensor {
        let (address, shape) = (self.address(0), vec![self.length as i64]);
        Tensor::View { address, device: 0, dtype: Dtype::Bool, shape, strides: None }
    }

    pub fn whole(&self) -> Tensor {
        self.view(0, &[self.length as i64], &[1])
    }
}

impl Drop for Array {
    fn drop(&mut self) {
        unsafe { libc::munmap(self.mapping.cast(), self.mapped) };
    }
}

pub fn ints(values: impl IntoIterator<Item = i128>) -> Vec<Number> {
    values.into_iter().map(Number::Int).collect()
}

pub fn binary(op: &str, dtype: Dtype) -> String {
    format!("binary/op={op}/dtype={dtype}")
}
