//! Declares CUDA kernel libraries in Rust, and brings in their bindings.
//!
//! Both macros need `kernsmith::Build` in build.rs, which runs nvcc, and a dependency on
//! `kernsmith-runtime`, which the bindings use.

mod output;
mod printed;

use std::{panic, thread};

use kernsmith_rust::expansion::{
    Expansion, Site, {self},
};
use printed::Printed;
use proc_macro::{Delimiter, Group, Ident, Punct, Spacing, Span, TokenStream, TokenTree};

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
    let name = TokenTree::from(Ident::new("library", Span::call_site()));
    let call = [name, Group::new(Delimiter::Parenthesis, arguments).into()];
    let attribute: [TokenTree; 2] = [
        Punct::new('#', Spacing::Alone).into(),
        Group::new(Delimiter::Bracket, call.into_iter().collect()).into(),
    ];
    let printed = Printed::new(attribute.into_iter().chain(item).collect());
    let expansion = expand(expansion::library, &printed);
    output::module(&printed.tokens[2..], &expansion, &printed)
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
    let printed = Printed::new(path);
    output::items(&expand(expansion::bindings, &printed), &printed)
}

/// The core needs proc-macro2's own spans, which have byte offsets. proc-macro2 gives those for
/// good if it is first used where there is no compiler to ask: on any thread but the macro's.
fn expand(decide: fn(&str, &Site) -> Expansion, printed: &Printed) -> Expansion {
    let (text, site) = (&printed.text, Site::from_cargo(Span::call_site().local_file()));
    thread::scope(|scope| {
        let worker = thread::Builder::new().stack_size(STACK_BYTES);
        let worker = worker.spawn_scoped(scope, || decide(text, &site)).expect("a thread starts");
        worker.join().unwrap_or_else(|cause| panic::resume_unwind(cause))
    })
}
