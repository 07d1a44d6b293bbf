//! Writes the C++ that one row adds to its unit.

use std::fmt::Write;
use std::sync::Arc;

use kernsmith_spec::diagnostic::Diagnostic;
use kernsmith_spec::expr::{Scope, print_cpp};
use kernsmith_spec::reader::is_identifier;
use kernsmith_spec::{Argument, ArgumentKind, Export, Form, Goal, Requirement, Template, Text};

use super::per_row::PerRow;
use super::{Result, Subject, signature};

use crate::lowering::{Context, Instantiation};
use crate::rows::{Row, print_plain, printed};
use crate::{Address, Code, declarations, names};

/// These are estimates for `Instantiation::cost`. The planner reads no header, so they go by what
/// the spec shows, and err on the heavy side. docs/build-speed.md has the measurements.
const KERNEL_COST: u32 = 2;
/// A launcher often brings several kernels.
const LAUNCHER_COST: u32 = 4;
/// This is for a launcher that sizes its own workspace, as CUB's device-wide algorithms do.
const ALGORITHM_COST: u32 = 16;
/// A project splits its instances over files because they are slow to compile.
const PROJECT_COST: u32 = 32;
const CUTLASS_COST: u32 = 48;

pub(super) struct Instantiator<'a, 'r> {
    subject: &'a Subject<'a, 'r>,
    contexts: PerRow<'a, Arc<Context>>,
    /// A callable kernel has this C++ template, whose `static_assert`s check each argument.
    checker: Option<Arc<str>>,
}

impl<'a, 'r> Instantiator<'a, 'r> {
    pub fn new(subject: &'a Subject<'a, 'r>) -> Self {
        let template = subject.template;
        let is_called = template.form == Form::Host || template.launch.is_some();
        Instantiator {
            subject,
            contexts: PerRow::new(subject.rows, template.includes.iter().flat_map(printed), &[]),
            checker: (is_called && subject.spec.goal.has_library())
                .then(|| checker(subject).into()),
        }
    }

    pub fn instantiate(&mut self, row: &Row) -> Result<Instantiation> {
        let Subject { spec, kernel, template, rows, .. } = self.subject;
        let scope = &rows.vocabulary.of(row);
        let context = self.contexts.get(row, || context(self.subject, scope))?;
        let (cpp, definition, declaration) = match template.form {
            Form::Text => raw(self.subject, scope, row)?,
            _ => function(self.subject, scope)?,
        };
        let types = self.checker.as_ref().map(|_| types(self.subject, scope)).transpose()?;
        let check = |types| {
            format!(
                "static_assert(::ks::args::{}<decltype({cpp}){types}>());",
                checker_name(self.subject)
            )
        };
        let (address, header, code) = match template.form {
            Form::Host => {
                let types = types.as_deref().unwrap_or_default();
                let launcher = Address::Launcher(format!("&::ks::launcher<&{cpp}{types}>"));
                (Some(launcher), Some("launcher.h"), Code::UsersHostCode)
            }
            Form::Text => (None, None, Code::UsersHostCode),
            Form::Global => {
                (Some(Address::Kernel(format!("&{cpp}"))), Some("arguments.h"), Code::UsersKernels)
            }
        };
        let defines = row.defines.iter().flat_map(|(name, value)| [name, value]);
        let identity = [&cpp].into_iter().chain(&context.includes).chain(defines);
        Ok(Instantiation {
            stem: names::hashed_stem(&kernel.name.value, identity.map(String::as_str)),
            check: types.as_ref().map(check),
            definition,
            declaration: declaration.filter(|_| spec.export == Export::Cxx),
            address,
            headers: header.filter(|_| spec.goal.has_library()).into_iter().collect(),
            support: self.checker.iter().cloned().collect(),
            code,
            cost: cost(template).max(if spec.goal == Goal::Sources { PROJECT_COST } else { 0 }),
            compression_order: None,
            context,
            cpp,
        })
    }
}

