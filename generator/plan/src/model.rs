//! The plan holds all that the emitters and the build need, with every name already chosen.

use std::any::Any;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;

use kernsmith_spec::arch::Arch;
use kernsmith_spec::budget::Limit;
use kernsmith_spec::diagnostic::Span;
use kernsmith_spec::dtype::Dtype;
use kernsmith_spec::{self as spec, Cudart, Export, Goal, Launches, Requirement, Search, Sources};

use super::{Exported, Extra, Module, Param, RowOutcome, Signature, Stub, names};
use crate::Computation;

#[derive(Clone, Debug)]
pub struct Plan {
    pub name: String,
    /// This is the spec's file name, in characters that are safe in any comment.
    pub origin: String,
    pub archs: Vec<Arch>,
    pub cudart: Cudart,
    pub export: Export,
    pub goal: Goal,
    /// Each has the form `-SHORT=VALUE`. The compiler gets none of them.
    pub link_flags: Vec<String>,
    pub budget: Vec<Limit>,
    pub search: Search,
    pub enums: Vec<Enum>,
    /// This maps every code that is not a dtype's to its name.
    pub labels: BTreeMap<i32, String>,
    pub entries: Vec<Entry>,
    /// The library holds the candidates of `tune`, each in a unit of its own.
    pub is_for_tuning: bool,
    pub instances: Vec<Instance>,
    /// Under `Goal::Modules`, these are the modules' own.
    pub units: Vec<Unit>,
    pub modules: Vec<Module>,
    /// This maps each path in the kernels' `files` to that file's text.
    pub listings: BTreeMap<String, String>,
    /// Entry points share the host code in these headers, and each is compiled once.
    pub helpers: BTreeSet<&'static str>,
    /// `NAME.cuh` holds this besides the instances' declarations.
    pub extern_header: Option<Preamble>,
    /// The list is empty unless some of these instances were left out, or `launches` may do so.
    pub exported: Vec<Exported>,
    pub launches: Option<Arc<Launches>>,
    /// Planning leaves this empty, since only a compiler can tell an instance's symbols.
    pub stubs: Vec<Stub>,
    pub row_outcomes: Vec<RowOutcome>,
    /// The sources serve only messages. No location reaches a generated file, or moving a line of
    /// the spec would recompile that file.
    pub sources: Sources,
}

/// An enum lists the names that a param can take, over all kernels.
#[derive(Clone, Debug)]
pub struct Enum {
    /// The spec has this name for the axis, such as `op`.
    pub name: String,
    /// Rust has this name for the enum, such as `Op`.
    pub rust: String,
    pub variants: Vec<Variant>,
}

#[derive(Clone, Debug)]
pub struct Variant {
    /// The spec has this name for the value, such as `floor_div`.
    pub name: String,
    /// C has this constant, such as `BINARY_OP_FLOOR_DIV`.
    pub c: String,
    /// Rust has this variant, such as `FloorDiv`.
    pub rust: String,
    pub code: i32,
}

/// Describes a kernel's entry points. A kernel of raw `text` has none.
#[derive(Clone, Debug)]
pub struct Entry {
    /// This is the kernel's name as the spec spells it.
    pub kernel: String,
    /// This is the kernel's name, made legal in Rust and Python.
    pub function: String,
    pub symbol: String,
    /// These lines are safe in any comment or docstring.
    pub doc: Vec<String>,
    pub params: Vec<Param>,
    pub rust: RustSpelling,
    pub signature: Signature,
    pub dispatch: Dispatch,
    /// The routes are sorted by keys, and then with the newest architecture first. There are none
    /// if everything was trimmed.
    pub routes: Vec<Route>,
    /// These are the stages of all the routes, in the same order.
    pub stages: Vec<Route>,
    /// For equal params and inputs, the default comes first.
    pub output_dtypes: Vec<OutputDtype>,
    /// The launcher may run these instances beside any route's. Each is `None` if everything was
    /// trimmed.
    pub companions: Vec<Option<usize>>,
    pub problems: Vec<Problem>,
    /// These are the tuning file's choices, sorted by route.
    pub tuned: Vec<TunedProblem>,
    /// If `tune` has nothing to choose for the kernel, this says why.
    pub untunable: Option<&'static str>,
    /// Only the libraries that `verify` and `tune` build have a template's reference.
    pub reference: Option<Reference>,
    /// The entry is another entry's reference, and no kernel of the spec.
    pub is_reference: bool,
    pub other_symbols: Symbols,
    /// This advice tells a caller how to get a request that was not built.
    pub remedy: &'static str,
    /// The span locates the kernel's name in the spec.
    pub span: Span,
}

