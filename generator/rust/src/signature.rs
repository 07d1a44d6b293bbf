//! Parses a kernel's `fn` signature with syn, and refuses what a kernel cannot have.

use kernsmith_spec::diagnostic::{Span, Spanned};
use kernsmith_spec::dtype::Dtype;
use syn::ext::IdentExt as _;
use syn::parse::{ParseStream, Parser as _};
use syn::{FnArg, GenericArgument, GenericParam, Pat, PathArguments, ReturnType, Safety};

use super::attribute_syntax::Translator;
use super::items::{Attribute, Item};
use super::tokens::{Token, contains, joined, shifted, span_of};

pub struct Function<'t> {
    pub name: Spanned<String>,
    pub unsafety: Option<Span>,
    pub generics: Vec<Spanned<String>>,
    pub parameters: Vec<Parameter<'t>>,
    pub parentheses: Span,
    pub output: Option<Type<'t>>,
    /// The body stays tokens, because it is read as a spec's expression.
    pub body: Option<&'t Token>,
}

pub struct Parameter<'t> {
    pub attributes: Vec<Attribute<'t>>,
    pub name: Spanned<String>,
    pub ty: Type<'t>,
}

pub struct Type<'t> {
    pub span: Span,
    pub tokens: &'t [Token],
    pub kind: TypeKind<'t>,
}

pub enum TypeKind<'t> {
    /// A path, as the expression for a dtype: `T`, `f16`, or `types.input` for `types::input`.
    Element(String),
    Workspace,
    Stream,
    Slice(Box<Type<'t>>),
    Tuple(Vec<Type<'t>>),
    /// A reference without a lifetime, and the span of its `mut`.
    Reference(Option<Span>, Box<Type<'t>>),

    Other,
}

impl Type<'_> {
    pub fn element(&self) -> Option<Spanned<String>> {
        let TypeKind::Element(value) = &self.kind else { return None };
        Some(Spanned { value: value.clone(), span: self.span })
    }
}

impl Translator<'_> {
    /// Parses an item without its attributes. If it is no function, `attribute` is blamed.
    pub fn function<'t>(&mut self, item: &Item<'t>, attribute: Span) -> Option<Function<'t>> {
        let Some((last, tokens)) = item.named_by("fn").and(item.tokens.split_last()) else {
            let message = "this attribute declares a kernel, but its item is no function";
            self.refuse(attribute, message, "put it on a function: `fn name<T>(…);`");
            return None;
        };
        if !last.is(';') && last.inside('{').is_none() {
            let remedy = "write it like `fn name<T>(n: i64);`, with the `;`";
            self.refuse(last.span, "this declaration has no end", remedy);
            return None;
        }
        let map = SpanMap { tokens, offset: tokens[0].span.start };
        let parse = |input: ParseStream| Ok((input.parse()?, input.parse()?));
        let (visibility, signature) = match parse.parse_str(self.written(span_of(tokens))) {
            Ok(parsed) => parsed,
            Err(error) => {
                let span = shifted(error.span(), map.offset);
                let span = if span.start == span.end { last.span } else { span };
                self.refuse(span, error.to_string(), "write it like `fn name<T>(n: i64);`");
                return None;
            }
        };

        self.check_qualifiers(&map, &visibility, &signature);
        let syn::Signature { safety, ident, generics, paren_token, output, .. } = &signature;
        Some(Function {
            name: map.name(ident),
            unsafety: matches!(safety, Safety::Unsafe(_)).then(|| map.span(safety)),
            generics: self.generics(&map, generics),
            parameters: self.parameters(&map, &signature),
            parentheses: map.span(&paren_token.span),
            output: if let ReturnType::Type(_, ty) = output { Some(map.ty(ty)) } else { None },
            body: last.inside('{').map(|_| last),
        })
    }

    fn check_qualifiers(&mut self, map: &SpanMap, vis: &syn::Visibility, sig: &syn::Signature) {
        if let syn::Visibility::Restricted(scope) = vis {
            let remedy = "remove it; the module's own visibility limits its kernels";
            let span = map.span(&scope.paren_token.span);
            self.refuse(span, "a kernel's function is always `pub`", remedy);
        }
        let external = sig.abi.as_ref().map(|abi| abi.extern_token.span);
        let words = [sig.constness.map(|it| it.span), sig.asyncness.map(|it| it.span), external];
        for span in words.iter().flatten().map(|word| map.span(word)) {
            self.refuse(span, format!("a kernel cannot be `{}`", self.written(span)), "remove it");
        }
    }

    fn generics(&mut self, map: &SpanMap, written: &syn::Generics) -> Vec<Spanned<String>> {
        if let Some(clause) = &written.where_clause {
            let remedy = "remove it; a condition goes in the attribute: `where = T != f64`";
            let span = joined(map.span(&clause.where_token), span_of(map.tokens));
            self.refuse(span, "a kernel has no `where` clause", remedy);
        }
        let mut generics: Vec<Spanned<String>> = Vec::new();
        for generic in &written.params {
            let Some(Item { tokens, .. }) = self.cfg.configure(map.item(generic)) else { continue };
            let GenericParam::Type(generic) = generic else {
                let remedy = "remove it; any other axis goes in `matrix`, and the caller passes \
                              it as an argument";
                self.refuse(span_of(tokens), "a kernel's generics are only its dtypes", remedy);
                continue;
            };
            let name = map.name(&generic.ident);
            if let bounds @ [_, ..] = &tokens[1..] {
                let remedy =
                    format!("list its dtypes in the attribute: `{} = [f16, f32]`", name.value);
                self.refuse(span_of(bounds), "a type parameter takes no bound or default", remedy);
            }
            if generics.iter().any(|earlier| earlier.value == name.value) {
                self.refuse(name.span, format!("`{}` appears twice", name.value), "remove one");
            } else {
                generics.push(name);
            }
        }
        generics
    }

    fn parameters<'t>(&mut self, map: &SpanMap<'t>, sig: &syn::Signature) -> Vec<Parameter<'t>> {
        let typed = |input: &FnArg| match input {
            FnArg::Typed(syn::PatType { pat, ty, .. }) => match &**pat {
                Pat::Ident(it) if map.span(it) == map.span(&it.ident) => {
                    Some((map.name(&it.ident), map.ty(ty)))
                }
                _ => None,
            },
            FnArg::Receiver(_) => None,
        };
        let inputs = sig.inputs.iter().map(|input| (map.item(input), typed(input)));
        let mut parameters = Vec::new();
        for (item, typed) in inputs.chain(sig.variadic.iter().map(|dots| (map.item(dots), None))) {
            let Some(Item { attributes, span, .. }) = self.cfg.configure(item) else { continue };
            let Some((name, ty)) = typed else {
                self.refuse(span, "an argument is a name and a type", "write it like `n: i64`");
                continue;
            };
            parameters.push(Parameter { attributes, name, ty });
        }
        parameters
    }
}

