//! Turns an `Expansion` into the tokens that a macro returns.

use kernsmith_rust::expansion::Expansion;
use kernsmith_spec::diagnostic::{Diagnostic, Spanned};
use proc_macro2::{Literal, TokenStream, TokenTree};
use quote::{quote, quote_spanned};

use crate::editor;
use crate::printed::{Printed, Token};

const STALE: &str = "this module differs from the one that build.rs compiled\n\
    help: touch the file and build again; another attribute macro above `#[library]` must not \
    change the module";
const UNSEEN_CFG: &str = "build.rs saw another value for this cfg\n\
    help: it sees features, the target and RUSTFLAGS, but no cfg that it or `cargo rustc` sets";

/// Replaces the module's kernels with their bindings. The user's other tokens stay as they are, so
/// that rustc's errors and an editor's navigation still work.
pub fn module(item: &[Token], expansion: &Expansion, printed: &Printed) -> TokenStream {
    let changes_body =
        !expansion.removed.is_empty() || expansion.library.is_some() || expansion.is_stale;
    let checks = checks(expansion, printed);
    let Some((body, head)) = item.split_last().filter(|_| changes_body) else {
        return quote!(#(#item)* #checks);
    };
    let is_kept = |token: &&Token| !expansion.removed.iter().any(|range| token.is_in(*range));
    let (attributes, own) = body.children.split_at(inner_attributes(&body.children));
    let kept = own.iter().filter(is_kept);
    let bindings = bindings(expansion);
    // In an editor the bindings come first, so that no half-typed item runs into them. The checks
    // still come last, since they change with each keystroke, and completion needs offsets that do not.
    let items = match expansion.is_in_editor.then(|| editor::links(&expansion.links, printed)) {
        Some(links) => quote!(#links #bindings #(#kept)*),
        None => quote!(#(#kept)* #bindings),
    };
    quote_spanned!(body.tree.span()=> #(#head)* { #(#attributes)* #items #checks })
}

/// Counts the tokens of the `#![…]`s with which a module starts.
fn inner_attributes(body: &[Token]) -> usize {
    let is_mark =
        |token: &Token, mark| matches!(&token.tree, TokenTree::Punct(it) if it.as_char() == mark);
    3 * body.chunks_exact(3).take_while(|it| is_mark(&it[0], '#') && is_mark(&it[1], '!')).count()
}

pub fn items(expansion: &Expansion, printed: &Printed) -> TokenStream {
    TokenStream::from_iter([bindings(expansion), checks(expansion, printed)])
}

fn bindings(expansion: &Expansion) -> TokenStream {
    let paths = expansion.library.iter().map(|name| format!("/{name}/rust/{name}.rs"));
    quote!(#(::core::include!(::core::concat!(::core::env!("OUT_DIR"), #paths));)*)
}

fn checks(expansion: &Expansion, printed: &Printed) -> TokenStream {
    let stale = expansion.is_stale.then(|| {
        quote!(
            const _: () = ::core::panic!(#STALE);
        )
    });
    let errors =
        expansion.errors.iter().map(|error| compile_error(error, printed, expansion.is_in_editor));
    let assertions = expansion.assumed.iter().map(|cfg| assertion(cfg, printed));
    quote! {
        #stale
        #(#errors)*
        #(#assertions)*
    }
}

/// Stable Rust cannot join spans, but rustc underlines a `compile_error!` call from its first token
/// to its last. So those two tokens get the spans of the error's two ends.
///
/// An editor removes every token that has the span of one which it made up, such as a missing `;`.
/// There the whole call gets one span, so that it cannot lose a part.
fn compile_error(error: &Diagnostic, printed: &Printed, is_in_editor: bool) -> TokenStream {
    let (first, last) = printed.ends(error.span);
    let last = if is_in_editor { first } else { last };
    let help = if error.remedy.is_empty() { "" } else { "\nhelp: " };
    let mut text = Literal::string(&format!("{}{help}{}", error.message, error.remedy));
    text.set_span(last);
    let arguments = quote_spanned!(last=> { #text });
    quote_spanned!(first=> ::core::compile_error! #arguments)
}

/// Makes an item that fails to compile if rustc and build.rs disagree about a cfg. The item also
/// lets rustc warn of a misspelt feature.
fn assertion(cfg: &Spanned<bool>, printed: &Printed) -> TokenStream {
    let ((span, _), predicate) = (printed.ends(Some(cfg.span)), printed.within(cfg.span));
    let disagrees = if cfg.value { quote_spanned!(span=> not(#predicate)) } else { predicate };
    // `doc` is exempt, because docs.rs gives rustdoc cfgs of its own. An editor whose features
    // differ from those of build.rs shows no error, because it evaluates no constant.
    quote_spanned! {span=>
        #[cfg(all(not(doc), #disagrees))]
        const _: () = ::core::panic!(#UNSEEN_CFG);
    }
}
