//! Joins the runtime's files, which are modules so that linters can read them, into one text.

use std::collections::BTreeSet;

use kernsmith_plan::{Convention, Plan, Signature};

const COMMON: &[&str] = &[
    include_str!("../../../templates/python/runtime.py"),
    include_str!("../../../templates/python/frameworks.py"),
    include_str!("../../../templates/python/loading.py"),
    include_str!("../../../templates/python/autograd.py"),
    include_str!("../../../templates/python/lifetimes.py"),
    include_str!("../../../templates/python/calls.py"),
];
const FOR_FAMILIES: &[&str] = &[include_str!("../../../templates/python/families.py")];
const FOR_WORKSPACES: &[&str] = &[include_str!("../../../templates/python/scratch_calls.py")];
const FOR_SCANS: &[&str] = &[include_str!("../../../templates/python/scans.py")];
const FOR_COMPACTION: &[&str] = &[include_str!("../../../templates/python/compaction.py")];
const FOR_PRODUCTS: &[&str] = &[
    include_str!("../../../templates/python/packed.py"),
    include_str!("../../../templates/python/product_calls.py"),
];
const FOR_CONVS: &[&str] = &[include_str!("../../../templates/python/convolutions.py")];
const FOR_GEMMS: &[&str] = &[include_str!("../../../templates/python/gemms.py")];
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
        let convention = |signature: &Signature| match signature {
            Signature::Tensors(tensors) => Some(tensors.convention),
            _ => None,
        };
        let used: Vec<_> = plan.entries.iter().map(|entry| convention(&entry.signature)).collect();
        let [scans, compacts, gemms, convs] =
            [Convention::Scan, Convention::Compact, Convention::Gemm, Convention::Conv]
                .map(|it| used.contains(&Some(it)));
        let groups = [
            (true, COMMON),
            (used.iter().any(Option::is_some), FOR_FAMILIES),
            (scans || compacts || gemms || convs, FOR_WORKSPACES),
            (scans, FOR_SCANS),
            (compacts, FOR_COMPACTION),
            (gemms || convs, FOR_PRODUCTS),
            (gemms, FOR_GEMMS),
            (convs, FOR_CONVS),
            (used.contains(&None), FOR_TEMPLATES),
        ];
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
