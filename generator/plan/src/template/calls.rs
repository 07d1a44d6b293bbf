//! Writes the C++ that checks a call's arguments and launches, with the functions of call.h.

use std::collections::BTreeMap;
use std::rc::Rc;

use kernsmith_spec::expr::runtime::{self, CppWithHoles, Want};
use kernsmith_spec::expr::{Expr, Kind, Scope, print_cpp};
use kernsmith_spec::{Argument, ArgumentKind, Launch, Overlap, Piece, Shape, Text};

use super::keys::Keys;
use super::per_row::PerRow;
use super::tables::Tables;
use super::{Result, Subject, shapes, signature};
use crate::lowering::LoweredRow;
use crate::rows::printed;
use crate::{Arg, ArgKind, Element, Signature, names};

/// Returns the arguments that the caller passes, each with its index and its form in the ABI.
fn passed<'a>(
    subject: &'a Subject,
    signature: &'a Signature,
) -> impl Iterator<Item = (usize, (&'a Argument, &'a Arg))> {
    let written = subject.template.args.iter();
    written
        .filter(|argument| {
            !matches!(argument.kind, ArgumentKind::Workspace(_) | ArgumentKind::Stream)
        })
        .zip(&signature.args)
        .enumerate()
}

/// Names the dispatcher's variable for an argument. A struct's own name is kept free for a
/// reference to it.
fn local_name(arg: &Arg) -> String {
    let prefix = if let ArgKind::Struct { .. } = arg.kind { "ks_raw_" } else { "" };
    format!("{prefix}{}", arg.name)
}

/// Returns the arguments' local names, and the statements that let `select` read the structs.
pub(super) fn opening(
    subject: &Subject,
    signature: &Signature,
) -> Result<(Vec<String>, Vec<String>)> {
    if signature.gives_address {
        return Ok(Default::default());
    }
    let mut lines = Vec::new();
    for (index, (argument, arg)) in passed(subject, signature) {
        if let ArgumentKind::Struct { cpp, .. } = &argument.kind
            && !varies(subject, cpp)
            && !subject.rows.kept.is_empty()
        {
            let cpp = print_cpp(&cpp.value, &subject.rows.vocabulary.without_row())?;
            let (size, alignment) = (format!("sizeof({cpp})"), format!("alignof({cpp})"));
            lines.extend([check_struct(index, arg, &size, &alignment), bind_struct(arg, &cpp)]);
        }
    }
    Ok((signature.args.iter().map(local_name).collect(), lines))
}

fn varies(subject: &Subject, cpp: &Text) -> bool {
    !PerRow::<()>::new(subject.rows, printed(cpp), &[]).axes.is_empty()
}

fn check_struct(index: usize, arg: &Arg, size: &str, alignment: &str) -> String {
    let (name, raw) = (&arg.name, local_name(arg));
    check(format!("check_struct(ks_call, {index}, \"{name}\", {raw}, {size}, {alignment})"))
}

fn bind_struct(arg: &Arg, cpp: &str) -> String {
    let (name, raw) = (&arg.name, local_name(arg));
    format!("[[maybe_unused]] const auto& {name} = *static_cast<const {cpp}*>({raw});")
}

fn check(call: String) -> String {
    format!("KS_TRY((::ks::{call}));")
}

