//! Builds a kernel's entry point, and its table of routes.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use kernsmith_spec::diagnostic::Diagnostic;
use kernsmith_spec::{Body, Kernel, Spec, TemplateRuns};

use super::lowering::{Interface, Lowered, LoweredRow};
use super::narrow::TunedChoice;
use super::{
    Arg, Dispatch, Entry, Key, KeyValue, OutputDtype, Route, Steps, Symbols, TunedProblem, names,
    text,
};

const LISTED_LINES: usize = 40;
const LISTED_VALUES: usize = 24;
const LINE_WIDTH: usize = 96;
pub(super) const USAGE_REMEDY: &str = "this library has only what was recorded. Build it without --usage; then, to trim it again, run this call with KERNSMITH_RECORD set to the usage file";

/// Puts routes into the order of a table, and merges those that differ only in their architectures.
fn sorted(mut routes: Vec<Route>) -> Vec<Route> {
    routes.sort_by(|a, b| (&a.keys, a.instance, &a.detail).cmp(&(&b.keys, b.instance, &b.detail)));
    routes.dedup_by(|later, kept| {
        let is_same = (&later.keys, later.instance, &later.detail)
            == (&kept.keys, kept.instance, &kept.detail);
        if is_same {
            kept.archs.append(&mut later.archs);
            kept.archs.sort();
            kept.archs.dedup();
        }
        is_same
    });
    routes.sort_by(|a, b| {
        (&a.keys, Reverse(a.archs.last())).cmp(&(&b.keys, Reverse(b.archs.last())))
    });
    routes
}

pub(super) fn entry(
    spec: &Spec,
    kernel: &Kernel,
    interface: Interface,
    routes: Vec<Route>,
    companions: Vec<Option<usize>>,
    tuned_choices: &[TunedChoice],
) -> Entry {
    let stages = sorted(routes.iter().flat_map(|route| route.stages.clone()).collect());
    let routes = sorted(routes);
    let own = kernel.doc.iter().map(|line| text::doc_safe(line)).collect();
    let paragraphs = [own, interface.doc, built_for(&interface.dispatch.keys, &routes)];
    let paragraphs: Vec<Vec<String>> =
        paragraphs.into_iter().filter(|lines: &Vec<_>| !lines.is_empty()).collect();
    let (library, name) = (&spec.name.value, &kernel.name.value);
    let is_tried = spec.template_runs != TemplateRuns::Never
        && matches!(kernel.body, Body::Template(_))
        && interface.signature.why_no_problem_fits().is_none();
    let (signature, symbol) = (&interface.signature, names::entry_symbol(library, name));
    let (launches, takes_tensors) = (!signature.gives_address, signature.takes_tensors());
    let can_be_forced = matches!(interface.dispatch.steps, Steps::Delegated { force: Some(_), .. });
    let hidden = |purpose| names::hidden_symbol(library, purpose, name);
    let other_symbols = Symbols {
        workspace: launches.then(|| format!("{symbol}_workspace")),
        outputs: signature.args.iter().any(Arg::is_output).then(|| names::outputs_symbol(&symbol)),
        driver_function: (!launches).then(|| format!("{symbol}_function")),
        checked: (launches && !takes_tensors).then(|| hidden("checked")),
        packed: names::packed_symbol(library, name),
        trial: is_tried.then(|| hidden("trial")),
        force: can_be_forced.then(|| hidden("force")),
    };
    Entry {
        tuned: tuned(name, &interface.dispatch, &routes, tuned_choices),
        output_dtypes: Vec::new(),
        untunable: interface.tunable.err(),
        reference: None,
        is_reference: false,
        other_symbols,
        remedy: remedy(spec),
        kernel: name.clone(),
        function: names::function(name),
        symbol,
        doc: paragraphs.join(&String::new()),
        params: interface.params,
        rust: Default::default(),
        signature: interface.signature,
        dispatch: interface.dispatch,
        routes,
        stages,
        companions,
        problems: interface.problems,
        span: kernel.name.span,
    }
}

/// Lists the outputs of each request, with the default first: the usual one if the spec has it, and
/// otherwise the widest. `rows` must not have been narrowed by a usage or a tuning file. A call that
/// was not recorded then fails, and does not take another dtype.
pub(super) fn output_dtypes(interface: &Interface, rows: &[LoweredRow]) -> Vec<OutputDtype> {
    let key_of = |name: &str| interface.dispatch.keys.iter().position(|key| key.name == name);
    let places: Vec<usize> = interface.params.iter().filter_map(|it| key_of(&it.name)).collect();
    let ranked = rows.iter().filter(|it| it.row.trimmed.is_none()).filter_map(|lowered| {
        let computation = lowered.computation.as_ref()?;
        let (input, output) = computation.dtypes();
        let params: Vec<KeyValue> = places.iter().map(|&at| lowered.keys[at].clone()).collect();
        Some((
            params,
            input,
            Reverse((output == computation.usual_output(), output.bits(), output)),
        ))
    });
    let row = |(params, input, Reverse((_, _, output)))| OutputDtype { params, input, output };
    ranked.collect::<BTreeSet<_>>().into_iter().map(row).collect()
}

