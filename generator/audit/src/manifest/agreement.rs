//! Compares C++ as a spec writes it with C++ as a demangler prints it.

use crate::names::syntax::{Segment, Term, is_builtin};

/// Each alias is paired with the type that it stands for on 64-bit Linux.
const ALIASES: [(&str, &str); 16] = [
    ("int8_t", "signed char"),
    ("int16_t", "short"),
    ("int32_t", "int"),
    ("int64_t", "long"),
    ("uint8_t", "unsigned char"),
    ("uint16_t", "unsigned short"),
    ("uint32_t", "unsigned int"),
    ("uint64_t", "unsigned long"),
    ("size_t", "unsigned long"),
    ("ptrdiff_t", "long"),
    ("unsigned", "unsigned int"),
    ("short int", "short"),
    ("long int", "long"),
    ("long long int", "long long"),
    ("half", "__half"),
    ("nv_bfloat16", "__nv_bfloat16"),
];
const CUDA_TYPES: [&str; 4] = ["__half", "__nv_bfloat16", "__nv_fp8_e4m3", "__nv_fp8_e5m2"];

/// How far two spellings are known to agree. An alias, a constant or an enumerator may be anything.
#[derive(Default)]
pub struct Agreement {
    /// These parts of the demangled term, identified by address, are confirmed by the written one.
    confirmed: Vec<*const Term>,
    pub is_uncertain: bool,
}

impl Agreement {
    /// Compares two lists of terms, and returns `None` if they cannot be the same. Arguments that
    /// are left to their defaults agree.
    pub fn of<'a>(
        written: impl IntoIterator<Item = &'a Term>,
        demangled: impl IntoIterator<Item = &'a Term>,
    ) -> Option<Agreement> {
        let mut agreement = Agreement::default();
        let mut demangled = demangled.into_iter();
        written.into_iter().try_for_each(|each| agreement.compare(each, demangled.next()?))?;
        Some(agreement)
    }

    pub fn confirms_any(&self) -> bool {
        !self.confirmed.is_empty()
    }

    /// Tells whether this confirms all that `other` does, and more.
    pub fn confirms_more_than(&self, other: &Agreement) -> bool {
        self.confirmed.len() > other.confirmed.len()
            && other.confirmed.iter().all(|part| self.confirmed.contains(part))
    }

    fn compare(&mut self, written: &Term, demangled: &Term) -> Option<()> {
        if let (Some(one), Some(other)) = (atom(written), atom(demangled)) {
            return (one == other).then(|| self.confirmed.push(demangled));
        }
        if has_name_of(written, demangled) {
            self.confirmed.push(demangled);
            self.is_uncertain |= written.arguments().count() > demangled.arguments().count();
            let skipped = demangled.segments().len() - written.segments().len();
            for (one, other) in written.segments().iter().zip(&demangled.segments()[skipped..]) {
                let pairs = one.arguments.iter().flatten().zip(other.arguments.iter().flatten());
                pairs.into_iter().try_for_each(|(one, other)| self.compare(one, other))?;
            }
        } else {
            self.is_uncertain = true;
        }
        Some(())
    }
}

/// Compares names from the end, since a spec may leave out the enclosing namespaces.
pub fn has_name_of(written: &Term, demangled: &Term) -> bool {
    let (Term::Path { segments, suffix }, Term::Path { segments: full, suffix: other }) =
        (written, demangled)
    else {
        return false;
    };
    let same = |(one, other): (&Segment, &Segment)| one.name == other.name;
    suffix.trim() == other.trim()
        && (1..=full.len()).contains(&segments.len())
        && segments.iter().rev().zip(full.iter().rev()).all(same)
}

/// A term that has only one meaning, so that a mismatch proves two names to differ.
#[derive(PartialEq)]
enum Atom<'a> {
    Number(i128),
    Type(&'a str),
}

fn atom(term: &Term) -> Option<Atom<'_>> {
    match term {
        Term::Value { literal, .. } => match literal.as_str() {
            "false" | "0" => Some(Atom::Number(0)),
            "true" => Some(Atom::Number(1)),
            octal_or_hex if octal_or_hex.starts_with('0') => None,
            decimal => decimal.parse().ok().map(Atom::Number),
        },
        Term::Path { segments, suffix } => {
            let (last, scopes) = segments.split_last().filter(|_| suffix.is_empty())?;
            let is_standard = scopes.iter().all(|scope| ["std", "cuda"].contains(&&*scope.name));
            let alias = ALIASES.iter().find(|(alias, _)| *alias == last.name);
            let name = alias.map_or(last.name.as_str(), |(_, name)| name);
            let is_plain = is_builtin(name) && !name.ends_with(" int") && name != "signed";
            let is_known = is_plain || name == "unsigned int" || CUDA_TYPES.contains(&name);
            (is_standard && is_known).then_some(Atom::Type(name))
        }
    }
}