/// Says what a template's results are compared with.
#[derive(Clone, Debug)]
pub struct Reference {
    /// This indexes `Plan::entries`. That entry has the same params and arguments, and its routes
    /// have only the keys of a request.
    pub entry: usize,
    /// The kernel's routes with these keys are the reference itself. Another route may share their
    /// instance, and launch it differently.
    pub own_keys: BTreeSet<Vec<KeyValue>>,
    /// This multiplies the error that a float result may have.
    pub tolerance_factor: f64,
}

impl Plan {
    /// Returns the entries of the spec's own kernels, which leaves out the references.
    pub fn kernel_entries(&self) -> impl Iterator<Item = &Entry> + Clone {
        self.entries.iter().filter(|entry| !entry.is_reference)
    }
}

/// A problem gives the sizes of one call, for `verify`, `bench` and `tune`.
#[derive(Clone, Debug, Default)]
pub struct Problem {
    /// The kernel's family describes a call by these extents.
    pub shape: Vec<i64>,
    /// The kernel works along this axis, if it has one.
    pub axis: usize,
    /// The family keeps whatever else it needs here, in a type of its own.
    pub details: Option<Arc<dyn Any + Send + Sync>>,
    /// A tuned library compares these numbers with a call's, to find the nearest problem.
    pub coordinates: Vec<i64>,
    pub written: spec::Problem,
}

impl Problem {
    pub fn details<T: Any>(&self) -> Option<&T> {
        self.details.as_ref()?.downcast_ref()
    }

    /// A problem from a usage file applies only to the requests that were called with it.
    pub fn is_for(&self, request: &str) -> bool {
        self.written.calls.is_empty() || self.written.calls.contains_key(request)
    }
}

#[derive(Clone, Debug)]
pub struct TunedProblem {
    pub route: usize,
    /// The choice applies to devices with these compute capabilities, if they run the route.
    pub sms: Range<u16>,
    pub coordinates: Vec<i64>,
}

/// Holds what a macro's signature asks of the Rust function.
#[derive(Clone, Debug, Default)]
pub struct RustSpelling {
    /// These type parameters come first, in this order.
    pub generics: Vec<String>,
    /// This maps each u64 or i64 argument that Rust takes as a `usize` or an `isize` to that type.
    pub pointer_sized: BTreeMap<String, &'static str>,
}

/// Names the C functions of a kernel besides the one that launches it. Each is `None` if the kernel
/// has no such function.
#[derive(Clone, Debug, Default)]
pub struct Symbols {
    pub workspace: Option<String>,
    /// This gives the outputs' shapes and dtypes.
    pub outputs: Option<String>,
    /// This gives the instance's `CUfunction`.
    pub driver_function: Option<String>,
    /// The bindings call a user's template through this, since they know what lies behind each
    /// pointer. After the params and args it takes `ks::Claim* claims, void* workspace,
    /// size_t* workspace_bytes, ks_stream stream, bool launch`.
    ///
    /// Each argument has a claim, as packed.h defines it. With `launch`, the function refuses a
    /// short buffer, another shape, a struct of another size, another dtype and too small a
    /// workspace. Without it, the function checks only the structs and the shapes, and overwrites
    /// the other claims and `*workspace_bytes` with what the call needs.
    pub checked: Option<String>,
    /// Python calls every kernel through this, as `verify`, `bench` and `tune` call a family's.
    /// It takes a `ks::Packed`,
    /// and so has one type whatever the signature.
    pub packed: String,
    /// `verify`, `bench` and `tune` call any one instance of a user's template through this. Only
    /// their builds have it.
    pub trial: Option<String>,
    /// This makes the calling thread's calls take one choice, so that each can be checked and timed.
    pub force: Option<String>,
}

/// Describes one row of the table from which `NAME_KERNEL_outputs` takes the output's dtype.
#[derive(Clone, Debug)]
pub struct OutputDtype {
    pub params: Vec<KeyValue>,
    pub input: Dtype,
    pub output: Dtype,
}

impl Entry {
    /// Returns the symbols that the shared library exports for the kernel.
    pub fn symbols(&self) -> Vec<String> {
        let Symbols { workspace, outputs, driver_function, checked, packed, trial, force } =
            &self.other_symbols;
        let others = [workspace, outputs, driver_function, checked, trial, force];
        let extras = self.signature.extras.iter().flat_map(|extra| {
            let symbol = self.extra_symbol(extra);
            [names::outputs_symbol(&symbol), symbol, self.packed_extra_symbol(extra)]
        });
        [&self.symbol, packed]
            .into_iter()
            .chain(others.into_iter().flatten())
            .cloned()
            .chain(extras)
            .collect()
    }

