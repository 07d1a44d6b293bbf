//! Shortens C++ names to what a person wants to read.
//!
//! Arguments share a budget of characters. Values and plain types come first, as they are short and
//! say much; then templates from left to right, as the later ones tend to be defaults.

use super::mangled;
use super::syntax::{Segment, Term};

const TARGET_LENGTH: usize = 100;
/// A kernel's first templated argument may take this many characters, however many others it has.
const FIRST_ARGUMENT: usize = 72;
/// A type counts as plain up to this length, which is that of `unsigned long long`.
const PLAIN: usize = 18;
const LONGEST: usize = 200;

pub fn name(term: &Term) -> String {
    clipped(Writer::run(term, TARGET_LENGTH))
}

pub fn unabridged(term: &Term) -> String {
    Writer::run(term, usize::MAX / 2)
}

/// Names a row of `--by argument`, without `const`, `*`, or any argument but a lone plain type.
pub fn argument(term: &Term) -> String {
    let segments = term.segments();
    if term.is_lambda() {
        let function = enclosing_function(segments).map_or("", |index| &segments[index].name);
        return clipped(format!("{function}::lambda"));
    }
    let Some(last) = segments.last() else { return name(term) };
    clipped(match last.arguments.as_deref() {
        None => last.name.clone(),
        Some([one @ Term::Path { .. }]) if plain_length(one).is_some() => {
            format!("{}<{}>", last.name, name(one))
        }
        Some(_) => format!("{}<…>", last.name),
    })
}

/// Names a symbol that cannot be demangled, by its template and the words in its arguments.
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

#[derive(Default)]
struct Writer {
    text: String,
    depth: usize,
    has_lambda: bool,
}

impl Writer {
    fn run(term: &Term, budget: usize) -> String {
        let mut writer = Writer::default();
        writer.term(term, budget);
        writer.text
    }

    /// Writes `term`, leaving out arguments so as to stop near a total length of `end`.
    fn term(&mut self, term: &Term, end: usize) {
        match term {
            Term::Value { enumeration: None, literal } => self.text.push_str(literal),
            Term::Value { enumeration: Some(name), literal } => {
                self.text.extend([name, "(", literal, ")"]);
            }
            Term::Path { segments, suffix } => {
                for (count, segment) in shown(segments).enumerate() {
                    self.text.push_str(if count > 0 { "::" } else { "" });
                    self.segment(segment, end);
                }
                self.text.push_str(suffix);
            }
        }
    }

    fn segment(&mut self, segment: &Segment, end: usize) {
        self.text.push_str(&segment.name);
        if let Some(arguments) = &segment.arguments {
            self.text.push('<');
            self.arguments(arguments, end);
            self.text.push('>');
        }
        self.has_lambda |= segment.lambda_parameters.is_some();
        // A lambda's first parameter is often all that shows the element type.
        if let Some([first, others @ ..]) = segment.lambda_parameters.as_deref() {
            self.text.push('(');
            self.term(first, end.max(self.text.len() + PLAIN));
            self.text.push_str(if others.is_empty() { ")" } else { ", …)" });
        }
    }

    fn arguments(&mut self, arguments: &[Term], end: usize) {
        let is_outermost = self.depth == 0;
        let (mut is_first_template, mut is_eliding) = (is_outermost, false);
        let mut reserved: usize = arguments.iter().filter_map(plain_length).map(|n| n + 2).sum();
        self.depth += 1;
        for (index, argument) in arguments.iter().enumerate() {
            let (start, plain) = (self.text.len(), plain_length(argument));
            reserved -= plain.map_or(0, |length| length + 2);
            let mut own_end = end.saturating_sub(reserved);
            if plain.is_none() && std::mem::take(&mut is_first_template) {
                own_end = own_end.max(start + FIRST_ARGUMENT);
            }
            let is_shown = match plain {
                Some(length) => is_outermost || start + length <= end,
                // The function that a lambda is in says the most of what a kernel does.
                None if !self.has_lambda && holds_lambda(argument) => true,
                None => start + bare_length(argument) <= own_end,
            };
            if is_shown || !is_eliding {
                self.text.push_str(if index > 0 { ", " } else { "" });
            }
            if is_shown {
                self.term(argument, own_end);
            } else if !is_eliding {
                self.text.push('…');
            }
            is_eliding = !is_shown;
        }
        self.depth -= 1;
    }
}

/// Picks the segments to show, leaving out namespaces and all between a lambda and its function.
fn shown(segments: &[Segment]) -> impl Iterator<Item = &Segment> {
    let function = enclosing_function(segments);
    let is_shown = move |&(index, segment): &(usize, &Segment)| match segments.get(index + 1) {
        None => true,
        Some(_) if function.is_some() => Some(index) == function,
        Some(next) => segment.arguments.is_some() || next.name.starts_with("operator"),
    };
    segments.iter().enumerate().filter(is_shown).map(|(_, segment)| segment)
}

fn enclosing_function(segments: &[Segment]) -> Option<usize> {
    let lambda = segments.iter().position(|segment| segment.lambda_parameters.is_some())?;
    segments[..lambda].iter().rposition(|segment| segment.name != "operator()")
}

/// Estimates the length of `term` with every argument left out.
fn bare_length(term: &Term) -> usize {
    match term {
        Term::Value { enumeration, literal } => {
            literal.len() + enumeration.as_ref().map_or(0, |name| name.len() + 2)
        }
        Term::Path { segments, suffix } => {
            let length =
                |each: &Segment| each.name.len() + each.arguments.as_ref().map_or(0, |_| 8);
            shown(segments).map(length).sum::<usize>() + suffix.len()
        }
    }
}

fn plain_length(term: &Term) -> Option<usize> {
    let is_plain = !term.is_lambda() && term.arguments().next().is_none();
    let is_value = matches!(term, Term::Value { .. });
    is_plain.then(|| bare_length(term)).filter(|length| is_value || *length <= PLAIN)
}

fn holds_lambda(term: &Term) -> bool {
    term.is_lambda() || term.arguments().any(holds_lambda)
}
