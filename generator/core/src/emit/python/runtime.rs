//! Joins the runtime's files, which are modules so that linters can read them, into one text.

use std::collections::BTreeSet;

use kernsmith_plan::{Arg, Plan};

macro_rules! files {
    ($($name:literal)*) => {
        &[$(include_str!(concat!("../../../templates/python/", $name, ".py"))),*]
    };
}

/// Each file comes after those that it imports.
const COMMON: &[&str] = files!(
    "runtime" "loading" "driver" "frameworks" "torch_tensors" "cupy_arrays" "dlpack_arrays" "owners"
    "autograd" "lifetimes" "scalars" "fields" "parameters" "native" "calls" "gpu_calls" "fake_calls"
    "jax_calls" "overloads" "operators" "torch_hook" "functions"
);
const FOR_PACKED_TENSORS: &[&str] = files!("packed");

#[derive(Default)]
pub struct Runtime {
    /// These are the `import` lines for the standard library.
    pub imports: BTreeSet<&'static str>,
    pub parts: Vec<&'static str>,
}

impl Runtime {
    pub fn of(plan: &Plan) -> Runtime {
        let signatures = || plan.entries.iter().map(|entry| &entry.signature);
        let takes_packed = signatures().flat_map(|it| &it.args).any(Arg::takes_packed);
        let own = COMMON.iter().chain(FOR_PACKED_TENSORS.iter().filter(|_| takes_packed));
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
