//! Finds the tokens of a module that an editor should be able to navigate from and complete.
//!
//! rust-analyzer knows a token only by where it ends up in the expansion, and the macro removes the
//! declarations. So in an editor it also emits dead code that uses these tokens.

use kernsmith_spec::diagnostic::Span;
use kernsmith_spec::keys;

use super::items::Item;
use super::module::{Module, declares_kernel};
use super::tokens::{Token, span_of, split};

/// The function itself says these, so its attribute does not.
const NOT_IN_ATTRIBUTE: [&str; 8] =
    ["family", "args", "launch_args", "safe", "inputs", "expr", "doc", "kernels"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Link {
    /// The name in a declaration stands for the generated function.
    Function(Span),
    /// This is the Rust type of a struct argument.
    Type(Span),
    /// This word stands where one of the list's belongs.
    Word(Span, WordList),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum WordList {
    LibraryKeys,
    KernelKeys,
    FamilyKeys,
    LaunchKeys,
    ReferenceKeys,
    KernelAttributes,
    ArgumentAttributes,
}

impl WordList {
    pub const ALL: [WordList; 7] = [
        WordList::LibraryKeys,
        WordList::KernelKeys,
        WordList::FamilyKeys,
        WordList::LaunchKeys,
        WordList::ReferenceKeys,
        WordList::KernelAttributes,
        WordList::ArgumentAttributes,
    ];

    /// Returns the words that Rust can have in a path, which leaves out `let` and `where`.
    pub fn words(self) -> Vec<&'static str> {
        let of_kernels = |is_family: bool| {
            let fits = |body: &&str| (*body == "family") == is_family;
            let others = keys::KERNEL.into_iter().filter(|(_, bodies)| bodies.iter().any(fits));
            let bodies = keys::BODIES.into_iter().map(|(body, _)| body).filter(fits);
            bodies.chain(others.map(|(key, _)| key)).collect()
        };
        let mut words: Vec<&str> = match self {
            WordList::LibraryKeys => keys::LIBRARY.into(),
            WordList::KernelKeys => of_kernels(false),
            WordList::FamilyKeys => of_kernels(true),
            WordList::LaunchKeys => keys::LAUNCH.into(),
            WordList::ReferenceKeys => keys::REFERENCE.into(),
            WordList::KernelAttributes => {
                ["kernel"].into_iter().chain(kernsmith_families::names()).collect()
            }
            WordList::ArgumentAttributes => vec!["len", "shape", "out", "cpp", "launch"],
        };
        words.retain(|word| !NOT_IN_ATTRIBUTE.contains(word) && !["let", "where"].contains(word));
        words
    }
}

/// Returns the links in the order of their tokens.
///
/// To complete a word, rust-analyzer expands the module again with a marker in that word, and takes
/// the scope from the same offset of the real expansion. So no link may depend on a later token.
pub fn links(module: &Module) -> Vec<Link> {
    let mut links = Links::default();
    links.add_keys(WordList::LibraryKeys, module.attribute.arguments());
    module.declarations().for_each(|item| links.add_declaration(&item));
    links.0
}

#[derive(Default)]
struct Links(Vec<Link>);

impl Links {
    fn add_declaration(&mut self, item: &Item) {
        let is_declared = item.possible_attributes().any(declares_kernel);
        for attribute in item.possible_attributes().filter(|it| !matches!(it.name(), "doc" | "cfg"))
        {
            if declares_kernel(attribute) || !is_declared {
                self.add_word(WordList::KernelAttributes, attribute.0);
            }
            if declares_kernel(attribute) {
                let is_family = attribute.name() != "kernel";
                let list = if is_family { WordList::FamilyKeys } else { WordList::KernelKeys };
                self.add_keys(list, attribute.arguments());
            }
        }
        let Some(name) = item.named_by("fn") else { return };
        self.0.push(Link::Function(name.span));
        let mut after_name = item.tokens.iter().filter(|token| token.span.start > name.span.start);
        let arguments = after_name.find_map(|token| token.inside('(')).unwrap_or_default();
        split(arguments).for_each(|argument| self.add_argument(&Item::new(argument)));
    }

    fn add_argument(&mut self, argument: &Item) {
        for attribute in argument.attributes.iter().filter(|it| !it.name().starts_with("cfg")) {
            self.add_word(WordList::ArgumentAttributes, attribute.0);
        }
        let is_struct = argument.attributes.iter().any(|attribute| attribute.name() == "cpp");
        // A comma among a type's own arguments leaves only a part of the type here.
        let count = |mark| argument.tokens.iter().filter(|token| token.is(mark)).count();
        if let [_name, _colon, written @ ..] = argument.tokens
            && is_struct
            && written.iter().any(|token| token.word().is_some_and(|word| word != "mut"))
            && count('<') == count('>')
        {
            self.0.push(Link::Type(span_of(written)));
        }
    }

    fn add_keys(&mut self, list: WordList, entries: &[Token]) {
        for entry in split(entries).map(|entry| Item::new(entry).tokens) {
            self.add_word(list, entry);
            let inside = entry.last().and_then(|group| group.inside('(')).unwrap_or_default();
            match entry.first().and_then(Token::word) {
                Some("launch") => self.add_keys(WordList::LaunchKeys, inside),
                Some("reference") => self.add_keys(WordList::ReferenceKeys, inside),
                _ => {}
            }
        }
    }

    /// Adds the first of `tokens`, if it is a word but no keyword.
    fn add_word(&mut self, list: WordList, tokens: &[Token]) {
        let is_name = |word: &str| syn::parse_str::<syn::Ident>(word).is_ok();
        let word = tokens.first().filter(|token| token.word().is_some_and(is_name));
        self.0.extend(word.map(|word| Link::Word(word.span, list)));
    }
}
