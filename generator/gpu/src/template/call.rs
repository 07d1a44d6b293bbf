//! Makes the arguments of one call from a problem, and passes them to one instance.

use std::ffi::c_void;
use std::ptr;

use anyhow::{Context, Result};
use kernsmith_harness::{Library, Number, Refusal, element_bytes};
use kernsmith_plan::{Arg, ArgKind, Entry, Plan, Problem, Route};
use kernsmith_spec::dtype::Dtype;
use kernsmith_spec::expr::Value;

use crate::random_data::{Draw, Lone};
use crate::slots::{Access, Part};

/// A call has this status if the problem belongs to another request, among other causes.
pub const NOT_BUILT: i32 = 1;

/// This is the type of `NAME_ks_trial_KERNEL` in templates/cuda/scripted.cu.
type Trial = unsafe extern "C" fn(
    values: *const *const c_void,
    claims: *mut Claim,
    workspace: u64,
    workspace_bytes: *mut usize,
    stream: usize,
    launches: bool,
    forces: bool,
    route: *mut usize,
) -> i32;

/// This struct has the layout of the library's `ks::Claim`.
#[derive(Clone, Copy, Default)]
#[repr(C)]
struct Claim {
    count: i64,
    dtype: i32,
    /// These stay zero, since each buffer is made to fit.
    ndim: i32,
    shape: usize,
}

#[derive(Clone, Copy, Default)]
#[repr(align(16))]
struct Bytes([u8; 16]);

impl Bytes {
    fn of(number: Number, dtype: Dtype) -> Bytes {
        let mut bytes = Bytes::default();
        number.store(dtype, &mut bytes.0);
        bytes
    }

    fn address(address: u64) -> Bytes {
        Bytes::of(Number::Int(address.into()), Dtype::U64)
    }
}

/// One kernel of a loaded library.
#[derive(Clone, Copy)]
pub struct Function<'a> {
    library: Library,
    trial: Trial,
    entry: &'a Entry,
}

/// One route on one problem, with the sizes that it asks for.
pub struct Call<'a> {
    function: Function<'a>,
    /// The params have the values that they have in this route.
    request: &'a Route,
    problem: &'a Problem,
    /// This indexes the entry's routes.
    pub route: usize,
    /// Each claim is an argument's dtype and length.
    claims: Vec<Claim>,
    pub workspace_bytes: usize,
}

/// Says which random values the buffers get.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fill {
    /// Sums of these floats do not cancel, and so show an accumulator that is too narrow. A lone
    /// index has its least value.
    OneSign,
    /// A lone index has its greatest value.
    Signed,
    /// This is as `Signed`, but a lone index lies anywhere in its range. Calls are timed on it.
    Typical,
}

impl<'a> Function<'a> {
    pub fn open(library: Library, entry: &'a Entry) -> Result<Self> {
        let symbol = entry.other_symbols.trial.as_ref();
        let symbol =
            symbol.with_context(|| format!("`{}` was not built to be run", entry.kernel))?;
        // SAFETY: see `Trial`.
        Ok(Function { library, trial: unsafe { library.function(symbol) }?, entry })
    }

    /// Returns the function of the kernel's `reference`, if the library has one.
    pub fn reference(&self, plan: &'a Plan) -> Result<Option<Self>> {
        let entry = self.entry.reference.as_ref().map(|reference| &plan.entries[reference.entry]);
        entry.map(|entry| Function::open(self.library, entry)).transpose()
    }

    /// Prepares a call of the route with this index, whatever the rules would choose.
    pub fn of_route(&self, route: usize, problem: &'a Problem) -> Result<Call<'a>, Refusal> {
        self.prepare(&self.entry.routes[route], Some(route), problem)
    }

    /// Prepares the call that the library itself would make, with the params of `request`.
    pub fn as_dispatched(
        &self,
        request: &'a Route,
        problem: &'a Problem,
    ) -> Result<Call<'a>, Refusal> {
        self.prepare(request, None, problem)
    }

    fn prepare(
        &self,
        request: &'a Route,
        forced: Option<usize>,
        problem: &'a Problem,
    ) -> Result<Call<'a>, Refusal> {
        let mut claims = vec![Claim::default(); self.entry.signature.args.len()];
        let mut call = Call {
            function: *self,
            request,
            problem,
            route: 0,
            claims: claims.clone(),
            workspace_bytes: 0,
        };
        let mut bytes = 0;
        // SAFETY: without addresses nothing is launched.
        call.route = unsafe { call.invoke(forced, None, claims.as_mut_ptr(), (0, &mut bytes), 0) }?;
        Ok(Call { claims, workspace_bytes: bytes, ..call })
    }
}

