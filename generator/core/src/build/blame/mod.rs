//! Says which part of the spec a compiler's or a linker's error is about.

mod parse;

use std::collections::BTreeSet;

use kernsmith_plan::{Instance, Plan, Unit, names};
use kernsmith_spec::diagnostic::Span;

use self::parse::CompilerError;
pub use self::parse::cited_files;
use super::compile::Object;
use super::flags::NvccSource;
use crate::emit::{File, Kind};
use crate::error::Error;

/// A message shows at most this many items of a list.
const SHOWN: usize = 4;

/// Explains nvcc's `output` in terms of the spec.
///
/// `compile` runs nvcc on other text in the source's place and returns its output. It is `None` if
/// the source did not even get through the preprocessor.
pub fn compile_error(
    plan: &Plan,
    source: &NvccSource<'_>,
    output: &str,
    compile: Option<&dyn Fn(&str) -> String>,
) -> Error {
    let file = source.file;
    let errors = parse::read(output, &file.path);
    let what = source_name(plan, file);
    let mut parts = Vec::new();
    if let Some(first) = errors.first() {
        // Errors that follow one in a header may be its consequences.
        let first_instance = match (first.line, compile) {
            (Some(line), _) => instance_at(file, line),
            (None, Some(compile)) => bisect_instances(file, first, compile),
            (None, None) => None,
        };
        parts = match first_instance {
            Some(instance) => about_instances(plan, file, instance, &errors),
            None => about_kernels(plan, file, first).into_iter().collect(),
        };
    }
    let is_customised =
        source.compilation.is_some_and(|each| !each.flags.is_empty() || !each.defines.is_empty());
    let help = if is_customised {
        "\n  help: check the `flags` and `defines` too; they also apply to Kernsmith's and \
         CUDA's headers"
    } else {
        ""
    };
    parts.push(format!(
        "cannot compile {what}: {output}{help}\n  \
         note: the output folder was not changed; `kernsmith generate` writes these sources"
    ));
    Error::failed(parts.join("\n\nerror: "))
}

fn source_name(plan: &Plan, file: &File) -> String {
    let is_reference =
        |kernel: &str| plan.entries.iter().any(|it| it.is_reference && it.kernel == kernel);
    match file.kind {
        Kind::Device(unit) => {
            let unit = &plan.units[unit];
            let kernels = unit.instances.iter().map(|&index| &*plan.instances[index].kernel);
            match Vec::from_iter(BTreeSet::from_iter(kernels))[..] {
                [only] if is_reference(only) => {
                    format!("{} ({})", names::in_message(only), file.path)
                }
                _ => format!("unit `{}` ({})", unit.name, file.path),
            }
        }
        Kind::Module(source) => {
            format!("module `{}` for {}", plan.modules[source.module].unit.name, source.arch)
        }
        _ => file.path.clone(),
    }
}

fn instance_at(file: &File, line: usize) -> Option<usize> {
    let after = file.blocks.partition_point(|&(first_line, _)| first_line <= line);
    Some(file.blocks[after.checked_sub(1)?].1)
}

/// Finds the instance that causes `error`, by bisecting for the shortest prefix of the unit that
/// has it. Prefixes are compiled because an instance's block of text may need the earlier blocks.
fn bisect_instances(
    file: &File,
    error: &CompilerError<'_>,
    compile: &dyn Fn(&str) -> String,
) -> Option<usize> {
    let compiles_before = |&(first_line, _): &(usize, usize)| {
        let start: String = file.text.split_inclusive('\n').take(first_line - 1).collect();
        let output = compile(&start);
        parse::read(&output, &file.path).iter().all(|other| other.message != error.message)
    };
    // The headers alone come first: they are the quickest to compile, and often the cause.
    let (first, rest) = file.blocks.split_first()?;
    compiles_before(first).then(|| file.blocks[rest.partition_point(compiles_before)].1)
}

