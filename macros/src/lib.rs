//! Declares CUDA kernel libraries in Rust, and brings in their bindings.
//!
//! Both macros need `kernsmith::Build` in build.rs, which runs nvcc, and a dependency on
//! `kernsmith-runtime`, which the bindings use.

mod editor;
mod output;
mod printed;

use std::sync::{Mutex, PoisonError};
use std::{panic, thread};

use kernsmith_rust::expansion::{self, Expansion, Site};
use printed::Printed;
use proc_macro::{Span, TokenStream};
use proc_macro2::fallback;
use quote::quote;

const STACK_BYTES: usize = 8 << 20;

/// Turns a module's `#[kernel]` and `#[elementwise]` functions into calls of compiled kernels.
///
/// ```ignore
/// #[kernsmith_macros::library(archs(sm_80, sm_90))]
/// mod gpu {
///     #[elementwise(T = [f16, bf16, f32])]
///     fn swiglu<T>(a: T, b: T) -> T { a / (1.0 + exp(-a)) * b }
///
///     #[kernel(include = "axpy.cuh", global = "axpy<{T}>", matrix(T = [f16, f32]),
///              launch(grid = ceil_div(n, 256), block = 256))]
///     unsafe fn axpy<T>(a: f32, #[len(n)] x: &[T], #[len(n)] y: &mut [T], n: i64);
/// }
/// ```
///
/// build.rs must name the file: `kernsmith::Build::new().source("src/lib.rs").compile()`.
///
/// The attributes take a YAML spec's keys: `key = value`, `key(…)` for a map, `[…]` for a list and
/// `(key = value, …)` for a map in a list. Each generated function takes a stream, then the axes
/// that the caller chooses, then the declared arguments. Other items of the module are kept.
#[proc_macro_attribute]
pub fn library(arguments: TokenStream, item: TokenStream) -> TokenStream {
    let input = || {
        let (arguments, item) =
            (proc_macro2::TokenStream::from(arguments), proc_macro2::TokenStream::from(item));
        quote!(#[library(#arguments)] #item)
    };
    // The first two tokens are the attribute that `input` added.
    expand(input, expansion::library, |expansion, printed| {
        output::module(&printed.tokens[2..], expansion, printed)
    })
}

/// Brings in the functions of a YAML spec, whose path starts at the package's folder.
///
/// ```ignore
/// mod gpu {
///     kernsmith_macros::bindings!("kernels.yaml");
/// }
/// ```
///
/// build.rs must name the spec: `kernsmith::Build::new().spec("kernels.yaml").compile()`.
#[proc_macro]
pub fn bindings(path: TokenStream) -> TokenStream {
    expand(|| path.into(), expansion::bindings, output::items)
}

/// Runs `decide` on the printed input, in a thread of its own. It needs proc-macro2's fallback
/// spans, which have byte offsets, while the input and the output need the compiler's. One switch
/// chooses for all threads, so expansions take turns.
fn expand(
    input: impl FnOnce() -> proc_macro2::TokenStream,
    decide: fn(&str, &Site) -> Expansion,
    output: impl FnOnce(&Expansion, &Printed) -> proc_macro2::TokenStream,
) -> TokenStream {
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    let printed = Printed::new(input());
    let (text, site) = (&printed.text, Site::from_cargo(Span::call_site().local_file()));
    fallback::force();
    let decided = thread::scope(|scope| {
        let worker = thread::Builder::new().stack_size(STACK_BYTES);
        worker.spawn_scoped(scope, || decide(text, &site)).expect("a thread starts").join()
    });
    fallback::unforce();
    output(&decided.unwrap_or_else(|cause| panic::resume_unwind(cause)), &printed).into()
}