/// Returns the name of a `global` kernel in a module. Without `symbol`, a plain function keeps its
/// own, and a template has the kernel's name and the row's values.
pub(super) fn name_in_module(subject: &Subject, row: &Row, cpp: &str) -> Result<Option<String>> {
    let Subject { spec, kernel, template, rows, .. } = subject;
    if template.form != Form::Global || !spec.goal.has_modules() && template.symbol.is_none() {
        return Ok(None);
    }
    let Some(symbol) = &template.symbol else {
        let values = row.values.iter().map(|(_, own)| names::word(&own.value));
        let words: Vec<String> = [kernel.name.value.clone()].into_iter().chain(values).collect();
        return Ok(Some(if is_identifier(cpp) { cpp.to_owned() } else { words.join("_") }));
    };
    let name = print_plain(symbol, &rows.vocabulary.of(row))?;
    if !is_identifier(&name) || name == "_" {
        let message = format!("`symbol` gives {name:?}, which cannot name a kernel");
        let remedy = "use ASCII letters, digits and `_`, and do not start with a digit";
        return Err(Diagnostic::error(symbol.span, message, remedy));
    }
    Ok(Some(name))
}

fn cost(template: &Template) -> u32 {
    let sizes_itself = |argument: &Argument| matches!(argument.kind, ArgumentKind::Workspace(None));
    match template.form {
        _ if template.requires.contains(&Requirement::Cutlass) => CUTLASS_COST,
        _ if template.args.iter().any(sizes_itself) => ALGORITHM_COST,
        Form::Global => KERNEL_COST,
        Form::Host | Form::Text => LAUNCHER_COST,
    }
}

/// An instance's C++ name or text, its definition and its declaration.
type Forms = (String, String, Option<String>);

/// Instantiates a function. `decltype` spares the user from repeating the parameters' types.
fn function(subject: &Subject, scope: &dyn Scope) -> Result<Forms> {
    let written = &subject.template.cpp;
    let printed = print_cpp(&written.value, scope)?;
    // After `decltype(…)`, a leading `::` would continue that name.
    let cpp = printed.trim().trim_start_matches("::").replace('\n', " ");
    let is_name = cpp.starts_with(|first: char| first.is_alphabetic() || first == '_')
        && !cpp.ends_with([')', ';', '\\'])
        && !cpp.contains(|c: char| c.is_control())
        && !["template ", "void ", "__global__ "].iter().any(|start| cpp.starts_with(start))
        && !["//", "/*"].iter().any(|comment| cpp.contains(comment));
    if !is_name {
        return Err(Diagnostic::error(
            written.span,
            format!("`{cpp}` is not the name of a function"),
            "give the name and its template arguments alone, as in `ns::scale<{dtype}, {block}>`",
        ));
    }
    if !cpp.contains('<') {
        return Ok((cpp, String::new(), None));
    }
    let space = if subject.template.form == Form::Global { "__global__ " } else { "" };
    let definition = format!("template {space}decltype({cpp}) {cpp};");
    let declaration = format!("extern {definition}");
    Ok((cpp, definition, Some(declaration)))
}

fn raw(subject: &Subject, scope: &dyn Scope, row: &Row) -> Result<Forms> {
    let print = |text: &Text| {
        let printed = print_cpp(&text.value, scope)?.trim().to_owned();
        if printed.ends_with('\\') || printed.is_empty() {
            let message =
                "this text is empty, or ends in a backslash that would join the next line";
            return Err(Diagnostic::error(text.span, message, "write whole C++ statements"));
        }
        let is_bare = declarations::is_instantiation(&printed) && !printed.contains([';', '\n']);
        Ok(if is_bare { printed + ";" } else { printed })
    };
    let cpp = print(&subject.template.cpp)?;
    let declaration = match &subject.template.declare {
        Some(declare) => Some(print(declare)?),
        None => declarations::derive(&cpp).map(|it| declarations::with_defines(it, &row.defines)),
    };
    Ok((cpp.clone(), cpp, declaration))
}

fn context(subject: &Subject, scope: &dyn Scope) -> Result<Arc<Context>> {
    let template = subject.template;
    let include = |text: &Text| {
        let printed = print_cpp(&text.value, scope)?;
        let written = printed.trim();
        let within = |open, close| written.strip_prefix(open)?.strip_suffix(close);
        let (path, open, close) = match within('<', '>') {
            Some(path) => (path, '<', '>'),
            None => (within('"', '"').unwrap_or(written), '"', '"'),
        };
        if path.is_empty()
            || path.contains(|c: char| c == close || c == '\\' || c.is_control())
            || path.starts_with('#')
        {
            let message = format!("`#include` cannot name `{written}`");
            let remedy = "give a path such as `kernels/scale.cuh` or `<cub/cub.cuh>`, without \
                          quotes or backslashes in it";
            return Err(Diagnostic::error(text.span, message, remedy));
        }
        Ok(format!("{open}{path}{close}"))
    };
    Ok(Arc::new(Context {
        namespace: template.namespace.clone(),
        includes: template.includes.iter().map(include).collect::<Result<_>>()?,
        requires: template.requires.clone(),
    }))
}