/// Writes a paragraph per cause, which names the first instance that has it and lists the others.
fn about_instances(
    plan: &Plan,
    file: &File,
    first: usize,
    errors: &[CompilerError<'_>],
) -> Vec<String> {
    let mut seen = BTreeSet::new();
    let mut causes: Vec<(String, Vec<&Instance>)> = Vec::new();
    for (position, error) in errors.iter().enumerate() {
        let cited = error.line.and_then(|line| instance_at(file, line));
        let Some(index) = cited.or((position == 0).then_some(first)) else { continue };
        let (instance, cause) = (&plan.instances[index], cause(file, error));
        // Each wrong argument has an assertion of its own.
        if !seen.insert(index) && !cause.starts_with(ASSERTION) {
            continue;
        }
        match causes.iter_mut().find(|(known, by)| *known == cause && by[0].span == instance.span) {
            Some((_, instances)) if instances.iter().any(|it| it.symbol == instance.symbol) => {}
            Some((_, instances)) => instances.push(instance),
            None => causes.push((cause, vec![instance])),
        }
    }
    let paragraph = |(cause, instances): &(String, Vec<&Instance>)| {
        let (instance, others) = (instances[0], &instances[1..]);
        let [place, row] = [instance.span, instance.row_span].map(|span| place(plan, span));
        let mut text = format!(
            "{cause}\n  instance: {}\n  request: {}\n  asked for at: {place}",
            first_line(&instance.cpp),
            listed(instance.requests.iter().map(|it| names::in_message(it))),
        );
        if row != place {
            text += &format!("\n  row from: {row}");
        }
        if !others.is_empty() {
            let requests = others.iter().flat_map(|other| other.requests.first());
            let requests = requests.map(|it| names::in_message(it));
            text += &format!("\n  likewise: {}", listed(requests));
        }
        text
    };
    causes.iter().take(SHOWN).map(paragraph).collect()
}

fn about_kernels(plan: &Plan, file: &File, error: &CompilerError<'_>) -> Option<String> {
    let kernels = kernels(plan, file.kind)?;
    let part = match file.kind {
        Kind::Entry(_) => "its entry point, which holds its headers, `defines` and `cpp(\"…\")`",
        _ => "its headers or `defines`, before any instance",
    };
    let mut text = format!("{}\n  kernel: {kernels}\n  in: {part}", cause(file, error));
    if ["No such file", "file not found"].iter().any(|words| error.message.contains(words)) {
        text += "\n  help: check `include`, or add the header's folder to `include_dirs`";
        if ["cutlass/", "cute/"].iter().any(|folder| error.message.contains(folder)) {
            text += "; CUTLASS needs `requires: [cutlass]`";
        }
    }
    Some(text)
}

/// Explains the linker's `output`, naming the kernels that use each undefined symbol.
pub fn link_error(plan: &Plan, objects: &[&Object], output: &str) -> Error {
    let mut seen = BTreeSet::new();
    let mut parts = Vec::new();
    let mut kind = None;
    for line in output.lines() {
        let is_named = |object: &&&Object| line.contains(&*object.member.to_string_lossy());
        kind = objects.iter().find(is_named).map(|object| object.kind).or(kind);
        let symbol = line.split_once("undefined reference to ").map(|(_, symbol)| symbol);
        if let Some(symbol) = symbol.map(|symbol| symbol.trim_matches(['`', '\'']))
            && let Some(kernels) = kind.and_then(|kind| kernels(plan, kind))
            && seen.len() < SHOWN
            && seen.insert(symbol)
        {
            parts.push(format!(
                "`{symbol}` is used but never defined\n  kernel: {kernels}\n  \
                 help: add the file that defines it to `include`, or name its library in `flags`, \
                 as in `-lcuda`; if your program defines it, build with `--emit static`"
            ));
        }
    }
    parts.push(format!("cannot link lib{}.so: {output}", plan.name));
    Error::failed(parts.join("\n\nerror: "))
}

/// Lists the kernels that a source serves, each with its location in the spec.
fn kernels<'a>(plan: &'a Plan, kind: Kind) -> Option<String> {
    let of_unit = |unit: &'a Unit| {
        let instances = unit.instances.iter().map(|&index| &plan.instances[index]);
        instances.map(|instance| (instance.span, &*instance.kernel)).collect()
    };
    let kernels: BTreeSet<(Span, &str)> = match kind {
        Kind::Device(unit) => of_unit(&plan.units[unit]),
        Kind::Module(source) => of_unit(&plan.modules[source.module].unit),
        Kind::Entry(entry) => [(plan.entries[entry].span, &*plan.entries[entry].kernel)].into(),
        _ => return None,
    };
    let located = |(span, name)| format!("{} at {}", names::in_message(name), place(plan, span));
    Some(listed(kernels.into_iter().map(located)))
}

