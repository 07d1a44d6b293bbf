//! Calls the candidates of a user's template, and checks them against each other.

use std::ffi::c_void;
use std::ptr;

use anyhow::{Context, Result};
use kernsmith_harness::{Library, Number, Refusal, element_bytes};
use kernsmith_plan::{Arg, ArgKind, Problem};
use kernsmith_spec::dtype::Dtype;
use kernsmith_spec::expr::Value;

use super::slots::{Access, Part, Slots};
use super::{Guard, Worker, Workload, compare};
use crate::tune::jobs::{Candidate, Request};
use crate::tune::journal::{Finding, SkipReason, on_problem};

const NOT_BUILT: i32 = 1;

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
    /// These stay zero, since `tune` makes each buffer to fit.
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

pub struct Calls<'a> {
    library: Library,
    trial: Trial,
    /// These are the codes of the request's params.
    params: Vec<i64>,
    args: &'a [Arg],
    problem: &'a Problem,
    /// Each claim is an argument's dtype, and the greatest length that any candidate asks for.
    claims: Vec<Claim>,
}

/// A buffer's floats lie within these bounds, unless the problem gives others.
const SIGNED: [f64; 2] = [-1.0, 1.0];
const ONE_SIGN: [f64; 2] = [0.0, 1.0];

impl Calls<'_> {
    fn given(&self, arg: &Arg) -> Option<&Value> {
        self.problem
            .written
            .sizes
            .iter()
            .find(|(name, _)| name.value == arg.written)
            .map(|it| &it.1.value)
    }

    fn dtype(&self, index: usize) -> Option<Dtype> {
        Dtype::all().find(|dtype| i64::from(dtype.code()) == i64::from(self.claims[index].dtype))
    }

    /// Without `addresses` it launches nothing, and sets the claims and the workspace's bytes.
    /// Without a `route` the rules choose. Gives the route that was taken.
    unsafe fn invoke(
        &self,
        route: Option<usize>,
        addresses: Option<&[u64]>,
        claims: Option<&mut [Claim]>,
        (workspace, bytes): (u64, &mut usize),
        stream: usize,
    ) -> Result<usize, Refusal> {
        let number = |arg| match self.given(arg) {
            Some(Value::Int(value)) => Number::Int((*value).into()),
            Some(Value::Bool(value)) => Number::Bool(*value),
            other => Number::Real(other.and_then(Value::as_float).unwrap_or(1.0)),
        };
        let scalar = |(index, arg)| {
            self.dtype(index).map_or_else(Bytes::default, |it| Bytes::of(number(arg), it))
        };
        let scalars: Vec<Bytes> = self.args.iter().enumerate().map(scalar).collect();
        let mut buffers = addresses.unwrap_or_default().iter();
        let args = self.args.iter().zip(&scalars).map(|(arg, scalar)| match arg.kind {
            ArgKind::Value(dtype) => Bytes::of(number(arg), dtype),
            ArgKind::Buffer { .. } => Bytes::address(buffers.next().copied().unwrap_or(0)),
            _ => Bytes::address(ptr::from_ref(scalar) as u64),
        });
        // The low bytes come first, so an i64 serves for a narrower param too.
        let params =
            self.params.iter().map(|&code| Bytes::of(Number::Int(code.into()), Dtype::I64));
        let values: Vec<Bytes> = params.chain(args).collect();
        let pointers: Vec<*const c_void> =
            values.iter().map(|it| ptr::from_ref(it).cast()).collect();
        let (claims, mut taken) =
            (claims.map_or(ptr::null_mut(), <[Claim]>::as_mut_ptr), route.unwrap_or(0));
        let (launches, forces) = (addresses.is_some(), route.is_some());
        match unsafe {
            (self.trial)(
                pointers.as_ptr(),
                claims,
                workspace,
                bytes,
                stream,
                launches,
                forces,
                &mut taken,
            )
        } {
            0 => Ok(taken),
            status => Err(Refusal { status, message: self.library.last_error() }),
        }
    }

    /// Returns the route that a call would take, its claims, and the bytes of its workspace.
    fn ask(&self, route: Option<usize>) -> Result<(usize, Vec<Claim>, usize), Refusal> {
        let (mut claims, mut bytes) = (vec![Claim::default(); self.args.len()], 0);
        // SAFETY: without addresses nothing is launched.
        let route = unsafe { self.invoke(route, None, Some(&mut claims), (0, &mut bytes), 0) }?;
        Ok((route, claims, bytes))
    }
}

impl Calls<'_> {
    /// Returns parts whose sums do not cancel, and so show an accumulator that is too narrow.
    pub fn parts_of_one_sign(&self) -> Vec<Part> {
        self.parts_with(ONE_SIGN)
    }

    fn parts_with(&self, floats: [f64; 2]) -> Vec<Part> {
        let part = |(index, arg): (usize, &Arg)| {
            let ArgKind::Buffer { mutable, .. } = arg.kind else { return None };
            let dtype = self.dtype(index)?;
            let bounds = match self.given(arg) {
                Some(Value::List(bounds)) => {
                    [0, 1].map(|end| bounds[end].as_float().unwrap_or(0.0))
                }
                // An integer may be an index, so it stays small.
                _ if dtype.is_integer() || dtype == Dtype::Bool => [0.0, 1.0],
                _ => floats,
            };
            let bytes = self.claims[index].count as usize * element_bytes(dtype);
            let access = if mutable { Access::Mutable } else { Access::Constant };
            Some(Part { name: arg.written.clone(), dtype, bytes, bounds: Some(bounds), access })
        };
        self.args.iter().enumerate().filter_map(part).collect()
    }
}

