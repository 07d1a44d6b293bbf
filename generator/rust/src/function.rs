//! The parts of a kernel's `fn`.

use kernsmith_spec::diagnostic::{Span, Spanned};

use super::items::{Attribute, Item};
use super::tokens::{Token, span_of, split_types};
use super::tree::Translator;

pub struct Function<'t> {
    pub name: Spanned<String>,
    pub unsafety: Option<Span>,
    pub generics: Vec<Spanned<String>>,
    pub parameters: Vec<Parameter<'t>>,
    /// Of the parentheses.
    pub parameters_span: Span,
    /// The type after `->`.
    pub output: Option<&'t [Token]>,
    pub body: Option<&'t Token>,
}

pub struct Parameter<'t> {
    pub attributes: Vec<Attribute<'t>>,
    pub name: Spanned<String>,
    /// Never empty.
    pub kind: &'t [Token],
}

impl Translator<'_> {
    /// `whole` is where an error about the whole item goes.
    pub fn function<'t>(&mut self, tokens: &'t [Token], whole: Span) -> Option<Function<'t>> {
        let parts = tokens.iter().position(|token| token.is_word("fn")).and_then(|keyword| {
            let (qualifiers, [_, name, rest @ .., last]) = tokens.split_at(keyword) else {
                return None;
            };
            let (generics, rest) = angled(rest);
            let (list, rest) = rest.split_first().filter(|(list, _)| list.inside('(').is_some())?;
            Some((qualifiers, name.name()?, generics, list, rest, last))
        });
        let Some((qualifiers, name, generics, list, rest, last)) = parts else {
            let remedy = "put it on a function: `fn name<T>(…);`";
            self.refuse(
                whole,
                "this attribute declares a kernel, but its item is no function",
                remedy,
            );
            return None;
        };

        let unsafety = self.qualifiers(qualifiers);
        let clause = rest.iter().position(|token| token.is_word("where")).unwrap_or(rest.len());
        if clause < rest.len() {
            let remedy = "remove it; a condition goes in the attribute: `where = T != f64`";
            self.refuse(span_of(&rest[clause..]), "a kernel has no `where` clause", remedy);
        }
        Some(Function {
            name,
            unsafety,
            generics: self.generics(generics),
            parameters: self.parameters(list.contents()?),
            parameters_span: list.span,
            output: rest[..clause].get(2..).filter(|output| !output.is_empty()),
            body: last.inside('{').map(|_| last),
        })
    }

    fn qualifiers(&mut self, tokens: &[Token]) -> Option<Span> {
        for token in tokens {
            if token.inside('(').is_some() {
                let remedy = "remove it; the module's own visibility limits its kernels";
                self.refuse(token.span, "a kernel's function is always `pub`", remedy);
            } else if let Some(word) = token.word().filter(|word| !["pub", "unsafe"].contains(word))
            {
                self.refuse(token.span, format!("a kernel cannot be `{word}`"), "remove it");
            }
        }
        tokens.iter().find(|token| token.is_word("unsafe")).map(|token| token.span)
    }

    fn generics(&mut self, tokens: &[Token]) -> Vec<Spanned<String>> {
        let mut generics: Vec<Spanned<String>> = Vec::new();
        for part in split_types(tokens) {
            let Some(Item { tokens: part @ [first, rest @ ..], .. }) =
                self.cfg.configure(Item::new(part))
            else {
                continue;
            };
            let Some(name) = first.name().filter(|_| !first.is_word("const")) else {
                let remedy = "remove it; any other axis goes in `matrix`, and the caller passes it as an argument";
                self.refuse(span_of(part), "a kernel's generics are only its dtypes", remedy);
                continue;
            };
            if !rest.is_empty() {
                let remedy =
                    format!("list its dtypes in the attribute: `{} = [f16, f32]`", name.value);
                self.refuse(span_of(rest), "a type parameter takes no bound or default", remedy);
            }
            if generics.iter().any(|earlier| earlier.value == name.value) {
                self.refuse(name.span, format!("`{}` appears twice", name.value), "remove one");
            } else {
                generics.push(name);
            }
        }
        generics
    }

    fn parameters<'t>(&mut self, tokens: &'t [Token]) -> Vec<Parameter<'t>> {
        let mut parameters = Vec::new();
        for part in split_types(tokens) {
            let Some(Item { attributes, tokens, span }) = self.cfg.configure(Item::new(part))
            else {
                continue;
            };
            match (tokens.first().and_then(Token::name), tokens) {
                (Some(name), [_, colon, kind @ ..])
                    if colon.is(':') && !kind.is_empty() && name.value != "_" =>
                {
                    parameters.push(Parameter { attributes, name, kind });
                }
                _ => {
                    self.refuse(span, "an argument is a name and a type", "write it like `n: i64`");
                }
            }
        }
        parameters
    }
}

/// What a leading `<…>` holds, and the rest.
fn angled(tokens: &[Token]) -> (&[Token], &[Token]) {
    let mut depth = 0;
    for (index, token) in tokens.iter().enumerate() {
        let ends_arrow = index > 0 && tokens[index - 1].is('-');
        depth += i32::from(token.is('<')) - i32::from(token.is('>') && !ends_arrow);
        if depth <= 0 && index > 0 {
            return (&tokens[1..index], &tokens[index + 1..]);
        } else if depth <= 0 {
            break;
        }
    }
    (&[], tokens)
}
