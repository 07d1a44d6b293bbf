//! Reads architectures as nvcc, CMake and PyTorch spell them.

use std::ops::Range;

use super::Arch;
use crate::diagnostic::{Diagnostic, Span};

/// These are the targets of CUDA 12 and 13. The build checks which ones the installed nvcc has.
const KNOWN: [u16; 22] =
    [50, 52, 53, 60, 61, 62, 70, 72, 75, 80, 86, 87, 88, 89, 90, 100, 101, 103, 107, 110, 120, 121];

/// Each generation's name means what it does in `torch.utils.cpp_extension`.
const GENERATIONS: [(&str, &str); 12] = [
    ("Maxwell", "5.0 5.2+ptx"),
    ("Maxwell+Tegra", "5.3"),
    ("Pascal", "6.0 6.1+ptx"),
    ("Volta", "7.0+ptx"),
    ("Volta+Tegra", "7.2"),
    ("Turing", "7.5+ptx"),
    ("Ampere", "8.0 8.6+ptx"),
    ("Ampere+Tegra", "8.7"),
    ("Ada", "8.9+ptx"),
    ("Hopper", "9.0+ptx"),
    ("Blackwell", "10.0 10.3 12.0 12.1+ptx"),
    ("Blackwell+Tegra", "11.0"),
];

/// One item of a list of architectures.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ArchName {
    Exact(Arch),
    /// The word `native`, at this span. The GPUs are probed only if the build uses this list.
    Native(Option<Span>),
}

/// Reads a list separated by `;`, `,` or spaces, with an error for each unknown word.
pub fn parse(
    text: &str,
    locate: &dyn Fn(Range<usize>) -> Option<Span>,
) -> impl Iterator<Item = Result<Vec<ArchName>, Diagnostic>> {
    let mut next = 0;
    text.split([';', ',', ' ', '\t', '\n', '\r']).filter_map(move |word| {
        let range = next..next + word.len();
        next = range.end + 1;
        (!word.is_empty()).then(|| parse_word(word, locate(range)))
    })
}

fn parse_word(word: &str, span: Option<Span>) -> Result<Vec<ArchName>, Diagnostic> {
    let lower = word.to_ascii_lowercase();
    if lower == "native" {
        return Ok(vec![ArchName::Native(span)]);
    }
    let generation = GENERATIONS.iter().find(|(name, _)| name.eq_ignore_ascii_case(word));
    let mut listed = Vec::new();
    for spelling in generation.map_or(lower.as_str(), |(_, meaning)| meaning).split(' ') {
        let archs = numbered(spelling).filter(|archs| archs.iter().copied().all(exists));
        let archs = archs.ok_or_else(|| {
            Diagnostic::error(span, format!("unknown architecture `{word}`"), remedy(&lower))
        })?;
        listed.extend(archs.into_iter().map(ArchName::Exact));
    }
    Ok(listed)
}

/// Reads a lower-case spelling with a number in it, whether or not such a GPU exists.
pub(super) fn numbered(word: &str) -> Option<Vec<Arch>> {
    let endings: [(&str, &[bool]); 3] =
        [("+ptx", &[false, true]), ("-real", &[false]), ("-virtual", &[true])];
    let ending = endings.iter().find_map(|(end, kinds)| Some((word.strip_suffix(end)?, *kinds)));
    let (number, kinds) = match (word.strip_prefix("compute"), ending) {
        (Some(number), _) => (number, &[true][..]),
        (None, Some(ending)) => ending,
        (None, None) => (word, &[false][..]),
    };
    let number = number.strip_prefix("sm").unwrap_or(number);
    let number = number.strip_prefix(['_', '-']).unwrap_or(number);
    let suffix = number.chars().last().filter(|last| matches!(last, 'a' | 'f'));
    let digits = match number.strip_suffix(['a', 'f']).unwrap_or(number) {
        dotted if dotted.find('.').is_some_and(|dot| dot + 2 == dotted.len()) => {
            dotted.replacen('.', "", 1)
        }
        plain => plain.to_owned(),
    };
    let sm = digits.parse().ok().filter(|_| digits.bytes().all(|byte| byte.is_ascii_digit()))?;
    Some(kinds.iter().map(|&ptx| Arch { sm, suffix, ptx }).collect())
}

fn exists(arch: Arch) -> bool {
    let first = match arch.suffix {
        None => 0,
        Some('a') => 90,
        Some(_) => 100,
    };
    KNOWN.contains(&arch.sm) && arch.sm >= first
}

fn remedy(lower: &str) -> String {
    if let Some(&[arch, ..]) = numbered(lower).as_deref() {
        // A number as small as `9` is probably a major version.
        let meant = if arch.sm < 20 { arch.sm * 10 } else { arch.sm };
        let sm = KNOWN.into_iter().min_by_key(|known| known.abs_diff(meant)).unwrap_or(meant);
        let nearest = Arch { sm, ..arch };
        let nearest = if exists(nearest) { nearest } else { Arch { suffix: None, ..nearest } };
        return format!("did you mean `{nearest}`?");
    }
    let names = GENERATIONS.iter().map(|(name, _)| *name).chain(["native"]);
    let mut near = names.filter(|name| name.len().abs_diff(lower.len()) <= 1);
    match near.find(|name| strsim::osa_distance(&name.to_lowercase(), lower) <= 1) {
        Some(name) => format!("did you mean `{name}`?"),
        None => "list each one by its compute capability, such as `sm_80`, `9.0+PTX` or `sm_90a`, \
                 or use `native` for the GPUs present"
            .to_owned(),
    }
}
