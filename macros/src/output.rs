//! The tokens that an expansion stands for.

use kernsmith_rust::expansion::Expansion;
use kernsmith_spec::diagnostic::{Diagnostic, Spanned};
use proc_macro::{Delimiter, Group, Literal, Span, TokenStream, TokenTree};

use crate::printed::{Printed, Token};

const UNSEEN_CFG: &str = "build.rs saw another value for this cfg\n\
    help: it sees features, the target and RUSTFLAGS, but no cfg that it or `cargo rustc` sets";

/// The user's own tokens stay, so that their errors and an editor's navigation still work.
pub fn module(item: &[Token], expansion: &Expansion, printed: &Printed) -> TokenStream {
    let added = items(expansion, printed);
    let trees =
        |tokens: &[Token]| tokens.iter().map(|token| token.tree.clone()).collect::<Vec<_>>();
    let changes_body = !expansion.removed.is_empty() || !expansion.added.is_empty();
    let Some((body, head)) = item.split_last().filter(|_| changes_body) else {
        return trees(item).into_iter().chain(added).collect();
    };
    let is_kept = |token: &&Token| !expansion.removed.iter().any(|range| token.is_in(*range));
    let kept = body.children.iter().filter(is_kept).map(|token| token.tree.clone());
    let body = group(Delimiter::Brace, kept.chain(added).collect(), body.tree.span());
    trees(head).into_iter().chain([body]).collect()
}

pub fn items(expansion: &Expansion, printed: &Printed) -> TokenStream {
    let mut items = parsed(&expansion.added, Span::call_site());
    items.extend(expansion.errors.iter().map(|error| compile_error(error, printed)));
    items.extend(expansion.assumed.iter().map(|cfg| assertion(cfg, printed)));
    items
}

/// Stable Rust cannot join spans, but an error covers its call from the first token to the last.
fn compile_error(error: &Diagnostic, printed: &Printed) -> TokenStream {
    let (first, last) = printed.ends(error.span);
    let help = if error.remedy.is_empty() { "" } else { "\nhelp: " };
    let mut text = Literal::string(&format!("{}{help}{}", error.message, error.remedy));
    text.set_span(last);
    let mut call = parsed("::core::compile_error!", first);
    call.extend([group(Delimiter::Brace, TokenTree::from(text).into(), last)]);
    call
}

/// It also lets rustc warn of a misspelt feature. docs.rs gives rustdoc cfgs of its own.
fn assertion(cfg: &Spanned<bool>, printed: &Printed) -> TokenStream {
    let (span, _) = printed.ends(Some(cfg.span));
    let mut predicate = printed.within(cfg.span);
    if cfg.value {
        let inner = group(Delimiter::Parenthesis, predicate, span);
        predicate = parsed("not", span).into_iter().chain([inner]).collect();
    }
    let mut all = parsed("not(doc),", span);
    all.extend(predicate);
    let call = |name, inner| {
        parsed(name, span).into_iter().chain([group(Delimiter::Parenthesis, inner, span)]).collect()
    };
    let mut item = parsed("#", span);
    item.extend([group(Delimiter::Bracket, call("cfg", call("all", all)), span)]);
    // An editor with other features than build.rs had shows nothing: it evaluates no constant.
    item.extend(parsed(&format!("const _: () = ::core::panic!({UNSEEN_CFG:?});"), span));
    item
}

fn group(delimiter: Delimiter, inside: TokenStream, span: Span) -> TokenTree {
    let mut group = Group::new(delimiter, inside);
    group.set_span(span);
    group.into()
}

fn parsed(text: &str, span: Span) -> TokenStream {
    respanned(text.parse().expect("the macro's own text is Rust"), span)
}

fn respanned(stream: TokenStream, span: Span) -> TokenStream {
    let one = |tree| match tree {
        TokenTree::Group(old) => group(old.delimiter(), respanned(old.stream(), span), span),
        mut leaf => {
            leaf.set_span(span);
            leaf
        }
    };
    stream.into_iter().map(one).collect()
}
