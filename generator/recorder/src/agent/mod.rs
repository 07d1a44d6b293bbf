//! Runs inside a recorded program, and appends what that loads and launches to a usage file.
//!
//! The driver loads the library that `CUDA_INJECTION64_PATH` names, and calls `InitializeInjection`.
//! This folder is compiled on its own, so it uses only the standard library and relative paths.

mod callers;
mod cuda;
mod events;
mod functions;
pub mod identity;
mod journal;
mod mappings;
mod stacks;

/// The lines that the agent writes have this version. Those of a generated library have 1.
pub const VERSION: u64 = 2;
/// This variable holds the usage file's absolute path.
pub const FILE_VARIABLE: &str = "KERNSMITH_RECORD_MODULES";
/// This variable lists the CUPTI libraries to try, one on each line.
pub const CUPTI_VARIABLE: &str = "KERNSMITH_RECORD_CUPTI";

/// Always reports success, since a failure to record must not change how the program runs.
#[unsafe(no_mangle)]
extern "C" fn InitializeInjection() -> i32 {
    static ONCE: std::sync::Once = std::sync::Once::new();
    ONCE.call_once(events::attach);
    1
}