/// Lists the arguments' C++ types as arguments.h spells them, each after a comma.
fn types(subject: &Subject, scope: &dyn Scope) -> Result<String> {
    let mut types = String::new();
    for argument in subject.template.parameters() {
        types += ", ";
        match &argument.kind {
            ArgumentKind::Scalar(element) => types += signature::dtype(element, scope)?.cpp(),
            ArgumentKind::Buffer { element, mutable, .. } => {
                let constant = if *mutable { "" } else { "const " };
                types.extend([constant, signature::dtype(element, scope)?.cpp(), "*"]);
            }
            ArgumentKind::Struct { cpp, mutable, .. } => {
                let wrapper = match subject.template.form {
                    Form::Host if *mutable => "MutableStruct",
                    Form::Host => "HostStruct",
                    _ => "Struct",
                };
                types.extend(["::ks::", wrapper, "<", &print_cpp(&cpp.value, scope)?, ">"]);
            }
            ArgumentKind::Workspace(Some(_)) => types += "::ks::Workspace",
            ArgumentKind::Workspace(None) => types += "::ks::Workspace, ::ks::WorkspaceBytes",
            ArgumentKind::Stream => types += "::ks::Stream",
        }
    }
    if may_end_in_stream(subject.template) {
        types += ", ::ks::LastStream";
    }
    Ok(types)
}

/// A launcher whose `args` do not place the stream takes it last, or not at all.
fn may_end_in_stream(template: &Template) -> bool {
    template.form == Form::Host
        && !template.args.iter().any(|it| matches!(it.kind, ArgumentKind::Stream))
}

fn checker_name(subject: &Subject) -> String {
    format!("of_{}", subject.kernel.name.value)
}

fn checker(subject: &Subject) -> String {
    let Subject { kernel, template, .. } = subject;
    let mut complaints = Vec::new();
    for argument in template.parameters() {
        let (name, written) = (&argument.name.value, subject.written(argument.span));
        let declared = format!("the argument `{name}` is declared as `{written}`");
        if let ArgumentKind::Workspace(None) = argument.kind {
            complaints.push(format!("{declared}, so the C++ must take a `void*` there"));
            complaints
                .push(format!("{declared}, so the C++ must take a `size_t&` after its `void*`"));
        } else if let ArgumentKind::Struct { mutable: true, .. } = argument.kind {
            complaints.push(format!("{declared}, so the C++ must take a reference or a pointer to that type, without `const`"));
        } else {
            let is_const = matches!(argument.kind, ArgumentKind::Buffer { mutable: false, .. });
            let or_written = if is_const { ", or is not const and so needs `mut`" } else { "" };
            complaints
                .push(format!("{declared}, but the C++ parameter has another type{or_written}"));
        }
    }
    let mut count =
        format!("the C++ function must take {} parameters: its `args`", complaints.len());
    if may_end_in_stream(template) {
        count = format!(
            "the launcher must take {} parameters: its `args`, then the stream if it takes one",
            complaints.len() + 1
        );
        complaints.push("the launcher's last parameter must be a `cudaStream_t`".into());
    }
    let kernel = names::in_message(&kernel.name.value);
    let mut text = format!(
        "namespace ks::args {{\ntemplate <typename Function, typename... Given>\n\
         constexpr bool {}() {{\n  \
         using Check = Match<Function, Given...>;\n  \
         static_assert(Check::kCount, \"{kernel}: {count}\");\n",
        checker_name(subject)
    );
    for (index, complaint) in complaints.iter().enumerate() {
        let _ = writeln!(text, "  static_assert(Check::at({index}), \"{kernel}: {complaint}\");");
    }
    text + "  return true;\n}\n}  // namespace ks::args"
}
