//! Lists a template's expressions, and finds the mistakes in them that show without a row.

use kernsmith_spec::diagnostic::{Diagnostic, Span, Wording};
use kernsmith_spec::dtype::Dtype;
use kernsmith_spec::expr::runtime::{self, Variable};
use kernsmith_spec::expr::{Expr, Kind, names};
use kernsmith_spec::{ArgumentKind, Launch, Rule, Setting, Template, wording};

use super::Subject;
use crate::rows::printed;

/// Checks the expressions that planning evaluates: the `{…}`s of C++ text, and arguments' dtypes.
pub(super) fn check_fixed(subject: &Subject) -> Vec<Diagnostic> {
    let template = subject.template;
    let texts = [&template.cpp]
        .into_iter()
        .chain(&template.declare)
        .chain(&template.includes)
        .chain(&template.symbol);
    let mut exprs: Vec<&Expr> = texts.flat_map(printed).collect();
    for argument in &template.args {
        match &argument.kind {
            ArgumentKind::Scalar(element) | ArgumentKind::Buffer { element, .. } => {
                exprs.extend(super::signature::size_type(element).is_none().then_some(element));
            }
            ArgumentKind::Struct { cpp, .. } => exprs.extend(printed(cpp)),
            ArgumentKind::Workspace(_) | ArgumentKind::Stream => {}
        }
    }
    let scope = subject.rows.vocabulary.without_row();
    exprs.into_iter().flat_map(|expr| names::check(expr, &scope)).collect()
}

pub(super) fn check_run_time(subject: &Subject) -> Vec<Diagnostic> {
    let Subject { template, variables, later_variables, .. } = subject;
    let scope = subject.rows.vocabulary.without_row();
    let check = |expr: &Expr, variables: &[Variable]| match unreadable(subject, expr) {
        Some(error) => vec![error],
        None => runtime::check(expr, &scope, variables),
    };
    let mut errors = Vec::new();
    errors.extend(computed(&template.select).flat_map(|expr| check(expr, variables)));
    errors.extend(sizes(template).flat_map(|expr| check(expr, later_variables)).map(with_hint));
    let in_rules =
        template.prefer.iter().flat_map(|rule| rule.when.iter().chain(computed(&rule.settings)));
    errors.extend(sizes(template).chain(in_rules).filter_map(|expr| ambiguous(subject, expr)));
    for Rule { when, settings, .. } in &template.prefer {
        errors.extend(when.iter().flat_map(|when| check(when, &with_arch(subject))));
        for expr in computed(settings) {
            let reads_argument =
                later_variables.iter().any(|variable| expr.mentions(&variable.name));
            if reads_argument || expr.has_cpp() {
                errors.push(Diagnostic::error(
                    expr.span,
                    "a `prefer` rule's value cannot depend on the arguments",
                    "test them in `when`, with a rule for each value; or set this axis in `select`",
                ));
            } else {
                errors.extend(check(expr, &[]));
            }
        }
    }
    errors
}

/// An unknown name in a size is often one that the kernel itself does not take.
fn with_hint(mut error: Diagnostic) -> Diagnostic {
    if error.message.starts_with("unknown name") {
        let place = Wording::either("in `launch_args`", "among the `#[launch]` arguments");
        error.remedy =
            wording!("{} (a size that the kernel does not take goes {})", error.remedy, place);
    }
    error
}

/// Returns the variables of a `when`, in which `arch` is the device's compute capability.
pub(super) fn with_arch(subject: &Subject) -> Vec<Variable> {
    let vocabulary = &subject.rows.vocabulary;
    let is_taken = vocabulary.is_axis("arch")
        || vocabulary.binding("arch").is_some()
        || subject.variables.iter().any(|variable| variable.name == "arch");
    let arch =
        Variable { name: "arch".into(), cpp: "ks_call.choice.device.sm".into(), dtype: Dtype::I32 };
    subject.later_variables.iter().cloned().chain((!is_taken).then_some(arch)).collect()
}

/// Refuses a name that is both an argument and an axis, unless `select` makes them equal.
fn ambiguous(subject: &Subject, expr: &Expr) -> Option<Diagnostic> {
    let is_copied = |name: &str| {
        let own = subject.template.select.iter().filter(|it| it.axis.value == name);
        own.filter_map(Setting::expr).any(|it| matches!(&it.kind, Kind::Name(it) if it == name))
    };
    let is_both = |name: &str| {
        subject.rows.vocabulary.is_axis(name)
            && subject.variables.iter().any(|variable| variable.name == name)
    };
    let used =
        expr.free_names().into_iter().find(|name| is_both(name.value) && !is_copied(name.value))?;
    let message =
        format!("`{}` could be the argument or the axis here, and they may differ", used.value);
    Some(Diagnostic::error(used.span, message, "rename one of them"))
}

/// Refuses the use of an argument that is not a plain number.
fn unreadable(subject: &Subject, expr: &Expr) -> Option<Diagnostic> {
    let is_opaque = |name: &str| {
        subject.template.args.iter().any(|argument| argument.name.value == name)
            && subject.variables.iter().all(|variable| variable.name != name)
            && !subject.rows.vocabulary.is_axis(name)
    };
    let used = expr.free_names().into_iter().find(|name| is_opaque(name.value))?;
    Some(Diagnostic::error(
        used.span,
        format!(
            "an expression cannot read `{}`, which is not a bool, an integer, f32 or f64",
            used.value
        ),
        format!(
            "use C++: `cpp(\"{0}.field\")` for a struct; `cpp(\"{0} != nullptr\")` or \
             `cpp(\"uintptr_t({0}) % 16\")` for a buffer",
            used.value
        ),
    ))
}

/// Returns the expressions for buffers' lengths, the workspace's bytes and the launch.
pub(super) fn sizes(template: &Template) -> impl Iterator<Item = &Expr> {
    let lengths = template.args.iter().filter_map(|argument| match &argument.kind {
        ArgumentKind::Buffer { length, .. } | ArgumentKind::Workspace(Some(length)) => Some(length),
        _ => None,
    });
    lengths.chain(template.launch.iter().flat_map(Launch::exprs))
}

pub(super) fn computed(settings: &[Setting]) -> impl Iterator<Item = &Expr> {
    settings.iter().filter_map(Setting::expr)
}

/// Returns the sizes, the values of `select` and the conditions of `prefer`.
pub(super) fn run_time(template: &Template) -> impl Iterator<Item = &Expr> {
    let conditions = template.prefer.iter().flat_map(|rule| &rule.when);
    sizes(template).chain(computed(&template.select)).chain(conditions)
}

pub(super) fn first_cpp(template: &Template) -> Option<Span> {
    let structs = template
        .args
        .iter()
        .filter(|argument| matches!(argument.kind, ArgumentKind::Struct { .. }));
    let spans = run_time(template).filter(|expr| expr.has_cpp()).map(|expr| expr.span);
    structs.map(|argument| argument.span).chain(spans).next()
}
