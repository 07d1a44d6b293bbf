//! The C++ that checks a call's arguments and launches, with the functions of call.h.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::keys::Keys;
use super::per_row::PerRow;
use super::{Result, Subject, signature, uses};
use crate::expr::runtime::{self, Want};
use crate::expr::{Expr, Scope, print_cpp};
use crate::plan::lowering::Request;
use crate::plan::rows::printed;
use crate::plan::{Element, Plain, PlainArg, PlainKind, Signature, names};
use crate::spec::{Argument, ArgumentKind, Launch, Text};

/// The arguments that the caller passes, each with its index and its form in the ABI.
fn passed<'a>(
    subject: &'a Subject,
    plain: &'a Plain,
) -> impl Iterator<Item = (usize, (&'a Argument, &'a PlainArg))> {
    let written = subject.template.args.iter();
    written
        .filter(|argument| !matches!(argument.kind, ArgumentKind::Workspace(_)))
        .zip(&plain.args)
        .enumerate()
}

/// A struct's own name is kept for a reference to it.
fn local_name(arg: &PlainArg) -> String {
    let prefix = if let PlainKind::Struct { .. } = arg.kind { "ks_raw_" } else { "" };
    format!("{prefix}{}", arg.name)
}

/// The arguments' local names, and the statements that let `select` read the structs.
pub(super) fn opening(
    subject: &Subject,
    signature: &Signature,
) -> Result<(Vec<String>, Vec<String>)> {
    let Signature::Plain(plain) = signature else { return Ok(Default::default()) };
    let mut lines = Vec::new();
    for (index, (argument, arg)) in passed(subject, plain) {
        if let ArgumentKind::Struct { cpp, .. } = &argument.kind
            && !varies(subject, cpp)
            && !subject.rows.kept.is_empty()
        {
            lines.extend(bind_struct(index, arg, cpp, &subject.rows.vocabulary.without_row())?);
        }
    }
    Ok((plain.args.iter().map(local_name).collect(), lines))
}

fn varies(subject: &Subject, cpp: &Text) -> bool {
    !PerRow::<()>::new(subject.rows, printed(cpp), &[]).axes.is_empty()
}

fn bind_struct(index: usize, arg: &PlainArg, cpp: &Text, scope: &dyn Scope) -> Result<[String; 2]> {
    let (name, raw, cpp) = (&arg.name, local_name(arg), print_cpp(&cpp.value, scope)?);
    Ok([
        format!(
            "KS_TRY((::ks::check_struct(ks_call, {index}, \"{name}\", {raw}, sizeof({cpp}), alignof({cpp}))));"
        ),
        format!("[[maybe_unused]] const auto& {name} = *static_cast<const {cpp}*>({raw});"),
    ])
}

/// The statements that all rows start with, and the distinct rests. Sets each request's detail.
pub(super) fn endings(
    subject: &Subject,
    keys: &Keys,
    signature: &Signature,
    requests: &mut [Request],
) -> Result<(Vec<String>, Vec<Vec<String>>)> {
    let mut exprs: Vec<&Expr> = uses::sizes(subject.template).collect();
    if let Signature::Plain(plain) = signature {
        for (_, (argument, arg)) in passed(subject, plain) {
            match (&argument.kind, element_of(arg)) {
                (ArgumentKind::Struct { cpp, .. }, _) => exprs.extend(printed(cpp)),
                (
                    ArgumentKind::Scalar(element) | ArgumentKind::Buffer { element, .. },
                    Some(Element::Varying { .. }),
                ) => exprs.push(element),
                _ => {}
            }
        }
    }
    let mut known = PerRow::new(subject.rows, exprs.into_iter(), &[]);
    let mut users: BTreeMap<Rc<Vec<String>>, Vec<usize>> = BTreeMap::new();
    for (index, Request { row, .. }) in requests.iter().enumerate() {
        let ending = known.get(row, || match signature {
            Signature::Plain(plain) => {
                let scope = &subject.rows.vocabulary.of(row);
                Ending { subject, keys, plain, scope }.statements().map(Rc::new)
            }
            _ => Ok(Rc::new(vec!["return KS_OK;".to_owned()])),
        })?;
        users.entry(ending).or_default().push(index);
    }
    for (detail, indices) in users.values().enumerate() {
        indices.iter().for_each(|&index| requests[index].detail = detail.to_string());
    }
    let (Some(first), Some(last)) = (users.keys().next(), users.keys().next_back()) else {
        return Ok((vec!["return KS_NOT_BUILT;".into()], Vec::new()));
    };
    let shared = first.iter().zip(last.iter()).take_while(|(one, other)| one == other).count();
    let rests =
        users.keys().map(|ending| ending[shared..].to_vec()).filter(|rest| !rest.is_empty());
    let has_shared_memory = subject.template.launch.iter().any(|launch| launch.shared.is_some());
    let opted_in =
        has_shared_memory.then(|| format!("static ::ks::OptedIn ks_opted_in[{}];", requests.len()));
    Ok((opted_in.into_iter().chain(first[..shared].iter().cloned()).collect(), rests.collect()))
}

