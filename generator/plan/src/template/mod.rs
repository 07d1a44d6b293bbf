//! Lowers a user's own template: its instantiations, its signature and its dispatcher.

mod calls;
mod choices;
mod expressions;
mod impossible_problems;
mod instantiate;
mod keys;
mod launch_limits;
mod per_row;
mod problems;
mod reachability;
pub(crate) mod reference;
mod shapes;
mod signature;
mod tables;
mod warnings;

use kernsmith_spec::diagnostic::{Diagnostic, Diagnostics, Span};
use kernsmith_spec::expr::runtime::Variable;
use kernsmith_spec::{Form, Kernel, Spec, Template};

use self::instantiate::Instantiator;
use self::keys::Keys;
use self::tables::Tables;
use super::lowering::{Interface, Lowered, LoweredRow, Lowering};
use super::rows::{Row, Rows};
use super::{Code, Compilation, Dispatch, LeftOut, Preference, Steps, includes, text};

type Result<T> = std::result::Result<T, Diagnostic>;

/// Holds the kernel and its rows, which every step of the lowering reads.
struct Subject<'a, 'r> {
    spec: &'a Spec,
    kernel: &'a Kernel,
    template: &'a Template,
    rows: &'r Rows<'r>,
    /// `select` can read these arguments.
    variables: Vec<Variable>,
    /// Lengths, `launch` and `prefer` can read these arguments. In those, a name that an axis also
    /// has means the axis.
    later_variables: Vec<Variable>,
}

impl Subject<'_, '_> {
    /// Returns the spec's text at `span`, made safe for a comment or a string.
    fn written(&self, span: Span) -> String {
        let text = self.spec.sources.text(span);
        let unquoted =
            ['"', '\''].into_iter().find_map(|quote| text.strip_prefix(quote)?.strip_suffix(quote));
        text::doc_safe(&unquoted.unwrap_or(text).split_whitespace().collect::<Vec<_>>().join(" "))
    }
}

pub(super) fn lower<'r>(
    template: &Template,
    lowering: &mut Lowering,
    kernel: &Kernel,
    rows: &'r Rows<'r>,
    diagnostics: &mut Diagnostics,
) -> Option<Lowered<'r>> {
    if !rows.is_complete {
        return None;
    }
    let mut subject = Subject {
        spec: lowering.spec,
        kernel,
        template,
        rows,
        variables: Vec::new(),
        later_variables: Vec::new(),
    };
    let mut errors = expressions::check_fixed(&subject);
    if errors.is_empty() {
        subject.variables = signature::variables(&subject);
        subject.later_variables = subject.variables.clone();
        subject.later_variables.retain(|variable| !rows.vocabulary.is_axis(&variable.name));
        warnings::find(&subject).into_iter().for_each(|doubt| diagnostics.push(doubt));
        errors = expressions::check_run_time(&subject);
    }
    let has_entry = template.form != Form::Text && subject.spec.goal.has_library();
    let keys = has_entry.then(|| Keys::new(&subject, lowering, &mut errors));
    if errors.is_empty() {
        match lower_checked(&subject, keys, diagnostics) {
            Ok(lowered) => return Some(lowered),
            Err(error) => errors.push(error),
        }
    }
    errors.into_iter().for_each(|error| diagnostics.push_once(error));
    None
}

fn lower_checked<'r>(
    subject: &Subject<'_, 'r>,
    keys: Option<Keys>,
    diagnostics: &mut Diagnostics,
) -> Result<Lowered<'r>> {
    let mut instantiator = Instantiator::new(subject);
    let lowered = |row: &'r Row| {
        let instantiation = instantiator.instantiate(row)?;
        Ok(LoweredRow {
            name_in_module: instantiate::name_in_module(subject, row, &instantiation.cpp)?,
            archs: row.archs.clone(),
            row,
            keys: keys.as_ref().map_or(Ok(Vec::new()), |keys| keys.of(row))?,
            instantiation,
            detail: String::new(),
            computation: None,
            unreachable: None,
            is_only_for_tuning: false,
            stages: Vec::new(),
        })
    };
    let mut lowered_rows = subject.rows.kept.iter().map(lowered).collect::<Result<Vec<_>>>()?;
    let interface =
        keys.map(|keys| interface(subject, keys, &mut lowered_rows, diagnostics)).transpose()?;
    Ok(Lowered { interface, lowered_rows })
}

