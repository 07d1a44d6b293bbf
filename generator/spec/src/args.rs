//! Reads a template's `args` and `launch_args`.

mod common_mistakes;
mod overlaps;
mod shapes;

use std::collections::HashSet;
use std::ops::Range;

use super::reader::{Reader, is_identifier, trimmed};
use super::yaml::{Entry, Kind, Node, Scalar};
use super::{Argument, ArgumentKind, Form};
use crate::diagnostic::Wording;
use crate::dtype::Dtype;
use crate::expr::{self, Expr};
use crate::wording;

const EXAMPLE: &str = "args: {x: \"mut f32[n]\", n: i64}";

impl Reader<'_> {
    pub fn args(
        &mut self,
        own: Option<&Node>,
        for_launch: Option<&Node>,
        form: Form,
    ) -> Vec<Argument> {
        let mut entries: Vec<(&Entry, bool)> = Vec::new();
        for (node, is_for_launch) in [(own, false), (for_launch, true)] {
            let maps = self.each(node.map_or(&[][..], Node::items), |reader, item| {
                reader.map(item, "a map from each argument's name to its type", EXAMPLE)
            });
            entries.extend(maps.into_iter().flatten().map(|entry| (entry, is_for_launch)));
        }
        let mut names = HashSet::new();
        let mut seen = Seen::default();
        let mut args = self.each(&entries, |reader, &(entry, is_for_launch)| {
            if !names.insert(&entry.key) {
                let message = format!("the argument `{}` appears twice", entry.key);
                reader.error(entry.key_span, message, "give each argument its own name");
                return None;
            }
            let Some(argument) = reader.argument(entry, is_for_launch) else {
                reader.mark_undefined(&entry.key);
                return None;
            };
            let Some((message, remedy)) = seen.refusal(&argument, form) else {
                return Some(argument);
            };
            reader.error(argument.span, message, remedy);
            None
        });
        // A length may use a later argument, whose error was only found afterwards.
        args.retain(|argument| match &argument.kind {
            ArgumentKind::Buffer { length, .. } | ArgumentKind::Workspace(Some(length)) => {
                self.is_intact(length)
            }
            _ => true,
        });
        args
    }

    fn argument(&mut self, entry: &Entry, is_for_launch: bool) -> Option<Argument> {
        let name = self.identifier("argument", &entry.key, entry.key_span);
        let kind = self.argument_kind(&entry.value);
        Some(Argument { name: name?, kind: kind?, span: entry.value.span, is_for_launch })
    }

    fn argument_kind(&mut self, node: &Node) -> Option<ArgumentKind> {
        // YAML reads `[T]` as a list.
        if let Kind::List(items) = &node.kind
            && let [Node { kind: Kind::Scalar(element), .. }] = &items[..]
        {
            let (message, remedy) = common_mistakes::slice(&element.text, false);
            self.error(node.span, message, remedy);
            return None;
        }
        let scalar = self.scalar(node, "a type", "x: mut f32[n]")?;
        let text = &*scalar.text;
        let whole = trimmed(text, 0..text.len());
        let parts = Parts::new(text, whole.clone());
        let start = whole.start + if parts.mutable && !parts.is_output { "mut".len() } else { 0 };
        if let Some(name) = struct_name(text, trimmed(text, start..whole.end)) {
            let cpp = self.text(scalar, name, node.span)?;
            return Some(ArgumentKind::Struct { cpp, rust: None, mutable: parts.mutable });
        }
        if &text[whole] == "stream" {
            return Some(ArgumentKind::Stream);
        }
        if let Some((message, remedy)) = common_mistakes::explain(text, &parts) {
            self.error(node.span, message, remedy);
            return None;
        }
        if let Some(extents) = parts.extents(text) {
            let element = self.element(scalar, parts.element.clone());
            let (length, shape) = self.shape(scalar, &parts, &extents, node.span)?;
            let (mutable, shape) = (parts.mutable, Some(shape));
            return Some(ArgumentKind::Buffer { element: element?, length, mutable, shape });
        }
        let length = parts.length.map(|range| self.expression_in(scalar, range));
        if &text[parts.element.clone()] == "workspace" {
            return Some(ArgumentKind::Workspace(match length {
                Some(bytes) => Some(bytes?),
                None => None,
            }));
        }
        let element = self.element(scalar, parts.element)?;
        Some(match length {
            Some(length) => ArgumentKind::Buffer {
                element,
                length: length?,
                mutable: parts.mutable,
                shape: None,
            },
            None => ArgumentKind::Scalar(element),
        })
    }

    fn element(&mut self, scalar: &Scalar, range: Range<usize>) -> Option<Expr> {
        let dtype = match &scalar.text[range.clone()] {
            "usize" | "size_t" | "std::size_t" => Some(Dtype::U64),
            "isize" | "ptrdiff_t" | "std::ptrdiff_t" => Some(Dtype::I64),
            // An identifier may name an axis, so planning decides whether it is a dtype.
            written => Dtype::parse(written).filter(|_| !is_identifier(written)),
        };
        match dtype {
            Some(dtype) => Some(Expr {
                kind: expr::Kind::Name(dtype.name().to_owned()),
                span: scalar.locator(self.text)(range),
            }),
            None => self.expression_in(scalar, range),
        }
    }
}