/// Maps syn's nodes back to the signature's tokens. syn's spans count from `offset` in the file.
struct SpanMap<'t> {
    tokens: &'t [Token],
    offset: usize,
}

impl<'t> SpanMap<'t> {
    fn span(&self, node: &impl syn::spanned::Spanned) -> Span {
        shifted(node.span(), self.offset)
    }

    fn name(&self, ident: &syn::Ident) -> Spanned<String> {
        Spanned { value: ident.unraw().to_string(), span: self.span(ident) }
    }

    fn item(&self, node: &impl syn::spanned::Spanned) -> Item<'t> {
        Item::new(within(self.tokens, self.span(node)))
    }

    fn ty(&self, ty: &syn::Type) -> Type<'t> {
        let kind = match ty {
            syn::Type::Reference(it) if it.lifetime.is_none() => TypeKind::Reference(
                it.mutability.map(|it| self.span(&it)),
                self.ty(&it.elem).into(),
            ),
            syn::Type::Slice(slice) => TypeKind::Slice(self.ty(&slice.elem).into()),
            syn::Type::Tuple(tuple) => {
                TypeKind::Tuple(tuple.elems.iter().map(|it| self.ty(it)).collect())
            }
            syn::Type::Path(it) if it.qself.is_none() => {
                path_kind(&it.path).unwrap_or(TypeKind::Other)
            }
            _ => TypeKind::Other,
        };
        let span = self.span(ty);
        Type { span, tokens: within(self.tokens, span), kind }
    }
}

fn path_kind(path: &syn::Path) -> Option<TypeKind<'static>> {
    let words: Vec<String> = path.segments.iter().map(|it| it.ident.unraw().to_string()).collect();
    let argument = match &path.segments.last()?.arguments {
        PathArguments::AngleBracketed(list) => match Vec::from_iter(&list.args)[..] {
            [GenericArgument::Type(syn::Type::Path(it))] => Some(it.path.get_ident()?.to_string()),
            _ => return None,
        },
        _ => None,
    };
    Some(TypeKind::Element(match (words.last()?.as_str(), argument.as_deref()) {
        ("Workspace", None) => return Some(TypeKind::Workspace),
        ("Stream", None) => return Some(TypeKind::Stream),
        ("Complex", Some("f32")) | ("Complex32", None) => "cf32".to_owned(),
        ("Complex", Some("f64")) | ("Complex64", None) => "cf64".to_owned(),
        (last, None) if Dtype::parse(last).is_some() => last.to_owned(),
        _ if path.segments.iter().all(|it| it.arguments.is_none()) => words.join("."),
        _ => return None,
    }))
}

/// Returns the outermost tokens that lie in `span`.
fn within(tokens: &[Token], span: Span) -> &[Token] {
    let start = tokens.partition_point(|token| token.span.end <= span.start);
    let end = tokens.partition_point(|token| token.span.start < span.end);
    match &tokens[start..end] {
        [group] if !contains(span, group.span) => {
            within(group.contents().unwrap_or_default(), span)
        }
        inside => inside,
    }
}
