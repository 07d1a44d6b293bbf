//! Translates a function with `#[kernel]` or a family's attribute into one entry of `kernels`.

use kernsmith_spec::diagnostic::{Span, Spanned, suggest};
use kernsmith_spec::keys;
use kernsmith_spec::reader::find;
use kernsmith_spec::yaml::{Entry, Kind, Node};

use super::arguments::FOR_LAUNCH;
use super::attribute_syntax::{Translator, entry, map, word};
use super::items::{Attribute, Item};
use super::module::declares_kernel;
use super::scalar_writer::Writer;
use super::signature::Function;
use super::tokens::joined;

/// These attributes are allowed on a kernel, but do not affect it.
const IGNORED: [&str; 8] =
    ["allow", "expect", "warn", "deny", "forbid", "skip", "inline", "must_use"];

/// The function itself expresses these YAML keys, so the attribute refuses each with this remedy.
const IMPLIED: [(&str, &str); 6] = [
    ("family", "name the family as the attribute: `#[elementwise(…)]`"),
    ("args", "give them as the function's arguments"),
    ("launch_args", "give them as the function's last arguments, each with `#[launch]`"),
    ("safe", "a kernel is safe unless it is an `unsafe fn`"),
    ("inputs", "give them as the function's arguments"),
    ("expr", "give it as the function's body"),
];

/// The parts of a kernel's Rust signature that no YAML key can express.
pub struct Declared {
    pub name: String,
    pub generics: Vec<Spanned<String>>,
    pub is_family: bool,
    /// Each pair is the name of a C++ struct argument and its Rust type.
    pub structs: Vec<(String, String)>,
    /// Each pair is the name of a `usize` or `isize` argument and that type.
    pub pointer_sized: Vec<(String, &'static str)>,
    /// The return type is a type parameter's name or a dtype.
    pub output: Option<Spanned<String>>,
}

impl Translator<'_> {
    pub fn declaration(&mut self, item: Item) -> Option<(Entry, Declared)> {
        let is_conditional = item.possible_attributes().any(declares_kernel);
        let item = self.cfg.configure(item)?;
        let (kinds, others): (Vec<Attribute>, Vec<Attribute>) =
            item.attributes.iter().partition(|attribute| declares_kernel(**attribute));
        let Some(&kind) = kinds.first() else {
            if is_conditional {
                self.cfg.dropped.push(item.span);
            } else {
                self.refuse_undeclared(&item);
            }
            return None;
        };
        let function = self.function(&item, kind.name_span())?;
        let mut entries = self.keys(&kinds);
        if let Some(doc) = self.doc(&others) {
            self.insert(&mut entries, doc);
        }

        let mut declared = Declared {
            name: function.name.value.clone(),
            generics: function.generics.clone(),
            is_family: kind.name() != "kernel",
            structs: Vec::new(),
            pointer_sized: Vec::new(),
            output: None,
        };
        let is_generic = |key: &str| function.generics.iter().any(|generic| generic.value == key);
        let (mut axes, mut entries): (Vec<Entry>, Vec<Entry>) =
            entries.into_iter().partition(|it| {
                is_generic(&it.key) || (declared.is_family && !is_key(it, kind.name()))
            });
        if declared.is_family {
            entries
                .insert(0, entry("family", kind.name_span(), word(kind.name(), kind.name_span())));
            axes.extend(self.family_function(kind.name(), &function, &mut entries, &mut declared));
        } else {
            self.template(&function, &mut entries, &mut declared);
        }
        self.complete_matrix(&mut entries, &axes, &declared, kind.span());
        let Spanned { value: name, span } = &function.name;
        Some((entry(name, *span, map(entries, item.span)), declared))
    }

    fn refuse_undeclared(&mut self, item: &Item) {
        let known = || ["kernel"].into_iter().chain(kernsmith_families::names());
        let mut attributes = item.attributes.iter();
        match attributes.find(|it| it.name() != "doc" && !IGNORED.contains(&it.name())) {
            Some(other) => {
                let message = format!("there is no kernel attribute `{}`", other.name());
                self.refuse(other.name_span(), message, suggest(other.name(), known()))
            }
            None => {
                let span = item.named_by("fn").map_or(item.span, |name| name.span);
                let remedy = "add `#[kernel(…)]`, or a family's such as `#[elementwise(…)]`";
                self.refuse(span, "this function has no body and no kernel attribute", remedy)
            }
        };
    }

    /// Merges the keys of all the kernel's attributes, so that a `cfg_attr` can add keys.
    fn keys(&mut self, attributes: &[Attribute]) -> Vec<Entry> {
        let mut entries = Vec::new();
        for attribute in attributes {
            let (first, name) = (attributes[0].name(), attribute.name());
            if name != first {
                let message = format!("this function has both `#[{first}]` and `#[{name}]`");
                self.refuse(attribute.name_span(), message, "keep one");
                continue;
            }
            for entry in self.entries(attribute.arguments()) {
                match IMPLIED.iter().find(|(key, _)| **key == *entry.key) {
                    Some((key, remedy)) => {
                        self.refuse(entry.key_span, format!("a macro has no key `{key}`"), *remedy);
                    }
                    None => self.insert(&mut entries, entry),
                }
            }
        }
        entries
    }

