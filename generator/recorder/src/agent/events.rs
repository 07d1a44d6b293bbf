//! Turns CUPTI's callbacks into lines of the usage file.

use std::collections::BTreeMap;
use std::env;
use std::ffi::{CStr, c_int, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use super::callers::Callers;
use super::cuda::{self, Cupti, Driver, DriverCall, Handle, Resource};
use super::journal::{Journal, quoted};
use super::mappings::{self, Mapping};
use super::stacks::{Stack, Stacks};
use super::{CUPTI_VARIABLE, identity};

/// These are CUPTI's numbers for `cuLaunchKernel` and its relatives.
const LAUNCHES: [u32; 10] = [115, 116, 117, 307, 442, 477, 478, 480, 652, 653];
/// These functions give the driver an image, which is the argument at the second number. They are
/// `cuModuleLoadData`, its two variants, `cuLinkAddData` in two versions, and `cuLibraryLoadData`.
const IMAGE_LOADS: [(u32, usize); 6] = [(19, 1), (20, 1), (21, 1), (363, 2), (382, 2), (678, 1)];
/// These functions put a kernel in a graph without a launch. Each comes with the argument that
/// points to the node's parameters, and the version of that struct. They are
/// `cuGraphAddKernelNode`, `cuGraphKernelNodeSetParams` and `cuGraphExecKernelNodeSetParams` in two
/// versions, the same three for a node of any type, and `cuGraphAddNode_v2`.
const GRAPH_NODES: [(u32, usize, Node); 10] = [
    (502, 4, Node::Kernel),
    (521, 1, Node::Kernel),
    (538, 2, Node::Kernel),
    (689, 4, Node::KernelOrLibraryKernel),
    (691, 1, Node::KernelOrLibraryKernel),
    (692, 2, Node::KernelOrLibraryKernel),
    (712, 4, Node::AnyType),
    (713, 1, Node::AnyType),
    (714, 2, Node::AnyType),
    (723, 5, Node::AnyType),
];
const DEEPEST_STACK: usize = 256;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Node {
    Kernel,
    KernelOrLibraryKernel,
    AnyType,
}

struct State {
    journal: Journal,
    /// Each mapped file that was looked at has its build's ID here as JSON, if it is an ELF file.
    builds: BTreeMap<PathBuf, Option<String>>,
    stacks: Stacks,
    callers: Callers,
}

static APIS: OnceLock<(Driver, Cupti)> = OnceLock::new();
static PROCESS: OnceLock<u32> = OnceLock::new();
static STATE: Mutex<State> = Mutex::new(State {
    journal: Journal::new(),
    builds: BTreeMap::new(),
    stacks: Stacks::new(),
    callers: Callers::new(),
});

unsafe extern "C" {
    fn atexit(function: extern "C" fn()) -> c_int;
    fn backtrace(addresses: *mut usize, most: c_int) -> c_int;
}

/// The driver is never called under this lock, since a callback may come with the driver's held.
fn state() -> MutexGuard<'static, State> {
    STATE.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn attach() {
    // The first backtrace loads the unwinder, which must not happen inside a callback.
    call_stack();
    let (_, cupti) = match Driver::open().and_then(|driver| Ok((driver, subscribe()?))) {
        Ok(apis) => APIS.get_or_init(|| apis),
        Err(cause) => return state().journal.give_up(&format!("could not attach: {cause}")),
    };
    let calls = IMAGE_LOADS.map(|it| it.0).into_iter().chain(GRAPH_NODES.map(|it| it.0));
    for id in calls.chain(LAUNCHES) {
        cupti.enable(cuda::DRIVER_DOMAIN, id);
    }
    let resources = [cuda::CONTEXT_CREATED, cuda::MODULE_LOADED];
    if !resources.iter().all(|id| cupti.enable(cuda::RESOURCE_DOMAIN, *id)) {
        return state().journal.give_up("could not attach: CUPTI does not report modules");
    }
    PROCESS.get_or_init(std::process::id);
    // SAFETY: The driver never unloads the agent.
    unsafe { atexit(finish) };
}

fn subscribe() -> Result<Cupti, String> {
    // A process can have only one CUPTI at work, so one that it has loaded itself comes first.
    let is_cupti = |path: &PathBuf| {
        path.file_name().is_some_and(|name| name.as_bytes().starts_with(b"libcupti."))
    };
    let own = mappings::current().into_iter().map(|mapping| mapping.path).find(is_cupti);
    let listed = env::var_os(CUPTI_VARIABLE).unwrap_or_default();
    let own = own.iter().map(|path| path.as_os_str().as_bytes());
    let mut causes = Vec::new();
    for path in own.chain(listed.as_bytes().split(|byte| *byte == b'\n')) {
        match Cupti::subscribe(path, callback) {
            Ok(cupti) => return Ok(cupti),
            Err(cause) => causes.push(format!("{}: {cause}", String::from_utf8_lossy(path))),
        }
    }
    Err(causes.join("; "))
}

extern "C" fn finish() {
    // A forked child inherits this function, but neither CUDA nor the threads that hold locks.
    let Some((_, cupti)) = APIS.get().filter(|_| PROCESS.get() == Some(&std::process::id())) else {
        return;
    };
    let is_attached = cupti.is_enabled(cuda::RESOURCE_DOMAIN, cuda::MODULE_LOADED);
    let mut state = state();
    if !is_attached {
        state.journal.give_up("a profiler in the program took CUPTI away");
    }
    state.note_files(&[]);
    // The first failure was reported, and there is no later chance.
    let _ = state.journal.flush();
}

fn call_stack() -> Vec<usize> {
    let mut addresses = vec![0; DEEPEST_STACK];
    // SAFETY: There is room for that many addresses.
    let count = unsafe { backtrace(addresses.as_mut_ptr(), DEEPEST_STACK as c_int) };
    addresses.truncate(count as usize);
    addresses
}

unsafe extern "C" fn callback(_: Handle, domain: u32, id: u32, data: *const c_void) {
    let Some((driver, cupti)) = APIS.get() else { return };
    // SAFETY: The domain says which struct CUPTI passes.
    unsafe {
        match domain {
            cuda::DRIVER_DOMAIN => after_call(driver, id, &*data.cast()),
            cuda::RESOURCE_DOMAIN => on_resource(driver, cupti, id, &*data.cast()),
            _ => {}
        }
    }
}

unsafe fn on_resource(driver: &Driver, cupti: &Cupti, id: u32, resource: &Resource) {
    if driver.loads_eagerly() {
        return state().journal.give_up("modules were loaded eagerly, so all would look used");
    }
    if id == cuda::CONTEXT_CREATED {
        let device = unsafe { cupti.device_of(resource.context) };
        let sm = device.and_then(|device| driver.compute_capability(device));
        let mut state = state();
        match sm {
            Some(sm) => state.journal.note(format!("\"gpu\":{sm}")),
            None => state.journal.give_up("the driver did not say which GPU was used"),
        }
        return state.note_files(&[]);
    }
    let Some(module) = unsafe { resource.module.as_ref() }.filter(|it| !it.cubin.is_null()) else {
        return state().journal.give_up("CUPTI withheld the bytes of a module");
    };
    let cubin = unsafe { std::slice::from_raw_parts(module.cubin, module.bytes) };
    let digest = identity::digest(identity::unpadded(cubin));
    let kernels = identity::kernel_set_of_cubin(cubin).unwrap_or(0);
    let stack = call_stack();
    let mut state = state();
    state.note_files(&stack);
    state.journal.note(format!("\"module\":\"{digest:016x}\",\"kernels\":\"{kernels:016x}\""));
}

unsafe fn after_call(driver: &Driver, id: u32, call: &DriverCall) {
    if call.site != cuda::AFTER_THE_CALL {
        return;
    }
    let argument = |index: usize| unsafe { *call.arguments.add(index) };
    if let Some((_, image)) = IMAGE_LOADS.iter().find(|it| it.0 == id) {
        let addresses = [call_stack(), vec![argument(*image).addr()]].concat();
        state().note_files(&addresses);
    } else if let Some((_, parameters, node)) = GRAPH_NODES.iter().find(|it| it.0 == id) {
        let is_accepted = unsafe { *call.status } == 0;
        let kernel = is_accepted.then(|| unsafe { kernel_of(argument(*parameters).cast(), *node) });
        if let Some(name) = kernel.flatten().and_then(|it| unsafe { driver.name_of(it) }) {
            note_launch(name.as_bytes());
        }
    } else if !call.kernel.is_null() {
        note_launch(unsafe { CStr::from_ptr(call.kernel) }.to_bytes());
    }
}

/// Reads `CUDA_KERNEL_NODE_PARAMS`, or the `CUgraphNodeParams` that may hold one after its type.
unsafe fn kernel_of(parameters: *const Handle, node: Node) -> Option<Handle> {
    const KERNEL_NODE: u32 = 0;
    const LIBRARY_KERNEL_WORD: usize = 7;
    let has_type = node == Node::AnyType;
    if has_type && unsafe { *parameters.cast::<u32>() } != KERNEL_NODE {
        return None;
    }
    let word = |index: usize| unsafe { *parameters.add(index + if has_type { 2 } else { 0 }) };
    let is_library_kernel = word(0).is_null() && node != Node::Kernel;
    Some(word(if is_library_kernel { LIBRARY_KERNEL_WORD } else { 0 })).filter(|it| !it.is_null())
}

fn note_launch(name: &[u8]) {
    let kernel = identity::digest(name);
    let depth = (&raw const kernel).addr();
    if state().stacks.has(kernel, depth) {
        return;
    }
    // The unwinder may take the loader's lock, so it must not run under the state's.
    let stack = Stack::current(depth);
    let mut state = state();
    state.stacks.add(kernel, depth, &stack);
    let named = state.callers.name(&stack.return_addresses);
    for name in named.further_out.iter().filter(|name| !name.is_empty()) {
        state.journal.note(format!("\"caller\":{}", quoted(name)));
    }
    let callers: Vec<String> = named.in_launching_file.iter().map(|it| quoted(it)).collect();
    let name = quoted(&String::from_utf8_lossy(name));
    state.journal.note(format!("\"kernel\":{name},\"callers\":[{}]", callers.join(",")));
}

impl State {
    /// Notes every mapped library, and as loaders those that hold one of `loading`.
    fn note_files(&mut self, loading: &[usize]) {
        let mappings = mappings::current();
        for Mapping { path, .. } in mappings.iter().filter(|mapping| mapping.is_code) {
            if self.builds.contains_key(path) {
                continue;
            }
            let build = mappings::build_id(path).map(|build| quoted(&build));
            if let Some(build) = &build {
                let path = quoted(&path.to_string_lossy());
                self.journal.note(format!("\"file\":{path},\"build\":{build}"));
            }
            self.builds.insert(path.clone(), build);
        }
        for Mapping { addresses, path, .. } in &mappings {
            let is_loader = loading.iter().any(|address| addresses.contains(address));
            if let Some(Some(build)) = is_loader.then(|| self.builds.get(path)).flatten() {
                self.journal.note(format!("\"loader\":{build}"));
            }
        }
        self.callers.set_mappings(mappings);
    }
}
