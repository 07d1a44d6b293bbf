//! Joins the runtime's files, which are modules so that linters can read them, into one text.

use std::collections::BTreeSet;

use kernsmith_plan::{Arg, Plan};

const COMMON: &[&str] = &[
    include_str!("../../../templates/python/runtime.py"),
    include_str!("../../../templates/python/frameworks.py"),
    include_str!("../../../templates/python/loading.py"),
    include_str!("../../../templates/python/autograd.py"),
    include_str!("../../../templates/python/lifetimes.py"),
    include_str!("../../../templates/python/calls.py"),
    include_str!("../../../templates/python/scalars.py"),
    include_str!("../../../templates/python/arguments.py"),
];
const FOR_TENSORS: &[&str] = &[
    include_str!("../../../templates/python/tensors.py"),
    include_str!("../../../templates/python/tensor_calls.py"),
];
const FOR_PACKED_TENSORS: &[&str] = &[include_str!("../../../templates/python/packed.py")];
const FOR_BUFFERS: &[&str] = &[include_str!("../../../templates/python/buffer_calls.py")];

#[derive(Default)]
pub struct Runtime {
    /// These are the `import` lines for the standard library.
    pub imports: BTreeSet<&'static str>,
    pub parts: Vec<&'static str>,
}

impl Runtime {
    pub fn of(plan: &Plan) -> Runtime {
        let signatures = || plan.entries.iter().map(|entry| &entry.signature);
        let groups = [
            (true, COMMON),
            (signatures().any(|it| it.takes_tensors()), FOR_TENSORS),
            (signatures().flat_map(|it| &it.args).any(Arg::takes_packed), FOR_PACKED_TENSORS),
            (signatures().any(|it| !it.takes_tensors()), FOR_BUFFERS),
        ];
        let own = groups.into_iter().filter(|(needed, _)| *needed).flat_map(|(_, files)| files);
        let handwritten: BTreeSet<_> =
            signatures().flat_map(|it| &it.handwritten.python_modules).collect();
        let mut runtime = Runtime::default();
        own.chain(handwritten).for_each(|file| runtime.add(file));
        runtime
    }

    /// Adds one file, which must start with three paragraphs: its docstring, its `import`s and its
    /// `from`s.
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