/// Returns the statements that finish a call once it has a route. Also sets each row's `detail` to
/// its index in the tables that they read.
pub(super) fn ending(
    subject: &Subject,
    keys: &Keys,
    signature: &Signature,
    lowered_rows: &mut [LoweredRow],
    tables: &mut Tables,
) -> Result<Vec<String>> {
    if lowered_rows.is_empty() {
        return Ok(vec!["return KS_NOT_BUILT;".into()]);
    }
    if signature.gives_address {
        lowered_rows.iter_mut().for_each(|lowered| lowered.detail = "0".into());
        return Ok(vec!["return KS_OK;".into()]);
    }
    // The statements are written twice: first to learn which values they read, and again once the
    // rows have supplied those values.
    let ending = Ending { subject, keys, signature };
    let mut parts = Vec::new();
    ending.statements(&mut |part| {
        parts.push(part);
        String::new()
    });

    let exprs = parts.iter().flat_map(|part| match *part {
        Part::Integer(expr) | Part::Condition(expr) | Part::Dtype(expr) => vec![expr],
        Part::OfStruct(_, cpp) => printed(cpp).collect(),
    });
    let mut known = PerRow::new(subject.rows, exprs, &[]);
    let mut users: BTreeMap<Rc<Vec<CppWithHoles>>, Vec<usize>> = BTreeMap::new();
    for (index, LoweredRow { row, .. }) in lowered_rows.iter().enumerate() {
        let versions = known.get(row, || {
            let scope = &subject.rows.vocabulary.of(row);
            parts
                .iter()
                .map(|part| ending.version(*part, scope))
                .collect::<Result<_>>()
                .map(Rc::new)
        })?;
        users.entry(versions).or_default().push(index);
    }
    for (detail, indices) in users.values().enumerate() {
        indices.iter().for_each(|&index| lowered_rows[index].detail = detail.to_string());
    }

    let mut lines = vec!["ks_row = ::ks_entry::kDetails[ks_call.choice.route];".to_owned()];
    if subject.template.launch.iter().any(|launch| launch.shared.is_some()) {
        lines.push(format!("static ::ks::OptedIn ks_opted_in[{}];", lowered_rows.len()));
    }
    let mut values = (0..parts.len())
        .map(|part| tables.by_row(&users.keys().map(|all| &all[part]).collect::<Vec<_>>()));
    lines.extend(ending.statements(&mut |_| values.next().expect("they read the same parts")));
    Ok(lines)
}

/// A part is an integer in the statements that may differ by row.
#[derive(Clone, Copy)]
enum Part<'a> {
    Integer(&'a Expr),
    Condition(&'a Expr),
    Dtype(&'a Expr),
    /// The fields are `sizeof` or `alignof`, and the type.
    OfStruct(&'static str, &'a Text),
}

/// This callback gives the C++ for a part.
type Read<'a, 'r> = &'r mut dyn FnMut(Part<'a>) -> String;

struct Ending<'a> {
    subject: &'a Subject<'a, 'a>,
    keys: &'a Keys,
    signature: &'a Signature,
}

impl<'a> Ending<'a> {
    fn statements(&self, read: Read<'a, '_>) -> Vec<String> {
        let mut lines = Vec::new();
        for (index, arg, cpp) in self.varying_structs() {
            let [size, alignment] = ["sizeof", "alignof"].map(|of| read(Part::OfStruct(of, cpp)));
            lines.push(check_struct(index, arg, &size, &alignment));
        }
        lines.extend(self.argument_checks(read));
        if self.signature.args.iter().any(Arg::is_output) {
            lines.push("if (ks_call.next_output != nullptr) return KS_OK;".into());
        }
        lines.push(format!("const void* ks_args[] = {{{}nullptr}};", self.slots()));

        let mut last = "return ::ks::run_launcher(ks_call, ks_args);".to_owned();
        for (parameter, argument) in self.subject.template.args.iter().enumerate() {
            match &argument.kind {
                ArgumentKind::Workspace(Some(bytes)) => {
                    let bytes = read(Part::Integer(bytes));
                    let arguments = format!("ks_call, {parameter}, ks_buffers, {bytes}");
                    lines.push(check(format!("check_workspace({arguments})")));
                }
                ArgumentKind::Workspace(None) => {
                    let arguments = format!("ks_call, ks_args, {parameter}, ks_buffers");
                    last = format!("return ::ks::run_sizing_launcher({arguments});");
                }
                _ => {}
            }
        }
        lines.push(self.subject.template.launch.as_ref().map_or(last, |it| self.launch(it, read)));
        lines
    }