fn interface(
    subject: &Subject,
    keys: Keys,
    lowered_rows: &mut [LoweredRow],
    diagnostics: &mut Diagnostics,
) -> Result<Interface> {
    let signature = signature::signature(subject, &keys)?;
    let mut tables = Tables::default();
    let choices = choices::Choices::new(subject, &keys, lowered_rows, &mut tables)?;
    reachability::check_rules(subject, &keys, &choices)?;
    reachability::mark_unreachable(&keys, &choices, lowered_rows);

    launch_limits::check(subject)?;
    let (names, opening) = calls::opening(subject, &signature)?;
    let rules = choices.preference(&keys);
    let ending = calls::ending(subject, &keys, &signature, lowered_rows, &mut tables)?;
    let selection = [tables.declarations(), opening, choices.selection(&keys)].concat();
    let statements = [&selection, &rules, &ending].into_iter().flatten().map(String::as_str);
    let compilation = compilation(subject, lowered_rows, statements)?;

    let written = subject.written(subject.template.cpp.span);
    let summary = match signature.gives_address {
        true => format!("Finds an instance of `{written}`."),
        false => format!("Runs `{written}`."),
    };
    let namespace = subject.template.namespace.clone();
    let arguments = problems::Arguments::new(&signature);
    let preference = (!choices.rules.is_empty()).then(|| Preference {
        rules,
        coordinates: arguments.coordinates(),
        is_guarded: subject.template.is_guarded(),
        left_out: LeftOut::default(),
    });
    Ok(Interface {
        problems: arguments.problems(subject, diagnostics),
        tunable: arguments.tunable(subject, &signature),
        companions: Vec::new(),
        doc: if subject.kernel.doc.is_empty() { vec![summary] } else { Vec::new() },
        dispatch: Dispatch {
            stages: None,
            header: "call.h",
            keys: keys.axes.iter().map(|axis| axis.key.clone()).collect(),
            detail_type: "std::uint32_t".into(),
            speed_keys: keys.axes.len() - keys.decisive,
            steps: Steps::Scripted { namespace, names, selection, preference, ending },
            sizes: arguments.recording(subject),
            compilation,
        },
        params: keys.params,
        signature,
        helpers: vec!["call_impl.h"],
    })
}

/// Only `cpp("…")` makes the dispatcher need the user's headers.
fn compilation<'a>(
    subject: &Subject,
    lowered_rows: &[LoweredRow],
    statements: impl Iterator<Item = &'a str> + Clone,
) -> Result<Option<Compilation>> {
    let (Some(cpp), Some(first)) = (expressions::first_cpp(subject.template), lowered_rows.first())
    else {
        return Ok(None);
    };
    let context = &first.instantiation.context;
    let differs = |other: &LoweredRow| {
        other.row.defines != first.row.defines || other.instantiation.context != *context
    };
    if lowered_rows.iter().any(differs) {
        return Err(Diagnostic::error(
            cpp,
            "`cpp(\"…\")` is compiled once for all rows, but `defines` or `include` differ by row",
            "make those the same in every row, or split the kernel",
        ));
    }
    let (includes, requires) = includes::gather([&**context].into_iter(), statements);
    // None of its device code runs, and a header may refuse the older architectures.
    let newest = lowered_rows.iter().flat_map(|lowered| &lowered.row.archs).max();
    Ok(Some(Compilation {
        archs: newest.into_iter().copied().collect(),
        flags: subject.kernel.flags.clone(),
        defines: first.row.defines.clone(),
        includes,
        requires,
        code: Code::UsersHostCode,
    }))
}