    pub fn extra_symbol(&self, extra: &Extra) -> String {
        format!("{}_{}", self.symbol, extra.name)
    }

    pub fn packed_extra_symbol(&self, extra: &Extra) -> String {
        format!("{}_{}", self.other_symbols.packed, extra.name)
    }
}

/// Holds the C++ of an entry point's body.
#[derive(Clone, Debug)]
pub struct Dispatch {
    /// The body needs this header from templates/kernels.
    pub header: &'static str,
    pub keys: Vec<Key>,
    /// This many of the last keys change only speed.
    pub speed_keys: usize,
    /// This is the C++ type of `Route::detail`.
    pub detail_type: String,
    pub steps: Steps,
    /// These statements give a call's problem to a `ks::Sizes ks_sizes`, for a usage file.
    pub sizes: Vec<String>,
    /// This says how to compile the entry point, if it needs the user's headers and so is CUDA.
    pub compilation: Option<Compilation>,
    /// This describes the table of `Entry::stages`, if a route can have any.
    pub stages: Option<StageTable>,
}

/// The entry point's C++ has this table as `ks_entry::stages::kTable` and `kDetails`.
#[derive(Clone, Debug)]
pub struct StageTable {
    pub keys: Vec<Key>,
    pub detail_type: String,
}

impl Dispatch {
    /// Counts the leading keys, which decide what a call computes.
    pub fn decisive(&self) -> usize {
        self.keys.len() - self.speed_keys
    }

    pub fn preference(&self) -> Option<&Preference> {
        match &self.steps {
            Steps::Scripted { preference, .. } => preference.as_ref(),
            Steps::Delegated { .. } => None,
        }
    }

    /// Returns `Preference::is_guarded`, or false if there is no preference.
    pub fn is_guarded(&self) -> bool {
        self.preference().is_some_and(|preference| preference.is_guarded)
    }

    /// Returns the names that usage and tuning files have for a route's request and its choice,
    /// such as `rms_norm/dtype=f16` and `block=128`.
    pub fn names(&self, kernel: &str, values: &[KeyValue]) -> (String, String) {
        let named = self.keys.iter().zip(values);
        let mut request: Vec<_> =
            named.map(|(key, value)| format!("{}={}", key.name, value.name)).collect();
        let choice = request.split_off(self.decisive());
        request.insert(0, kernel.to_owned());
        (request.join("/"), choice.join("/"))
    }
}

#[derive(Clone, Debug)]
pub enum Steps {
    /// Each entry point finds its keys and a route, and hands over to a family's launcher.
    Delegated {
        /// This C++ stands before the entry points, in the namespace `ks_entry`.
        tables: Option<String>,
        /// This statement gathers the arguments into a `call`.
        call: String,
        /// These statements declare `keys`, and may return a status.
        setup: Vec<String>,
        /// These expressions give a status. They may read `choice` and `detail`.
        launch: String,
        workspace: String,
        /// This expression answers a `ks::OutputQuery ks_query`, and gives a status.
        outputs: String,
        /// If the launcher chooses among routes by itself, this function takes the code of the last
        /// key that it must choose.
        force: Option<&'static str>,
    },
    /// All the entry points call one function of the params, the args and a `ks::Call& ks_call`.
    Scripted {
        namespace: Option<String>,
        /// That function has these names for the args, so that `cpp("…")` can use their own.
        names: Vec<String>,
        /// These statements set those of `ks_keys` that decide what the call computes.
        selection: Vec<String>,
        preference: Option<Preference>,
        /// These statements finish a call. `Route::detail` indexes the tables that they read.
        ending: Vec<String>,
    },
}

/// Says how a template chooses the axes that change only speed.
#[derive(Clone, Debug)]
pub struct Preference {
    /// These statements find a route and set `ks_chosen`, unless it is set already.
    pub rules: Vec<String>,
    /// These arguments give `Problem::coordinates`.
    pub coordinates: Vec<String>,
    /// An instance may be wrong where the rules would not choose it. So a tuned choice holds only
    /// for its own problems.
    pub is_guarded: bool,
    pub left_out: LeftOut,
}

/// Lists the routes that guarded rules would have, but for a usage or a tuning file. A call that a
/// rule sends to one is refused, since the next rule's instance may be wrong for it.
#[derive(Clone, Debug, Default)]
pub struct LeftOut {
    /// Each route has its keys and its architectures. The list is sorted.
    pub routes: Vec<(Vec<KeyValue>, Vec<Arch>)>,
    pub remedy: &'static str,
}