const ASSERTION: &str = "static assertion failed";

fn cause(file: &File, error: &CompilerError<'_>) -> String {
    let reason = error.message.strip_prefix(ASSERTION).and_then(|r| r.strip_prefix(" with \""));
    match reason.and_then(|reason| reason.strip_suffix('"')) {
        Some(reason) => {
            // nvcc prints each backtick of an assertion's text as a question mark.
            let start = file.text.replace('`', "?").find(reason);
            let written = start.map_or(reason, |start| &file.text[start..start + reason.len()]);
            format!("{ASSERTION}: {written}")
        }
        None => error.message.to_owned(),
    }
}

fn place(plan: &Plan, span: Span) -> String {
    plan.sources.place(span).to_string()
}

/// Shortens an instance to one line, since a spec's raw `text` may be long.
fn first_line(cpp: &str) -> String {
    let cpp = cpp.trim();
    cpp.split_once('\n').map_or(cpp.to_owned(), |(first, _)| format!("{first} ..."))
}

fn listed(items: impl Iterator<Item = String>) -> String {
    let items: Vec<String> = items.collect();
    match items.split_at_checked(SHOWN) {
        Some((shown, rest)) if !rest.is_empty() => {
            format!("{} and {} more", shown.join(", "), rest.len())
        }
        _ => items.join(", "),
    }
}

#[cfg(test)]
mod tests {
    use kernsmith_spec::{Options, TemplateRuns};

    use super::*;
    use crate::emit::emit;
    use crate::pipeline::plan_text;

    #[test]
    fn an_error_in_a_reference_names_the_kernel_that_it_checks() {
        let spec = "name: own\narchs: [sm_80]\nkernels:\n  sumsq:
    global: sumsq<{block}>
    matrix: {block: [128]}
    args: {x: 'mut f32[n]', n: i32}
    launch: {grid: 1, block: block}
    problems: [{n: 9}]
    reference: {global: plian, include: plain.cuh}";
        let options = Options { template_runs: TemplateRuns::Checked, ..Options::default() };
        let plan = plan_text("spec.yaml", spec, &options).unwrap().plan;
        let index = plan.instances.iter().position(|it| it.cpp == "plian").unwrap();
        let files = emit(&plan);
        let file = files.iter().find(|file| file.blocks.iter().any(|it| it.1 == index)).unwrap();
        let output = format!("{}({}): error: it is undefined", file.path, file.blocks[0].0);
        let errors = parse::read(&output, &file.path);

        let of_instance = about_instances(&plan, file, index, &errors).concat();
        assert!(of_instance.contains("request: the reference of `sumsq` for block=128\n"));
        let of_header = about_kernels(&plan, file, &errors[0]).unwrap();
        assert!(of_header.contains("kernel: the reference of `sumsq` at spec.yaml:10"));
        assert!(source_name(&plan, file).starts_with("the reference of `sumsq` ("));
        assert!(file.text.contains("\"the reference of `sumsq`: the C++ function must take 2"));
    }
}
