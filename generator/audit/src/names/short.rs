//! Names as a person wants to read them.

use super::mangled;
use super::syntax::{Segment, Term};

/// Deep arguments give way until a name is about this long.
const COMFORTABLE: usize = 100;
const LONGEST: usize = 200;
const DEEPEST: usize = 4;

pub fn name(term: &Term) -> String {
    let mut text = String::new();
    for depth in (1..=DEEPEST).rev() {
        text.clear();
        write(&mut text, term, depth);
        if text.len() <= COMFORTABLE {
            break;
        }
    }
    clipped(text)
}

/// A type as a row of `--by argument`: no `const` or `*`, and no arguments but a lone plain one.
pub fn argument(term: &Term) -> String {
    let mut text = String::new();
    let is_plain = |term: &Term| term.segments().len() <= 2 && term.arguments().next().is_none();
    let has_one = term.arguments().count() == 1 && term.arguments().all(is_plain);
    match term {
        Term::Value { .. } => write(&mut text, term, 0),
        Term::Path { segments, .. } if term.is_lambda() => {
            let function = segments.iter().take_while(|each| each.lambda_parameters.is_none());
            text = format!("{}::lambda", function.last().map_or("", |function| &function.name));
        }
        Term::Path { segments, .. } => write_path(&mut text, segments, has_one.into(), false),
    }
    clipped(text)
}

/// The template, and the words that its arguments mention.
pub fn undemangled(symbol: &str) -> String {
    let Some(template) = mangled::template(symbol) else { return clipped(symbol.to_owned()) };
    let mut words: Vec<&str> = Vec::new();
    for word in mangled::identifiers(symbol) {
        if words.len() < 8 && !words.contains(&word) && !template.split("::").any(|w| w == word) {
            words.push(word);
        }
    }
    let name = template.rsplit("::").next().unwrap_or_default();
    words.push("…");
    clipped(format!("{name}<{}>", words.join(" ")))
}

fn clipped(mut text: String) -> String {
    if let Some((end, _)) = text.char_indices().nth(LONGEST) {
        text.truncate(end);
        text.push('…');
    }
    text
}

/// Shows `depth` levels of arguments.
fn write(text: &mut String, term: &Term, depth: usize) {
    match term {
        Term::Value { enumeration: None, literal } => text.push_str(literal),
        Term::Value { enumeration: Some(name), literal } => text.extend([name, "(", literal, ")"]),
        Term::Path { segments, suffix } => {
            write_path(text, segments, depth, true);
            text.push_str(suffix);
        }
    }
}

fn write_path(text: &mut String, segments: &[Segment], depth: usize, keeps_lambdas: bool) {
    let lambda = segments.iter().position(|segment| segment.lambda_parameters.is_some());
    let function = lambda.and_then(|lambda| {
        segments[..lambda].iter().rposition(|segment| segment.name != "operator()")
    });
    let is_shown = |&(index, segment): &(usize, &Segment)| {
        let is_owner =
            segments.get(index + 1).is_some_and(|next| next.name.starts_with("operator"));
        index + 1 == segments.len()
            || Some(index) == function
            || lambda.is_none() && (segment.arguments.is_some() || is_owner)
    };
    for (count, (_, segment)) in segments.iter().enumerate().filter(is_shown).enumerate() {
        text.extend([if count > 0 { "::" } else { "" }, &segment.name]);
        if let Some(arguments) = &segment.arguments {
            text.push('<');
            // The function that a lambda is in says the most of what a kernel does.
            let is_kept = |term: &Term| depth > 0 || keeps_lambdas && holds_lambda(term);
            let items = arguments.iter().map(|term| is_kept(term).then_some(term));
            write_list(text, items, depth.saturating_sub(1));
            text.push('>');
        }
        // A lambda's first parameter is often all that shows the element type.
        if let Some([first, others @ ..]) = segment.lambda_parameters.as_deref() {
            text.push('(');
            write_list(text, [Some(first)].into_iter().chain(others.iter().map(|_| None)), 1);
            text.push(')');
        }
    }
}

/// Each run of `None` is one `…`.
fn write_list<'a>(text: &mut String, items: impl Iterator<Item = Option<&'a Term>>, depth: usize) {
    let mut items: Vec<_> = items.collect();
    items.dedup_by(|one, other| one.is_none() && other.is_none());
    for (index, item) in items.into_iter().enumerate() {
        text.push_str(if index > 0 { ", " } else { "" });
        match item {
            Some(term) => write(text, term, depth),
            None => text.push('…'),
        }
    }
}

fn holds_lambda(term: &Term) -> bool {
    term.is_lambda() || term.arguments().any(holds_lambda)
}