fn element_of(arg: &PlainArg) -> Option<&Element> {
    match &arg.kind {
        PlainKind::Scalar(element) | PlainKind::Buffer { element, .. } => Some(element),
        PlainKind::Value(_) | PlainKind::Struct { .. } => None,
    }
}

struct Ending<'a> {
    subject: &'a Subject<'a, 'a>,
    keys: &'a Keys,
    plain: &'a Plain,
    scope: &'a dyn Scope,
}

impl Ending<'_> {
    fn statements(&self) -> Result<Vec<String>> {
        let template = self.subject.template;
        let (mut lines, mut checks) = (Vec::new(), Vec::new());
        for (index, (argument, arg)) in passed(self.subject, self.plain) {
            let name = &arg.name;
            match (&argument.kind, element_of(arg)) {
                (ArgumentKind::Struct { cpp, .. }, _) if varies(self.subject, cpp) => {
                    lines.extend(bind_struct(index, arg, cpp, self.scope)?);
                }
                (ArgumentKind::Scalar(written), Some(element)) => {
                    let dtype = self.dtype(element, written)?;
                    checks.push(format!(
                        "check_scalar(ks_call, {index}, \"{name}\", &{name}, {dtype})"
                    ));
                }
                (ArgumentKind::Buffer { element: written, length, .. }, Some(element)) => {
                    let (dtype, length) = (self.dtype(element, written)?, self.integer(length)?);
                    checks.push(format!(
                        "check_buffer(ks_call, {index}, \"{name}\", {name}, {dtype}, {length})"
                    ));
                }
                _ => {}
            }
        }
        let mut asks_for_size = false;
        for argument in &template.args {
            match &argument.kind {
                ArgumentKind::Workspace(Some(bytes)) => {
                    checks.push(format!("check_workspace(ks_call, {})", self.integer(bytes)?))
                }
                ArgumentKind::Workspace(None) => asks_for_size = true,
                _ => {}
            }
        }
        lines.extend(checks.iter().map(|check| format!("KS_TRY((::ks::{check}));")));
        lines.push(format!("const void* ks_args[] = {{{}nullptr}};", self.slots()));
        match &template.launch {
            Some(launch) => lines.push(self.launch(launch)?),
            None => {
                lines.push(format!("return ::ks::run_launcher(ks_call, ks_args, {asks_for_size});"))
            }
        }
        Ok(lines)
    }

    /// The address of each parameter's value, as `cudaLaunchKernel` takes them.
    fn slots(&self) -> String {
        let mut args = self.plain.args.iter();
        let mut slot = |argument: &Argument| match &argument.kind {
            ArgumentKind::Workspace(Some(_)) => "&ks_call.workspace".to_owned(),
            ArgumentKind::Workspace(None) => {
                "&ks_call.workspace, &ks_call.launcher_bytes".to_owned()
            }
            _ => match args.next().expect("every other argument is passed") {
                PlainArg { name, kind: PlainKind::Value(_) | PlainKind::Buffer { .. }, .. } => {
                    format!("&{name}")
                }
                pointer => local_name(pointer),
            },
        };
        self.subject.template.args.iter().map(|argument| slot(argument) + ", ").collect()
    }

    fn launch(&self, launch: &Launch) -> Result<String> {
        let extent = |exprs: &[Expr]| {
            let values = exprs.iter().map(|expr| self.integer(expr)).collect::<Result<Vec<_>>>()?;
            Ok(format!("{{{}}}", values.join(", ")))
        };
        let (grid, block): (String, String) = (extent(&launch.grid)?, extent(&launch.block)?);
        let shared = match &launch.shared {
            Some(bytes) => format!(", {}, ks_opted_in", self.integer(bytes)?),
            None => String::new(),
        };
        Ok(format!("return ::ks::launch_kernel(ks_call, ks_args, {grid}, {block}{shared});"))
    }

    fn dtype(&self, element: &Element, written: &Expr) -> Result<String> {
        match element {
            Element::Param(index) => Ok(self.keys.params[*index].name.clone()),
            _ => signature::dtype(written, self.scope).map(names::dtype_constant),
        }
    }

    fn integer(&self, expr: &Expr) -> Result<String> {
        runtime::specialize(expr, self.scope, &self.subject.later_variables)?.print(Want::Int)
    }
}