impl Workload for Calls<'_> {
    fn parts(&self) -> Vec<Part> {
        self.parts_with(SIGNED)
    }

    fn workspace_bytes(&self, candidate: &Candidate) -> Result<usize> {
        Ok(self.ask(Some(candidate.index))?.2)
    }

    unsafe fn call(
        &self,
        candidate: &Candidate,
        addresses: &[u64],
        (workspace, mut bytes): (u64, usize),
        stream: usize,
    ) -> Result<()> {
        unsafe {
            self.invoke(
                Some(candidate.index),
                Some(addresses),
                None,
                (workspace, &mut bytes),
                stream,
            )
        }?;
        Ok(())
    }
}

impl Worker<'_> {
    /// Returns `None` if the problem belongs to another request, or no candidate is left.
    pub(super) fn open_template<'a>(
        &mut self,
        request: &Request<'a>,
        problem: &'a Problem,
    ) -> Result<Option<Calls<'a>>> {
        let entry = request.entry;
        let Some(symbol) = &entry.other_symbols.trial else {
            return Ok(None);
        };
        let mut calls = Calls {
            library: self.library,
            // SAFETY: see `Trial`.
            trial: unsafe { self.library.function(symbol) }?,
            params: request.candidates[0].route.keys[..entry.params.len()]
                .iter()
                .map(|key| key.code)
                .collect(),
            args: &entry.signature.args,
            problem,
            claims: vec![Claim::default(); entry.signature.args.len()],
        };
        if entry.dispatch.is_guarded() {
            let by_rules = calls.ask(None).ok().map(|(route, ..)| route);
            self.guard = Some(Guard { problem: problem.written.to_string(), by_rules });
        }
        let mut is_taken = false;
        for candidate in self.survivors(request) {
            let asked = self.attempt(candidate, |_| match calls.ask(Some(candidate.index)) {
                Err(Refusal { status: NOT_BUILT, .. }) => Ok(None),
                asked => asked.map(Some).context("asking for its sizes"),
            })?;
            let Some((_, claims, _)) = asked.flatten() else { continue };
            let merged = calls
                .claims
                .iter()
                .zip(claims)
                .map(|(most, own)| Claim { count: own.count.max(most.count), ..own });
            (calls.claims, is_taken) = (merged.collect(), true);
        }
        Ok(is_taken.then_some(calls))
    }

    /// The reference is the candidate that the spec's rules choose. If that one has a fault, the
    /// reference is the first candidate whose result another shares. But where the rules are
    /// guarded, all the others may be wrong in the same way; then there is no reference, and this
    /// gives false.
    pub(super) fn check_template(
        &mut self,
        request: &Request,
        calls: &Calls,
        slots: &Slots,
    ) -> Result<bool> {
        let (untouched, asked) = (slots.read_untouched()?, calls.ask(None));
        let by_rules = asked.as_ref().ok().map(|(route, ..)| *route);
        let mut order = self.survivors(request);
        order.sort_by_key(|candidate| Some(candidate.index) != by_rules);
        let (mut reference, mut unjudged) = (None, Vec::<(&Candidate, Vec<u8>)>::new());
        for candidate in order {
            if self.guard.is_some() && reference.is_none() && Some(candidate.index) != by_rules {
                break;
            }
            let mut result = Vec::new();
            if !self.run_once(candidate, calls, slots, &mut result)? {
                continue;
            }
            if let Some(stray) = compare::stray_write(&slots.parts, &result, &untouched) {
                self.skip(
                    candidate,
                    SkipReason::Wrong(format!("on {}, {stray}", calls.problem.written)),
                );
                continue;
            }
            let is_shared = || {
                unjudged
                    .iter()
                    .any(|(_, other)| compare::difference(&slots.parts, &result, other).is_none())
            };
            if reference.is_none() && (Some(candidate.index) == by_rules || is_shared()) {
                reference = Some((candidate, result));
            } else {
                unjudged.push((candidate, result));
            }
            if let Some(reference) = &reference {
                unjudged.drain(..).for_each(|own| self.judge(&own, reference, calls, slots));
            }
        }
        if let Some(Guard { problem, .. }) = self.guard.as_ref().filter(|_| reference.is_none()) {
            let why = asked
                .map_or_else(|it| it.message, |_| "the one that `prefer` names has a fault".into());
            let candidate = on_problem(&request.name, problem);
            self.report(Finding::Skipped { candidate, fault: SkipReason::Unchecked(why) });
            return Ok(false);
        }
        // No candidate agrees with another, so none can be trusted, unless it is the only one.
        for index in (0..unjudged.len()).filter(|_| unjudged.len() > 1) {
            self.judge(&unjudged[index], &unjudged[usize::from(index == 0)], calls, slots);
        }
        Ok(true)
    }

    fn judge(
        &mut self,
        (candidate, result): &(&Candidate, Vec<u8>),
        (other, right): &(&Candidate, Vec<u8>),
        calls: &Calls,
        slots: &Slots,
    ) {
        if let Some(difference) = compare::difference(&slots.parts, result, right) {
            let (problem, other) = (&calls.problem.written, &other.choice);
            self.skip(
                candidate,
                SkipReason::Wrong(format!("on {problem}, {difference} as with {other}")),
            );
        }
    }
}
