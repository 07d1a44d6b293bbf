//! Renders the traits that make a dtype which was not declared a compile error.

use std::collections::HashSet;

use heck::ToUpperCamelCase;
use kernsmith_plan::{ArgKind, Element, Entry, ParamKind};
use kernsmith_spec::dtype::Dtype;

use super::claim_name;

pub struct Bound<'a> {
    /// The trait has this name, such as `RmsNormDtype`.
    pub name: String,
    /// The trait bounds this type parameter.
    pub generic: &'a str,
    declared: &'a [Dtype],
    /// A family converts host scalars, so its bound also holds for them.
    takes_any_scalar: bool,
}

impl Bound<'_> {
    pub fn supertrait(&self) -> &'static str {
        if self.declared.iter().all(|dtype| dtype.bits() >= 8) { "Element" } else { "Dtype" }
    }

    pub fn listed(&self) -> String {
        let names: Vec<&str> = self.declared.iter().map(|dtype| dtype.name()).collect();
        if names.is_empty() { "nothing".into() } else { names.join(", ") }
    }

    pub fn codes(&self) -> Vec<i32> {
        let declared = self.declared.iter().map(|dtype| dtype.code());
        declared.chain(self.takes_any_scalar.then_some(0)).collect()
    }

    /// Returns notes that tell the user how to get the element types that Rust itself lacks.
    pub fn notes(&self) -> Vec<&'static str> {
        use Dtype::*;
        let notes: [(&[Dtype], &str); 4] = [
            (
                &[F16, Bf16],
                "f16 and bf16 are `half`'s types, with kernsmith-runtime's feature `half`",
            ),
            (
                &[Cf32, Cf64],
                "cf32 and cf64 are `Complex`, with kernsmith-runtime's feature `num-complex`",
            ),
            (&[E4m3, E5m2], "e4m3 and e5m2 are `E4m3` and `E5m2` in `kernsmith_runtime`"),
            (&[I4, U4, B1], "i4, u4 and b1 are `I4`, `U4` and `B1` in `kernsmith_runtime`"),
        ];
        let applies = |dtypes: &[Dtype]| dtypes.iter().any(|dtype| self.declared.contains(dtype));
        notes.into_iter().filter(|(dtypes, _)| applies(dtypes)).map(|(_, note)| note).collect()
    }
}

/// Returns the bounds in the order of the type parameters: the params, and then the dtypes that
/// dispatch chooses.
pub fn of<'a>(entry: &'a Entry, types: &mut HashSet<String>) -> Vec<Bound<'a>> {
    let mut generics: Vec<(&str, &[Dtype])> = Vec::new();
    for param in &entry.params {
        if let ParamKind::Dtype { generic, declared } = &param.kind {
            generics.push((generic, declared));
        }
    }
    let takes_any_scalar = entry.signature.takes_tensors();
    if takes_any_scalar {
        generics.push(("Dtype", &entry.signature.input_dtypes));
        let groups = entry.signature.input_groups.iter();
        generics.extend(groups.map(|group| (&*group.generic, &*group.declared)));
    }
    for arg in &entry.signature.args {
        if let ArgKind::Scalar(element) | ArgKind::Buffer { element, .. } = &arg.kind
            && let Element::Varying { generic, declared } = element
            && generics.iter().all(|(earlier, _)| earlier != generic)
        {
            generics.push((generic, declared));
        }
    }
    let place = |generic: &str| entry.rust.generics.iter().position(|own| own == generic);
    generics.sort_by_key(|(generic, _)| place(generic).unwrap_or(usize::MAX));
    let kernel = entry.kernel.to_upper_camel_case();
    let bound = |(generic, declared): (&'a str, _)| {
        let name = claim_name(&format!("{kernel}{generic}"), types);
        Bound { name, generic, declared, takes_any_scalar }
    };
    generics.into_iter().map(bound).collect()
}
