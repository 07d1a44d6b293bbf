//! Joins the runtime's files, which are modules so that linters can read them, into one text.

use std::collections::BTreeSet;

use crate::plan::{Plan, Signature};

const COMMON: &[&str] = &[
    include_str!("../../../templates/python/runtime.py"),
    include_str!("../../../templates/python/frameworks.py"),
];
const FOR_FAMILIES: &[&str] = &[include_str!("../../../templates/python/families.py")];
const FOR_TEMPLATES: &[&str] = &[
    include_str!("../../../templates/python/scalars.py"),
    include_str!("../../../templates/python/arguments.py"),
    include_str!("../../../templates/python/plain.py"),
];

#[derive(Default)]
pub struct Runtime {
    /// Of the standard library.
    pub imports: BTreeSet<&'static str>,
    pub parts: Vec<&'static str>,
}

impl Runtime {
    pub fn of(plan: &Plan) -> Runtime {
        let has = |families: bool| {
            let mut signatures = plan.entries.iter().map(|entry| &entry.signature);
            signatures.any(|signature| matches!(signature, Signature::Tensors(_)) == families)
        };
        let groups = [(true, COMMON), (has(true), FOR_FAMILIES), (has(false), FOR_TEMPLATES)];
        let mut runtime = Runtime::default();
        for file in groups.into_iter().filter(|(needed, _)| *needed).flat_map(|(_, files)| files) {
            runtime.add(file);
        }
        runtime
    }

    /// A file starts with paragraphs of its docstring, of `import`s and of `from`s.
    fn add(&mut self, mut file: &'static str) {
        while let Some((paragraph, rest)) = file.split_once("\n\n")
            && ["\"\"\"", "import ", "from "].iter().any(|start| paragraph.starts_with(start))
        {
            self.imports.extend(paragraph.lines().filter(|line| line.starts_with("import ")));
            file = rest;
        }
        self.parts.push(file.trim());
    }
}
