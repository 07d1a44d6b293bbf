//! Reads one entry of `kernels`.

use super::keys::{self, is_attempted};
use super::reader::{Reader, find};
use super::rows::RowFiles;
use super::yaml::{Entry, Kind, Node};
use super::{Body, Form, Kernel, Problem, Product};
use crate::arch::ChosenArchs;
use crate::diagnostic::{Span, Spanned, Wording, example};
use crate::expr::{self, Expr, Scope, Value};
use crate::{nvcc_options, values, wording};

type Names = Spanned<Vec<Spanned<String>>>;

impl Reader<'_> {
    pub fn kernel(
        &mut self,
        entry: &Entry,
        chosen: &ChosenArchs,
        files: &mut RowFiles,
    ) -> Option<Kernel> {
        let kernel = self.kernel_with_lets(entry, chosen, files);
        self.end_kernel_lets(kernel.as_ref());
        kernel
    }

    fn kernel_with_lets(
        &mut self,
        entry: &Entry,
        chosen: &ChosenArchs,
        files: &mut RowFiles,
    ) -> Option<Kernel> {
        let name = self.symbol("kernel", &entry.key, entry.key_span);
        let written = self.map(&entry.value, "a kernel's keys", "family: elementwise")?;
        let (omissions, undefined_lets) = (self.omissions, self.undefined.len());
        let body = self.body(entry, written);
        let entries = &self.kernel_keys(written, body.map(|(entry, _)| &*entry.key));

        self.is_in_template = body.is_some_and(|(_, form)| form.is_some());

        let key = |key| find(entries, key);
        key("let").into_iter().for_each(|node| self.kernel_lets(node));
        let doc = key("doc").map(|node| self.doc(node)).unwrap_or_default();
        let matrix = self.products(entries, files);
        let conditions = self.each(key("where").map_or(&[][..], Node::items), |reader, node| {
            reader.expression(node, "where: dtype != f64")
        });
        let archs = match key("archs").and_then(|node| self.archs(node)) {
            Some(own) => self.resolver.narrow(&own, chosen, self.diagnostics),
            None => chosen.archs.clone(),
        };
        let flags = key("flags").map(|node| self.flags(node)).unwrap_or_default();
        let (flags, link_flags) = nvcc_options::by_stage(flags);
        let defines = key("defines").map(|node| self.defines(node)).unwrap_or_default();
        let unit = key("unit").and_then(|node| {
            let scalar = self.scalar(node, "a file name", "unit: \"add_{dtype.name}\"")?;
            self.text(scalar, 0..scalar.text.len(), node.span)
        });
        let listings = key("files").map(|node| self.files(node)).unwrap_or_default();
        let problems = self.each(key("problems").map_or(&[][..], Node::items), Self::problem);
        let (inputs, input_dtypes) =
            key("inputs").and_then(|node| self.operands("input", node)).unzip();
        let (outputs, output_dtypes) =
            key("outputs").and_then(|node| self.operands("output", node)).unzip();
        let expr = key("expr").and_then(|node| self.expression(node, "expr: a * b + 1"));
        let identity = key("identity").and_then(|node| self.expression(node, "identity: 0"));
        let body = body.and_then(|(Entry { value: node, .. }, form)| match form {
            Some(form) => Some(Body::Template(self.template(form, node, entries, written)?.into())),
            None => {
                let scalar = self.scalar(node, "a family's name", "family: elementwise")?;
                Some(Body::Family(Spanned { value: scalar.text.to_string(), span: node.span }))
            }
        });
        self.undefined.truncate(undefined_lets);

        Some(Kernel {
            name: name.unwrap_or(Spanned { value: entry.key.to_string(), span: entry.key_span }),
            doc,
            body: body?,
            matrix: matrix?,
            conditions,
            archs,
            flags,
            link_flags,
            defines,
            unit,
            files: listings,
            problems,
            inputs,
            outputs,
            input_dtypes: input_dtypes.unwrap_or_default(),
            output_dtypes: output_dtypes.unwrap_or_default(),
            expr,
            identity,
            damaged: self.omissions > omissions,
        })
    }

    /// Finds the first of `family`, `global`, `host` and `text`. All but `family` have a form.
    fn body<'n>(
        &mut self,
        kernel: &Entry,
        entries: &'n [Entry],
    ) -> Option<(&'n Entry, Option<Form>)> {
        let body = entries.iter().find_map(|entry| {
            let (_, form) = keys::BODIES.iter().find(|(key, _)| **key == *entry.key)?;
            Some((entry, *form))
        });
        if !keys::BODIES.iter().any(|(key, _)| is_attempted(entries, key)) {
            let name = &kernel.key;
            let message = wording!(
                "the kernel `{name}` has no {}`global`, `host` or `text`",
                keys::family_first()
            );
            let remedy = wording!(
                "add one, such as {}{}",
                Wording::either("`family: elementwise` or ", ""),
                example("global: scale<{dtype}>")
            );
            self.error(kernel.key_span, message, remedy);
        }
        body
    }

    /// Reads `matrix` or `rows`. Returns `None` if an error leaves the axes unknown, because
    /// planning the kernel would then only add false errors.
    fn products(&mut self, entries: &[Entry], files: &mut RowFiles) -> Option<Vec<Product>> {
        match (find(entries, "matrix"), find(entries, "rows")) {
            (None, None) => Some(Vec::new()),
            (Some(matrix), None) => Some(self.matrix(matrix)),
            (None, Some(rows)) => self.rows(rows, files),
            (Some(_), Some(rows)) => {
                let remedy = "keep one: `rows` stands in place of `matrix`";
                self.error(rows.span, "this kernel has both `matrix` and `rows`", remedy);
                None
            }
        }
    }

    /// Reads `inputs` or `outputs`: a list of names, or a map from each name to its dtype.
    fn operands(&mut self, what: &str, node: &Node) -> Option<(Names, Vec<Expr>)> {
        let Kind::Map(entries) = &node.kind else {
            return Some((self.names(what, node, &format!("{what}s: [a, b]"))?, Vec::new()));
        };
        let typed = self.each(entries, |reader, entry| {
            let name = reader.identifier(what, &entry.key, entry.key_span)?;
            let example = format!("{what}s: {{{}: f32}}", name.value);
            if matches!(entry.value.kind, Kind::List(_)) {
                let message = format!("an {what} has one dtype in each row");
                let remedy = "make this list an axis of `matrix`, and name that axis here";
                reader.error(entry.value.span, message, remedy);
                return None;
            }
            Some((name, reader.expression(&entry.value, &example)?))
        });
        let is_whole = typed.len() == entries.len();
        let (names, dtypes) = typed.into_iter().unzip();
        is_whole.then_some((Spanned { value: names, span: node.span }, dtypes))
    }

    fn doc(&mut self, node: &Node) -> Vec<String> {
        let texts = self.each(node.items(), |reader, item| {
            let text = &reader.scalar(item, "text", "doc: Scales each row.")?.text;
            if text.chars().any(|c| c.is_control() && !matches!(c, '\n' | '\t')) {
                reader.error(item.span, "this text has a control character", "remove it");
                return None;
            }
            Some(text.trim_end())
        });
        texts.iter().flat_map(|text| text.split('\n')).map(|line| line.trim_end().into()).collect()
    }

    pub fn problem(&mut self, node: &Node) -> Option<Problem> {
        let entries = self.map(node, "a map of sizes", "problems: [{shape: [4096, 4096]}]")?;
        let sizes = self.each(entries, |reader, entry| {
            let name = Spanned { value: entry.key.to_string(), span: entry.key_span };
            let value = reader.value(&entry.value)?;
            if let Some((span, text, remedy)) = entry.value.items().iter().find_map(arithmetic) {
                let message =
                    format!("a problem takes only literals, so `{text}` is not evaluated");
                reader.error(span, message, remedy);
                return None;
            }
            Some((name, Spanned { value, span: entry.value.span }))
        });
        (sizes.len() == entries.len()).then_some(Problem {
            sizes,
            span: node.span,
            calls: Default::default(),
        })
    }
}

/// If a problem's value is written as arithmetic, returns its place, its text and a remedy.
fn arithmetic(node: &Node) -> Option<(Span, &str, String)> {
    struct NoNames;
    impl Scope for NoNames {
        fn get(&self, _: &str) -> Option<Value> {
            None
        }

        fn names(&self) -> Vec<String> {
            Vec::new()
        }
    }

    let Kind::Scalar(scalar) = &node.kind else { return None };
    let Ok(Value::Text(text)) = values::literal(scalar) else { return None };
    let parsed = expr::parse(&text, &|_| node.span).ok()?;
    if !matches!(parsed.kind, expr::Kind::Binary(..) | expr::Kind::Call(..) | expr::Kind::If(..)) {
        return None;
    }
    let remedy = match expr::eval(&parsed, &NoNames) {
        Ok(value) => format!("write `{value}`"),
        Err(_) => "write the number that it stands for".into(),
    };
    Some((node.span, &scalar.text, remedy))
}