/// Remembers the kinds of argument that a kernel may have only once.
#[derive(Default)]
struct Seen {
    workspace: bool,
    stream: bool,
}

impl Seen {
    /// Returns a message and a remedy if the kernel cannot have the argument.
    fn refusal(&mut self, argument: &Argument, form: Form) -> Option<(&'static str, Wording)> {
        let is_kernel = form == Form::Global;
        Some(match &argument.kind {
            ArgumentKind::Scalar(_) => return None,
            _ if argument.is_for_launch => (
                "only a scalar can be passed for the launch alone",
                "give it a type such as `i64`".into(),
            ),
            ArgumentKind::Workspace(_) if std::mem::replace(&mut self.workspace, true) => {
                ("this is a second workspace", "ask for one that holds both, and divide it".into())
            }
            ArgumentKind::Workspace(None) if is_kernel => (
                "a `global` kernel cannot be asked for its workspace's size",
                wording!(
                    "give it in bytes: {}",
                    Wording::either("`workspace[n * 4]`", "`#[len(n * 4)] scratch: Workspace`")
                ),
            ),
            ArgumentKind::Stream if is_kernel => (
                "a `global` kernel takes no stream",
                "remove it: the entry point launches on the caller's stream".into(),
            ),
            ArgumentKind::Stream if std::mem::replace(&mut self.stream, true) => {
                ("this is a second stream", "pass any other in a struct".into())
            }
            ArgumentKind::Struct { mutable: true, .. } if is_kernel => (
                "a `global` kernel gets a copy of a struct, so it cannot be `mut`",
                "remove `mut`, or pass the data in a buffer".into(),
            ),
            _ => return None,
        })
    }
}

/// The parts of `mut element[length]`, as ranges of that text.
struct Parts {
    mutable: bool,
    /// The text starts with `out` in place of `mut`.
    is_output: bool,
    element: Range<usize>,
    length: Option<Range<usize>>,
}

impl Parts {
    fn new(text: &str, whole: Range<usize>) -> Self {
        let after = |word| {
            let rest = text[whole.clone()].strip_prefix(word)?;
            rest.starts_with(char::is_whitespace).then(|| rest.trim_start())
        };
        // In `out [n]` and `out .sum[n]`, `out` is an axis.
        let is_output = after("out").is_some_and(|rest| !rest.starts_with(['[', '.']));
        let mutable = is_output || after("mut").is_some();
        let start = whole.start + if mutable { "mut".len() } else { 0 };
        let open = opening_bracket(&text[..whole.end]);
        Parts {
            mutable,
            is_output,
            element: trimmed(text, start..open.unwrap_or(whole.end)),
            length: open.map(|open| trimmed(text, open + 1..whole.end - 1)),
        }
    }
}

/// Finds the `[` that matches the `]` at the end of the text.
fn opening_bracket(text: &str) -> Option<usize> {
    let mut depth = 1;
    text.strip_suffix(']')?.bytes().rposition(|byte| {
        depth += i32::from(byte == b']') - i32::from(byte == b'[');
        depth == 0
    })
}

/// Returns the range between the quotes of `cpp("Type")`.
fn struct_name(text: &str, whole: Range<usize>) -> Option<Range<usize>> {
    let call = text[whole.clone()].strip_prefix("cpp")?.trim_start();
    let quoted = call.strip_prefix('(')?.trim_start().strip_prefix('"')?;
    let name = quoted.strip_suffix(')')?.trim_end().strip_suffix('"')?;
    let start = whole.end - quoted.len();
    let is_plain = !name.trim().is_empty() && !name.trim_end().ends_with(['*', '&']);
    is_plain.then_some(start..start + name.len())
}