fn tuned(
    kernel: &str,
    dispatch: &Dispatch,
    routes: &[Route],
    tuned_choices: &[TunedChoice],
) -> Vec<TunedProblem> {
    let mut by_names: HashMap<(&str, &str), Vec<&TunedChoice>> = HashMap::new();
    tuned_choices
        .iter()
        .for_each(|it| by_names.entry((&it.request, &it.choice)).or_default().push(it));
    let mut tuned = Vec::new();
    for (index, route) in routes.iter().enumerate().filter(|_| !tuned_choices.is_empty()) {
        let (request, choice) = dispatch.names(kernel, &route.keys);
        for TunedChoice { sms, coordinates, .. } in
            by_names.get(&(&*request, &*choice)).into_iter().flatten()
        {
            if route.archs.iter().any(|arch| arch.sm == sms.start) {
                tuned.push(TunedProblem {
                    route: index,
                    sms: sms.clone(),
                    coordinates: coordinates.clone(),
                });
            }
        }
    }
    tuned
}

fn remedy(spec: &Spec) -> &'static str {
    if spec.usage.is_some() {
        USAGE_REMEDY
    } else if spec.only.is_empty() && spec.skip.is_empty() {
        "add it to the spec"
    } else {
        "build without --only and --skip, or add it to the spec"
    }
}

/// Describes the routes for a kernel's documentation. Routes that differ only in their last key
/// share a line.
fn built_for(keys: &[Key], routes: &[Route]) -> Vec<String> {
    if routes.is_empty() {
        return vec!["Nothing was built for this kernel.".into()];
    }
    let Some((last, leading)) = keys.split_last() else { return Vec::new() };
    let mut lines: BTreeMap<String, Vec<&str>> = BTreeMap::new();
    let mut groups = routes.chunk_by(|a, b| a.keys[..leading.len()] == b.keys[..leading.len()]);
    for group in groups.by_ref().take(LISTED_LINES) {
        let named = leading.iter().zip(&group[0].keys);
        let start = named.map(|(key, value)| format!("{}={} ", key.name, value.name)).collect();
        let mut values: Vec<&str> =
            group.iter().map(|route| &*route.keys[leading.len()].name).collect();
        values.dedup();
        if values.len() > LISTED_VALUES {
            values.splice(LISTED_VALUES.., ["..."]);
        }
        lines.insert(start, values);
    }
    let line = |(start, values): (String, Vec<&str>)| {
        wrapped(&format!("- {start}{}={}", last.name, values.join(", ")))
    };
    let rest = groups.next().map(|_| "- and more, which `kernsmith plan` lists".to_owned());
    ["Built for:".into()].into_iter().chain(lines.into_iter().flat_map(line)).chain(rest).collect()
}

/// Wraps one item of a list, and indents its later lines.
fn wrapped(item: &str) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for word in item.split(' ') {
        match lines.last_mut() {
            Some(line) if line.len() + 1 + word.len() <= LINE_WIDTH => *line += &format!(" {word}"),
            Some(_) => lines.push(format!("  {word}")),
            None => lines.push(word.into()),
        }
    }
    lines
}

/// Refuses two rows that one call would both match, yet that do different things.
pub(super) fn check_distinct(kernel: &Kernel, lowered: &Lowered) -> Result<(), Diagnostic> {
    let Some(interface) = &lowered.interface else { return Ok(()) };
    let passed = &interface.dispatch.keys[..interface.dispatch.decisive()];
    let mut seen: HashMap<(&[KeyValue], u16), &LoweredRow> = HashMap::new();
    for row in &lowered.lowered_rows {
        for arch in &row.archs {
            let earlier = *seen.entry((&row.keys, arch.sm)).or_insert(row);
            if effect(earlier) != effect(row) {
                return Err(ambiguity(kernel, passed, earlier, row));
            }
        }
    }
    Ok(())
}

fn effect<'a>(lowered: &'a LoweredRow) -> impl PartialEq + 'a {
    let LoweredRow { instantiation, detail, row, .. } = lowered;
    (&instantiation.cpp, &instantiation.context, detail, &row.defines)
}

fn ambiguity(
    kernel: &Kernel,
    keys: &[Key],
    earlier: &LoweredRow,
    later: &LoweredRow,
) -> Diagnostic {
    let (earlier, later) = (earlier.row, later.row);
    let choice = format!("a call cannot choose between {} and {}", earlier.label, later.label);
    if let Body::Family(_) = kernel.body {
        let keys: Vec<&str> = keys.iter().map(|key| key.name.as_str()).collect();
        return Diagnostic::error(
            later.span,
            match keys.is_empty() {
                true => format!("{choice}, since no operand has an axis as its dtype"),
                false => format!("{choice}, since it passes only these: {}", keys.join(", ")),
            },
            if kernel.expr.is_some() {
                "make them separate kernels, or let the expression take the value as an input"
            } else {
                "make them separate kernels"
            },
        );
    }
    let mut axes = later.values.iter().chain(&earlier.values);
    let value = |row: &'_ super::rows::Row, axis: &str| row.get(axis).map(|own| own.value.clone());
    let differing = axes.find(|(axis, _)| value(earlier, axis) != value(later, axis));
    let (axis, span) = differing.map_or(("", later.span), |(axis, own)| (axis, own.span));
    Diagnostic::error(span, choice, format!("set `{axis}` in `params`, `select` or `prefer`"))
}
