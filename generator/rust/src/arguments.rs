//! Translates a `#[kernel]`'s Rust arguments into the `args` that a YAML spec would have.

use kernsmith_spec::diagnostic::{Span, suggest};

use kernsmith_spec::yaml::{Kind, Node};

use super::attribute_syntax::Translator;
use super::items::Attribute;
use super::scalar_writer::Writer;
use super::signature::{Parameter, Type, TypeKind};
use super::tokens::span_of;

/// An argument with this attribute goes into `launch_args`.
pub const FOR_LAUNCH: &str = "launch";

pub struct Argument {
    pub node: Node,
    /// The argument's Rust type is kept only if the argument is a C++ struct.
    pub rust: Option<String>,
}

impl Translator<'_> {
    pub fn argument(&mut self, parameter: &Parameter) -> Argument {
        let [len, cpp, shape, out] = self.argument_attributes(&parameter.attributes);
        if let [_, second, ..] = Vec::from_iter([len, shape, out].into_iter().flatten())[..] {
            self.refuse(
                second.span(),
                "an argument has one of `len`, `shape` and `out`",
                "remove one",
            );
        }
        let len = len.or(shape).or(out);
        let span = parameter.ty.span;
        let (mutable, target) = match &parameter.ty.kind {
            TypeKind::Reference(mutable, target) => (*mutable, Some(&**target)),
            _ => (None, None),
        };
        if let Some(cpp) = cpp {
            self.refuse_length(len);
            return self.structure(cpp, mutable, target, span);
        }

        let name = &parameter.name.value;
        let slice = match target.map(|target| &target.kind) {
            Some(TypeKind::Slice(element)) => Some(&**element),
            _ => None,
        };
        let mut writer = Writer::default();
        let node = match (slice, slice.unwrap_or(&parameter.ty).element()) {
            _ if matches!(target.unwrap_or(&parameter.ty).kind, TypeKind::Workspace) => {
                writer.push("workspace", span);
                self.with_length(writer, len, span)
            }
            _ if matches!(target.unwrap_or(&parameter.ty).kind, TypeKind::Stream) => {
                self.refuse_length(len);
                writer.push("stream", span);
                writer.plain(span)
            }
            (Some(_), Some(_)) if len.is_none() => {
                let remedy = format!(
                    "give its number of elements: `#[len(n)] {name}: {}`",
                    self.written(span)
                );
                self.refuse(
                    parameter.name.span,
                    format!("the slice `{name}` has no length"),
                    remedy,
                )
            }
            (_, Some(element)) => {
                if slice.is_none() {
                    self.refuse_length(len);
                }
                if let (Some(out), Some(_), None) = (out, slice, mutable) {
                    self.refuse(out.span(), "an output is written", "write `&mut [T]`");
                }
                let word = if out.is_some() { "out " } else { "mut " };
                mutable.into_iter().for_each(|keyword| writer.push(word, keyword));
                writer.push(&element.value, element.span);
                self.with_length(writer, slice.and(len), span)
            }
            (_, None) => {
                let message = format!("a kernel cannot take a `{}`", self.written(span));
                let remedy = "use a scalar, `#[len(n)] x: &[T]`, `&mut [T]`, `Workspace`, or \
                              `#[cpp(\"Type\")] x: &Type` for a struct";
                self.refuse(span, message, remedy)
            }
        };
        Argument { node, rust: None }
    }

    fn argument_attributes<'t>(
        &mut self,
        attributes: &[Attribute<'t>],
    ) -> [Option<Attribute<'t>>; 4] {
        const KNOWN: [(&str, &str); 4] = [
            ("len", "rows * cols"),
            ("cpp", "\"ns::Type\""),
            ("shape", "rows, cols"),
            ("out", "rows, cols"),
        ];
        let mut found = [None; 4];
        for &attribute in attributes.iter().filter(|it| it.name() != FOR_LAUNCH) {
            let (name, span) = (attribute.name(), attribute.name_span());
            let Some(index) = KNOWN.iter().position(|(known, _)| *known == name) else {
                let remedy =
                    suggest(name, KNOWN.iter().map(|(known, _)| *known).chain([FOR_LAUNCH]));
                self.refuse(span, format!("an argument has no attribute `{name}`"), remedy);
                continue;
            };
            if attribute.arguments().is_empty() {
                let remedy = format!("write it like `#[{name}({})]`", KNOWN[index].1);
                self.refuse(
                    attribute.span(),
                    format!("`{name}` has no value in parentheses"),
                    remedy,
                );
            }
            if found[index].replace(attribute).is_some() {
                self.refuse(span, format!("`{name}` appears twice"), "remove one");
            }
        }
        found
    }

    fn refuse_length(&mut self, len: Option<Attribute>) {
        if let Some(len) = len {
            self.refuse(len.span(), "only a slice or a `Workspace` has a length", "remove it");
        }
    }

    fn with_length(&mut self, mut writer: Writer, len: Option<Attribute>, span: Span) -> Node {
        match len.map(Attribute::arguments) {
            None => {}
            Some([]) => return invalid(span),
            Some(length) => {
                let Span { start, end } = span_of(length);
                writer.push("[", Span { start, end: start });
                self.write(length, &mut writer);
                let is_shape = len.is_some_and(|it| it.name() != "len");
                if is_shape && length.last().is_some_and(|last| self.written(last.span) != ",") {
                    writer.push(",", Span { start: end, end });
                }
                writer.push("]", Span { start: end, end });
            }
        }
        writer.plain(span)
    }

    fn structure(
        &mut self,
        cpp: Attribute,
        mutable: Option<Span>,
        target: Option<&Type>,
        span: Span,
    ) -> Argument {
        let target = target.map(|it| it.tokens).filter(|tokens| tokens[0].contents().is_none());
        let node = match (cpp.arguments(), target) {
            ([], _) => invalid(span),
            ([literal], Some(_)) if literal.text().is_some() => {
                let mut writer = Writer::default();
                mutable.into_iter().for_each(|keyword| writer.push("mut ", keyword));
                self.write(cpp.0, &mut writer);
                writer.plain(span)
            }
            ([literal], _) if literal.text().is_some() => {
                let message = "a C++ struct is passed by reference";
                self.refuse(span, message, "write `&Type`, where `Type` is `#[repr(C)]`")
            }
            (other, _) => {
                let remedy = "write it like `#[cpp(\"ns::Type\")]`";
                self.refuse(span_of(other), "the C++ type goes in a string", remedy)
            }
        };
        let rust = target.map(|target| {
            let mut writer = Writer::default();
            self.write(target, &mut writer);
            writer.into_text()
        });
        Argument { node, rust }
    }
}

fn invalid(span: Span) -> Node {
    Node { span, kind: Kind::Invalid }
}