    /// Returns the checks of the scalars that come by pointer, and of the buffers, which they list
    /// as `ks_buffers`.
    fn argument_checks(&self, read: Read<'a, '_>) -> Vec<String> {
        let (mut buffers, mut listed, mut checks) = (Vec::new(), String::new(), Vec::new());
        for (index, (argument, arg)) in passed(self.subject, self.signature) {
            let name = &arg.name;
            match (&argument.kind, &arg.kind) {
                (ArgumentKind::Scalar(written), ArgKind::Scalar(element)) => {
                    let dtype = self.dtype(element, written, read);
                    checks.push(format!(
                        "check_scalar(ks_call, {index}, \"{name}\", &{name}, {dtype})"
                    ));
                }
                (
                    ArgumentKind::Buffer { element: written, length, mutable, shape },
                    ArgKind::Buffer { element, length: shown, .. },
                ) => {
                    let dtype = self.dtype(element, written, read);
                    let (length, at) = (read(Part::Integer(length)), buffers.len());
                    if let Some(shape) = shape {
                        let (extents, output) =
                            (self.extents(shape, element, read), shape.is_output);
                        checks.push(format!(
                            "check_extents(ks_call, ks_buffers[{at}], {dtype}, {{{extents}}}, \"{shown}\", {output})"
                        ));
                    }
                    checks.push(format!(
                        "check_buffer(ks_call, ks_buffers[{at}], {dtype}, {length})"
                    ));
                    let parameter = self.parameter(argument);
                    listed +=
                        &format!("{{\"{name}\", {name}, {index}, {parameter}, {mutable}, 0}}, ");
                    buffers.push(&argument.name.value);
                }
                _ => {}
            }
        }
        let mut lines =
            vec![format!("[[maybe_unused]] ::ks::Buffer ks_buffers[] = {{{listed}{{}}}};")];
        if buffers.len() > 1 {
            let allowance = |Overlap { buffers: names, is_in_place }: &Overlap| {
                let [one, other] =
                    names.each_ref().map(|name| buffers.iter().position(|own| *own == name));
                Some(format!("{{{}, {}, {is_in_place}}}, ", one?, other?))
            };
            let allowed: Vec<String> =
                self.subject.template.overlaps.iter().filter_map(allowance).collect();
            let (count, allowed) = (allowed.len(), allowed.concat());
            lines.push(format!("static const ::ks::Overlap ks_overlaps[] = {{{allowed}{{}}}};"));
            checks.push(format!("check_overlaps(ks_call, ks_buffers, ks_overlaps, {count})"));
        }
        lines.into_iter().chain(checks.into_iter().map(check)).collect()
    }

    fn extents(&self, shape: &'a Shape, element: &Element, read: Read<'a, '_>) -> String {
        let formulas = shapes::formulas(self.subject, self.keys, shape, element);
        let print =
            |(extent, formula)| format!("{{{}, \"{formula}\"}}, ", read(Part::Integer(extent)));
        shape.extents.iter().zip(formulas).map(print).collect()
    }

    fn launch(&self, launch: &'a Launch, read: Read<'a, '_>) -> String {
        let [grid, block, cluster] = [&launch.grid, &launch.block, &launch.cluster].map(|exprs| {
            exprs.iter().map(|expr| read(Part::Integer(expr))).collect::<Vec<_>>().join(", ")
        });
        let shared = launch.shared.as_ref().map_or(String::new(), |bytes| {
            let is_fixed = !self.may_read_arguments(bytes);
            format!("{}, {is_fixed}, ks_opted_in", read(Part::Integer(bytes)))
        });
        let mut parts = vec![grid, block, shared];
        let flags = [&launch.cooperative, &launch.early_start];
        if !cluster.is_empty() || flags.iter().any(|flag| flag.is_some()) {
            let cluster = if cluster.is_empty() { "1" } else { &cluster };
            let [cooperative, early] = flags
                .map(|flag| flag.as_ref().map_or("false".into(), |it| read(Part::Condition(it))));
            parts.push(format!("{{{cluster}}}, bool({cooperative}), bool({early})"));
        }
        format!("return ::ks::launch_kernel(ks_call, ks_args, {{{}}});", parts.join("}, {"))
    }

