//! Writes the dead code through which an editor follows and completes a declaration's tokens.

use kernsmith_rust::editor::{Link, WordList};
use proc_macro2::{Ident, Span, TokenStream};
use quote::quote;

use crate::printed::Printed;

/// Every path has several segments, because an editor does not report those as unresolved. A name
/// that is half typed, or whose function build.rs has yet to write, then adds no error.
pub fn links(links: &[Link], printed: &Printed) -> TokenStream {
    let name = |text: &str| Ident::new(text, Span::call_site());
    let module_of = |list: WordList| name(&format!("{list:?}"));
    let uses = links.iter().map(|&link| {
        let (Link::Function(span) | Link::Type(span) | Link::Word(span, _)) = link;
        let tokens = printed.within(span);
        match link {
            Link::Function(_) => quote!(let _ = self::#tokens;),
            Link::Type(_) => quote!(let _: #tokens;),
            Link::Word(_, list) => {
                let module = module_of(list);
                quote!(let _ = kernsmith::#module::#tokens;)
            }
        }
    });
    let lists = WordList::ALL.map(|list| {
        let (module, words) = (module_of(list), list.words().into_iter().map(name));
        quote!(pub mod #module { #(pub struct #words;)* })
    });
    quote! {
        #[allow(warnings)]
        const _: () = {
            #(#uses)*
            mod kernsmith { #(#lists)* }
        };
    }
}