/// A key is a value, such as a dtype, by which a call looks up its route.
#[derive(Clone, Debug)]
pub struct Key {
    pub name: String,
    pub kind: KeyKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KeyKind {
    Dtype,
    Name,
    Int,
    Bool,
}

/// A route joins a request, a choice and some architectures to an instance.
#[derive(Clone, Debug)]
pub struct Route {
    /// There is one value for each of `Dispatch::keys`.
    pub keys: Vec<KeyValue>,
    pub instance: usize,
    /// The architectures are sorted. The instance may have more, for other routes.
    pub archs: Vec<Arch>,
    /// This C++ tells the launcher how the route uses the instance.
    pub detail: String,
    /// This is `None` for a user's template.
    pub computation: Option<Arc<dyn Computation>>,
    /// The route makes several calls, each of which chooses among these. They have the keys and the
    /// details of `Dispatch::stages`, and are built if this route is.
    pub stages: Vec<Route>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct KeyValue {
    pub code: i64,
    /// Messages show this name, such as `add`, `f16` or `128`.
    pub name: Arc<str>,
    /// C spells the value like this, such as `BINARY_OP_ADD`, `KS_F16` or `128`.
    pub c: Arc<str>,
}

/// An instance is one compiled instantiation, which rows with the same machine code share.
#[derive(Clone, Debug)]
pub struct Instance {
    /// This kernel was the first to ask for the instance.
    pub kernel: String,
    /// This is C++ such as `ks::elementwise<ks::op::Mul<float>>`, or a kernel's raw `text`.
    pub cpp: String,
    /// Everything but `symbol` is written within this namespace.
    pub namespace: Option<String>,
    /// This is the explicit instantiation or the raw text. It is empty for a function that is not a
    /// template.
    pub definition: String,
    /// This is the instance's line in `NAME.cuh`. Only a user's template under `export: cxx` has
    /// one.
    pub declaration: Option<String>,
    /// These `static_assert`s check the instance's parameters against each kernel's `args`.
    pub checks: Vec<String>,
    /// Raw text has no address, and so no `ks::Instance`.
    pub address: Option<Address>,
    /// The symbol names the `ks::Instance`, and the library does not export it.
    pub symbol: String,
    pub archs: Vec<Arch>,
    pub unit: usize,
    /// The instance serves the rows with these labels, such as `binary/op=mul/dtype=f32`.
    pub requests: Vec<String>,
    /// `plan` tells this of the instance, such as which widths it fuses.
    pub note: Option<String>,
    /// The span locates the first kernel's `global`, `host`, `text` or `family`.
    pub span: Span,
    /// This span locates the map of the matrix, or the line of a row file, that gave the first row.
    pub row_span: Span,
}

/// Holds the C++ for one of the pointers of a `ks::Instance`.
#[derive(Clone, Debug)]
pub enum Address {
    Kernel(String),
    Launcher(String),
}

/// Holds the lines that C++ text needs before it.
#[derive(Clone, Debug)]
pub struct Preamble {
    pub defines: Vec<(String, String)>,
    pub includes: Vec<String>,
}

/// A unit is one `.cu` file of instances, which nvcc compiles at once.
#[derive(Clone, Debug)]
pub struct Unit {
    /// The name is the stem of the unit's file.
    pub name: String,
    /// The spec's `unit` chose the instances, and not the planner.
    pub is_named: bool,
    pub compilation: Compilation,
    /// The unit's instances need this C++, such as the functors of fused expressions.
    pub definitions: Vec<Arc<str>>,
    pub instances: Vec<usize>,
    /// The cost estimates the relative time to compile for one architecture.
    pub cost: u32,
}

/// Says how a CUDA source starts, and how nvcc compiles it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Compilation {
    pub archs: Vec<Arch>,
    pub flags: Vec<String>,
    pub defines: Vec<(String, String)>,
    /// The includes are in order, and each has its `""` or `<>`.
    pub includes: Vec<String>,
    pub requires: BTreeSet<Requirement>,
    pub code: Code,
}

impl Compilation {
    pub fn has_flag(&self, flag: &str) -> bool {
        self.flags.iter().any(|own| own == flag)
    }
}

/// Says whose code a source holds. Each variant may need more of the C++ runtime than the one
/// before.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Code {
    /// The source holds only Kernsmith's code.
    Family,
    /// The source includes the user's headers, but runs none of their host functions.
    UsersKernels,
    /// The source has the user's launchers, raw text or `cpp("…")`, which may throw.
    UsersHostCode,
}