    fn doc(&mut self, attributes: &[Attribute]) -> Option<Entry> {
        let mut lines = Vec::new();
        for attribute in attributes {
            match (attribute.name(), attribute.rest()) {
                ("doc", [_, literal]) if literal.text().is_some() => {
                    let (text, mut writer) = (literal.text()?, Writer::default());
                    writer.push(text.strip_prefix(' ').unwrap_or(text), literal.span);
                    lines.push(writer.quoted(literal.span));
                }
                ("doc", [_]) => {}
                ("doc", _) => {
                    let message = "build.rs cannot expand a macro in a kernel's documentation";
                    self.refuse(attribute.span(), message, "write it as `///` comments");
                }
                (name, _) if IGNORED.contains(&name) => {}
                (name, _) => {
                    let message = format!("`#[{name}]` has no meaning on a kernel");
                    self.refuse(attribute.name_span(), message, "remove it");
                }
            }
        }
        let span = joined(lines.first()?.span, lines.last()?.span);
        Some(entry("doc", span, Node { span, kind: Kind::List(lines.into()) }))
    }

    fn template(&mut self, function: &Function, entries: &mut Vec<Entry>, declared: &mut Declared) {
        if let Some(body) = function.body {
            let remedy = "end it with `;`, or use `#[elementwise]` for a kernel written in Rust";
            self.refuse(body.span, "a `#[kernel]` has no body: its code is C++", remedy);
        }
        if let Some(output) = &function.output {
            let remedy = "remove it; the generated function gives a `Result`";
            self.refuse(output.span, "a `#[kernel]` declares no return type", remedy);
        }
        let (mut args, mut launch_args) = (Vec::new(), Vec::new());
        for parameter in &function.parameters {
            let (name, argument) = (&parameter.name, self.argument(parameter));
            declared.structs.extend(argument.rust.map(|rust| (name.value.clone(), rust)));
            let sized =
                ["usize", "isize"].into_iter().find(|it| *it == self.written(parameter.ty.span));
            declared.pointer_sized.extend(sized.map(|kind| (name.value.clone(), kind)));
            let is_for_launch = parameter.attributes.iter().any(|it| it.name() == FOR_LAUNCH);
            if !is_for_launch && !launch_args.is_empty() {
                let message = "this argument follows one with `#[launch]`";
                self.refuse(name.span, message, "put those last");
            }
            let list = if is_for_launch { &mut launch_args } else { &mut args };
            self.insert(list, entry(&name.value, name.span, argument.node));
        }

        let is_callable = ["launch", "host"].iter().any(|key| find(entries, key).is_some());
        let (name, span) = (function.name.span, function.parentheses);
        if is_callable || !args.is_empty() {
            entries.push(entry("args", span, map(args, span)));
        }
        if !launch_args.is_empty() {
            entries.push(entry("launch_args", span, map(launch_args, span)));
        }
        match (function.unsafety, declared.structs.first()) {
            (None, Some((opaque, _))) => {
                let message =
                    format!("this kernel cannot be safe: nothing checks the struct `{opaque}`");
                self.refuse(name, message, "write `unsafe fn`, or pass the fields as arguments");
            }
            (None, None) if is_callable => entries.push(entry("safe", name, word("true", name))),
            _ => {}
        }
    }

    /// Moves the axes that were written as keys of the attribute into each map of the matrix.
    fn complete_matrix(
        &mut self,
        entries: &mut Vec<Entry>,
        axes: &[Entry],
        declared: &Declared,
        span: Span,
    ) {
        if !axes.is_empty() && find(entries, "matrix").is_none() {
            entries.push(entry("matrix", axes[0].key_span, map(Vec::new(), span)));
        }
        let Some(Entry { value: matrix, .. }) = entries.iter_mut().find(|it| &*it.key == "matrix")
        else {
            return;
        };
        let mut complete = |product: &Node| {
            let Kind::Map(own) = &product.kind else { return product.clone() };
            let mut all = Vec::new();
            for axis in axes.iter().chain(own.iter()) {
                let Some(renamed) = declared.family_axis(&axis.key) else {
                    self.insert(&mut all, axis.clone());
                    continue;
                };
                self.insert(&mut all, entry(&renamed, axis.key_span, axis.value.clone()));
                all.push(entry(&axis.key, axis.key_span, word(&renamed, axis.key_span)));
            }
            map(all, product.span)
        };
        *matrix = match &matrix.kind {
            Kind::List(products) => Node {
                span: matrix.span,
                kind: Kind::List(products.iter().map(complete).collect()),
            },
            _ => complete(matrix),
        };
    }
}

/// Tells a key from an axis. A near miss of a long key counts as a key, so that the reader can
/// suggest the right spelling. Short keys are too much like the names of axes for that.
fn is_key(entry: &Entry, family: &str) -> bool {
    let is_near_miss =
        |key: &str| key.len() > 4 && keys::is_attempted(std::slice::from_ref(entry), key);
    // A family has no `reference`, and only elementwise has `outputs`. An axis may have such a name.
    let is_common = |key: &&str| !["reference", "outputs"].contains(key);
    let mut keys = keys::of_kernels().chain(keys::LIBRARY).filter(is_common);
    keys.any(|key| *key == *entry.key || is_near_miss(key))
        || family == "elementwise" && &*entry.key == "outputs"
}

impl Declared {
    /// Returns the family's name for a type parameter's axis, if it differs from the parameter's. A
    /// lone parameter is `dtype`, and each of several is its own name in lower case.
    pub fn family_axis(&self, generic: &str) -> Option<String> {
        let is_generic = self.generics.iter().any(|known| known.value == generic);
        let name = if self.generics.len() == 1 { "dtype".into() } else { generic.to_lowercase() };
        (self.is_family && is_generic && name != generic).then_some(name)
    }
}
