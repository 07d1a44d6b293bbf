//! Translates the function under a family's attribute: its arguments become `inputs`, its body
//! `expr`, and for an elementwise kernel its return type `outputs`.

use kernsmith_spec::diagnostic::Spanned;
use kernsmith_spec::yaml::{Entry, Kind, Node};

use super::attribute_syntax::{Translator, entry, map, word};
use super::declaration::Declared;
use super::signature::{Function, Type, TypeKind};
use super::tokens::{joined, span_of};

impl Translator<'_> {
    /// Returns a `dtype` axis if the function names a dtype in place of a type parameter.
    pub fn family_function(
        &mut self,
        family: &str,
        function: &Function,
        entries: &mut Vec<Entry>,
        declared: &mut Declared,
    ) -> Option<Entry> {
        if let Some(span) = function.unsafety {
            self.refuse(span, "a family's kernels are safe", "remove `unsafe`");
        }
        let span = function.parentheses;
        let Some(body) = function.body else {
            if !function.parameters.is_empty() || function.output.is_some() {
                let span =
                    function.output.as_ref().map_or(span, |output| joined(span, output.span));
                let message = "without a body, a family's kernel has the family's own signature";
                self.refuse(span, message, "write `fn name<T>();`, or add a body to compute");
            }
            return None;
        };

        let fixed = function.parameters.first().and_then(|first| first.ty.element());
        let fixed = fixed.filter(|_| function.generics.is_empty());
        let usual = function.generics.first().or(fixed.as_ref()).map_or("T", |it| &it.value);
        let is_elementwise = family == "elementwise";
        let is_usual = |ty: &Type| ty.element().is_some_and(|it| it.value == usual);
        let has_own_dtypes = is_elementwise
            && (function.generics.len() > 1
                || !function.parameters.iter().all(|it| is_usual(&it.ty)));

        let mut inputs = Vec::new();
        for parameter in &function.parameters {
            let (name, ty) = (&parameter.name, &parameter.ty);
            if let Some(attribute) = parameter.attributes.first() {
                self.refuse(attribute.span(), "an input takes no attribute", "remove it");
            }
            let dtype = ty.element().filter(|_| is_elementwise || is_usual(ty));
            let dtype = dtype.map(|dtype| dtype_node(&dtype, declared)).unwrap_or_else(|| {
                let of_what = if is_elementwise { "some dtype" } else { "the kernel's dtype" };
                let message = format!("every input is one element of {of_what}");
                self.refuse(ty.span, message, format!("write `{}: {usual}`", name.value))
            });
            let input = entry(&name.value, name.span, dtype);
            if has_own_dtypes { self.insert(&mut inputs, input) } else { inputs.push(input) }
        }
        let names = || Kind::List(inputs.iter().map(|it| word(&it.key, it.key_span)).collect());
        let inputs = if has_own_dtypes { map(inputs, span) } else { Node { span, kind: names() } };
        entries.push(entry("inputs", span, inputs));
        let expr = match body.contents() {
            Some(tokens @ [_, ..]) => self.expression(tokens, span_of(tokens)),
            _ => self.refuse(body.span, "this body is empty", "write an expression of the inputs"),
        };
        entries.push(entry("expr", body.span, expr));

        let returned = match &function.output {
            Some(Type { kind: TypeKind::Tuple(each), .. }) if is_elementwise => {
                each.iter().map(Type::element).collect()
            }
            other => other.as_ref().and_then(Type::element).map(|only| vec![only]),
        };
        let is_named = entries.iter().any(|it| &*it.key == "outputs");
        match returned.as_deref() {
            None | Some([]) => {
                let remedy = format!("write `-> {usual}`, or `-> bool` for a comparison");
                let span = function.output.as_ref().map_or(span, |output| output.span);
                self.refuse(span, "a function with a body returns one element", remedy);
            }
            // The body of the simplest functions decides their output, as it does in YAML.
            Some([only])
                if !is_elementwise
                    || !has_own_dtypes && !is_named && [usual, "bool"].contains(&&*only.value) =>
            {
                declared.output = Some(only.clone());
            }
            Some(each) => self.outputs(each, entries, declared),
        }
        let fixed = fixed.filter(|_| !has_own_dtypes);
        fixed.map(|fixed| entry("dtype", fixed.span, word(&fixed.value, fixed.span)))
    }

    /// Makes `outputs` a map, from the names that the attribute lists to the returned types.
    fn outputs(
        &mut self,
        types: &[Spanned<String>],
        entries: &mut Vec<Entry>,
        declared: &Declared,
    ) {
        let span = joined(types[0].span, types[types.len() - 1].span);
        let written =
            entries.iter().position(|it| &*it.key == "outputs").map(|at| entries.remove(at));
        let unnamed = [word("out", span)];
        let names = written.as_ref().map_or(&unnamed[..], |it| it.value.items());
        let mut outputs = Vec::new();
        for (name, dtype) in names.iter().zip(types) {
            if let Kind::Scalar(text) = &name.kind {
                self.insert(
                    &mut outputs,
                    entry(&text.text, name.span, dtype_node(dtype, declared)),
                );
            }
        }
        let are_words = names.iter().all(|name| matches!(name.kind, Kind::Scalar(_)));
        let node = if are_words && names.len() == types.len() {
            map(outputs, span)
        } else {
            let place = written.as_ref().map_or(span, |it| it.value.span);
            let remedy = "list them in the attribute, as in `outputs = [sum, carry]`";
            self.refuse(place, "each element that the function returns needs one name", remedy)
        };
        entries.push(entry("outputs", span, node));
    }
}

/// Spells a type as a spec does. A type parameter becomes its axis.
fn dtype_node(written: &Spanned<String>, declared: &Declared) -> Node {
    word(declared.family_axis(&written.value).as_ref().unwrap_or(&written.value), written.span)
}
