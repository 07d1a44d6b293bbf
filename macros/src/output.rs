//! Turns an `Expansion` into the tokens that a macro returns.

use kernsmith_rust::expansion::Expansion;
use kernsmith_spec::diagnostic::{Diagnostic, Spanned};
use proc_macro2::{Literal, TokenStream};
use quote::{quote, quote_spanned};

use crate::printed::{Printed, Token};

const STALE: &str = "this module differs from the one that build.rs compiled\n\
    help: touch the file and build again; another attribute macro above `#[library]` must not \
    change the module";
const UNSEEN_CFG: &str = "build.rs saw another value for this cfg\n\
    help: it sees features, the target and RUSTFLAGS, but no cfg that it or `cargo rustc` sets";

/// Replaces the module's kernels with their bindings. The user's other tokens stay as they are, so
/// that rustc's errors and an editor's navigation still work.
pub fn module(item: &[Token], expansion: &Expansion, printed: &Printed) -> TokenStream {
    let added = items(expansion, printed);
    let changes_body =
        !expansion.removed.is_empty() || expansion.library.is_some() || expansion.is_stale;
    let Some((body, head)) = item.split_last().filter(|_| changes_body) else {
        return quote!(#(#item)* #added);
    };
    let is_kept = |token: &&Token| !expansion.removed.iter().any(|range| token.is_in(*range));
    let kept = body.children.iter().filter(is_kept);
    quote_spanned!(body.tree.span()=> #(#head)* { #(#kept)* #added })
}

pub fn items(expansion: &Expansion, printed: &Printed) -> TokenStream {
    let bindings = expansion.library.iter().map(|name| format!("/{name}/rust/{name}.rs"));
    let stale = expansion.is_stale.then(|| {
        quote!(
            const _: () = ::core::panic!(#STALE);
        )
    });
    let errors = expansion.errors.iter().map(|error| compile_error(error, printed));
    let assertions = expansion.assumed.iter().map(|cfg| assertion(cfg, printed));
    quote! {
        #(::core::include!(::core::concat!(::core::env!("OUT_DIR"), #bindings));)*
        #stale
        #(#errors)*
        #(#assertions)*
    }
}

/// Stable Rust cannot join spans, but rustc underlines a `compile_error!` call from its first token
/// to its last. So those two tokens get the spans of the error's two ends.
fn compile_error(error: &Diagnostic, printed: &Printed) -> TokenStream {
    let (first, last) = printed.ends(error.span);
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