    fn may_read_arguments(&self, expr: &Expr) -> bool {
        let pieces = expr.descendants().flat_map(|part| match &part.kind {
            Kind::Cpp(pieces) => &pieces[..],
            _ => &[],
        });
        let code =
            pieces.filter_map(|it| if let Piece::Literal(code) = it { Some(code) } else { None });
        let words = code.flat_map(|code| code.split(|it: char| !it.is_alphanumeric() && it != '_'));
        let mut words = words.chain(expr.free_names().into_iter().map(|name| name.value));
        words.any(|word| {
            self.signature.args.iter().any(|arg| arg.written == word || arg.name == word)
        })
    }

    /// Returns the argument's index among the C++ function's parameters.
    fn parameter(&self, argument: &Argument) -> usize {
        let all = self.subject.template.args.iter();
        let earlier = all.take_while(|other| other.name.value != argument.name.value);
        earlier.map(|it| if let ArgumentKind::Workspace(None) = it.kind { 2 } else { 1 }).sum()
    }

    /// Spells the address of each parameter's value, as `cudaLaunchKernel` takes them.
    fn slots(&self) -> String {
        let mut args = self.signature.args.iter();
        let mut slot = |argument: &Argument| match &argument.kind {
            ArgumentKind::Workspace(Some(_)) => "&ks_call.workspace".to_owned(),
            ArgumentKind::Workspace(None) => {
                "&ks_call.workspace, &ks_call.launcher_bytes".to_owned()
            }
            ArgumentKind::Stream => "nullptr".to_owned(),
            _ => match args.next().expect("every other argument is passed") {
                Arg { name, kind: ArgKind::Value(_) | ArgKind::Buffer { .. }, .. } => {
                    format!("&{name}")
                }
                pointer => local_name(pointer),
            },
        };
        self.subject.template.parameters().map(|argument| slot(argument) + ", ").collect()
    }

    fn dtype(&self, element: &Element, written: &'a Expr, read: Read<'a, '_>) -> String {
        match element {
            Element::Param(index) => self.keys.params[*index].name.clone(),
            _ => read(Part::Dtype(written)),
        }
    }

    /// Returns the structs whose type differs by row, and so is unknown until the call has a route.
    fn varying_structs(&self) -> impl Iterator<Item = (usize, &'a Arg, &'a Text)> {
        passed(self.subject, self.signature).filter_map(|(index, (argument, arg))| {
            let ArgumentKind::Struct { cpp, .. } = &argument.kind else { return None };
            varies(self.subject, cpp).then_some((index, arg, cpp))
        })
    }

    fn version(&self, part: Part, scope: &dyn Scope) -> Result<CppWithHoles> {
        match part {
            Part::Dtype(written) => {
                Ok(CppWithHoles::integer(names::dtype_constant(signature::dtype(written, scope)?)))
            }
            Part::OfStruct(operator, cpp) => {
                let code = format!("{operator}({})", print_cpp(&cpp.value, scope)?);
                Ok(CppWithHoles { code, constants: Vec::new() })
            }
            Part::Integer(expr) | Part::Condition(expr) => {
                let want = if let Part::Integer(_) = part { Want::Int } else { Want::Bool };
                let residual = runtime::specialize(expr, scope, &self.subject.later_variables)?;
                let mut printed = residual.cpp_with_holes(want)?;
                for (_, arg, cpp) in self.varying_structs().filter(|_| expr.has_cpp()) {
                    let binding = bind_struct(arg, &print_cpp(&cpp.value, scope)?);
                    printed.code = format!("[&] {{ {binding} return {}; }}()", printed.code);
                }
                Ok(printed)
            }
        }
    }
}