impl Call<'_> {
    /// Returns the index in `Plan::instances` of what the call runs.
    pub fn instance(&self) -> usize {
        self.function.entry.routes[self.route].instance
    }

    /// Returns the fills on which the call is checked.
    pub fn fills(&self) -> &'static [Fill] {
        let has_room_between = |part: &Part| match part.draw {
            Draw::Indices { bounds: [least, most], .. } => {
                part.bytes == element_bytes(part.dtype) && most - least > 1.0
            }
            _ => false,
        };
        match self.parts(Fill::Typical).iter().any(has_room_between) {
            true => &[Fill::OneSign, Fill::Signed, Fill::Typical],
            false => &[Fill::OneSign, Fill::Signed],
        }
    }

    /// Describes the call's buffers, in order.
    pub fn parts(&self, fill: Fill) -> Vec<Part> {
        let (floats, lone) = match fill {
            Fill::OneSign => ([0.0, 1.0], Lone::Least),
            Fill::Signed => ([-1.0, 1.0], Lone::Greatest),
            Fill::Typical => ([-1.0, 1.0], Lone::Any),
        };
        let part = |(index, arg): (usize, &Arg)| {
            let ArgKind::Buffer { mutable, .. } = arg.kind else { return None };
            let dtype = self.dtype(index)?;
            let is_integer = dtype.is_integer() || dtype == Dtype::Bool;
            let draw = match self.given(arg) {
                Some(Value::List(bounds)) => {
                    let bounds = [0, 1].map(|end| bounds[end].as_float().unwrap_or(0.0));
                    if is_integer { Draw::Indices { bounds, lone } } else { Draw::Uniform(bounds) }
                }
                // An integer may be an index, so it stays small.
                _ if is_integer => Draw::Uniform([0.0, 1.0]),
                _ => Draw::Uniform(floats),
            };
            let access = match (arg.is_output(), mutable) {
                (true, _) => Access::Output,
                (_, true) => Access::Mutable,
                _ => Access::Constant,
            };
            let bytes = self.claims[index].count as usize * element_bytes(dtype);
            Some(Part { name: arg.written.clone(), dtype, bytes, draw, access })
        };
        self.function.entry.signature.args.iter().enumerate().filter_map(part).collect()
    }

    /// # Safety
    /// The call's parts are live at `addresses`, and the workspace is as large as it is said to be.
    pub unsafe fn launch(
        &self,
        addresses: &[u64],
        (workspace, mut bytes): (u64, usize),
        stream: usize,
    ) -> Result<()> {
        let (route, no_claims) = (Some(self.route), ptr::null_mut());
        unsafe { self.invoke(route, Some(addresses), no_claims, (workspace, &mut bytes), stream) }?;
        Ok(())
    }

    fn given(&self, arg: &Arg) -> Option<&Value> {
        let mut sizes = self.problem.written.sizes.iter();
        sizes.find(|(name, _)| name.value == arg.written).map(|(_, size)| &size.value)
    }

    fn dtype(&self, index: usize) -> Option<Dtype> {
        Dtype::all().find(|dtype| i64::from(dtype.code()) == i64::from(self.claims[index].dtype))
    }

    /// Without `addresses` it launches nothing, and sets the claims and the workspace's bytes.
    /// Without a `route` the library chooses. Returns the route that was taken.
    unsafe fn invoke(
        &self,
        route: Option<usize>,
        addresses: Option<&[u64]>,
        claims: *mut Claim,
        (workspace, bytes): (u64, &mut usize),
        stream: usize,
    ) -> Result<usize, Refusal> {
        let Function { library, trial, entry } = self.function;
        let number = |arg| match self.given(arg) {
            Some(Value::Int(value)) => Number::Int((*value).into()),
            Some(Value::Bool(value)) => Number::Bool(*value),
            other => Number::Real(other.and_then(Value::as_float).unwrap_or(1.0)),
        };
        let scalar = |(index, arg)| {
            self.dtype(index).map_or_else(Bytes::default, |it| Bytes::of(number(arg), it))
        };
        let scalars: Vec<Bytes> = entry.signature.args.iter().enumerate().map(scalar).collect();
        let mut buffers = addresses.unwrap_or_default().iter();
        let args = entry.signature.args.iter().zip(&scalars).map(|(arg, scalar)| match arg.kind {
            ArgKind::Value(dtype) => Bytes::of(number(arg), dtype),
            ArgKind::Buffer { .. } => Bytes::address(buffers.next().copied().unwrap_or(0)),
            _ => Bytes::address(ptr::from_ref(scalar) as u64),
        });
        // The low bytes come first, so an i64 serves for a narrower param too.
        let params = self.request.keys[..entry.params.len()].iter();
        let params = params.map(|key| Bytes::of(Number::Int(key.code.into()), Dtype::I64));
        let values: Vec<Bytes> = params.chain(args).collect();
        let values: Vec<*const c_void> = values.iter().map(|it| ptr::from_ref(it).cast()).collect();
        let (launches, forces, mut taken) =
            (addresses.is_some(), route.is_some(), route.unwrap_or(0));
        let status = unsafe {
            trial(values.as_ptr(), claims, workspace, bytes, stream, launches, forces, &mut taken)
        };
        match status {
            0 => Ok(taken),
            status => Err(Refusal { status, message: library.last_error() }),
        }
    }
}

/// Describes buffers that are long enough for each of `calls`, which share a request and a problem.
pub fn parts<'c>(calls: impl IntoIterator<Item = &'c Call<'c>>, fill: Fill) -> Vec<Part> {
    let longer = |(one, other): (Part, Part)| if other.bytes > one.bytes { other } else { one };
    let each = calls.into_iter().map(|call| call.parts(fill));
    each.reduce(|most, own| most.into_iter().zip(own).map(longer).collect()).unwrap_or_default()
}
