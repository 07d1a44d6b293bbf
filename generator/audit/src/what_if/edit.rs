//! Parses the argument of `--what-if`.

use std::fmt;
use std::str::FromStr;

use kernsmith_binary::fatbin::{Arch, Kind};

const FORMS: &str = "write drop=sm_80, drop=ptx, keep=sm_90, compress=size, remove=GLOB, \
                     dedupe=kernels, or for `slim` arch=sm_90, usage or strip";

/// One `--what-if`, which may list several changes with commas.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edit(pub(crate) Vec<Action>);

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Action {
    Drop(Target),
    Keep(Target),
    Compress(Mode),
    Remove(String),
    Dedupe(Copies),
    Slim(SlimFlag),
}

/// Any of these asks for the size that `slim` would give, and not that of a rebuild.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum SlimFlag {
    /// This asks for nothing else, and so lets `compress` stand for `slim --compress`.
    Plain,
    Arch(u16),
    Usage,
    Strip,
    Nvidia,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Target {
    Every(Kind),
    One(Kind, Arch),
    /// This selects PTX whose unit has both a cubin for the same architecture and newer PTX.
    OldPtx,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Mode {
    None,
    Size,
    /// `all` stands for adding `-Xfatbin -compress-all`.
    Balance {
        all: bool,
    },
    Speed {
        all: bool,
    },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Copies {
    /// These copies have the same code and the same name.
    Kernels,
    /// These copies have the same code under different names.
    Code,
    /// These copies have the same data, and a name that the glob matches.
    Data(String),
}

#[derive(Clone, Copy)]
enum Verb {
    Drop,
    Keep,
    Compress,
    Remove,
    Dedupe,
    Arch,
    Flag(SlimFlag),
}

impl FromStr for Edit {
    type Err = String;

    fn from_str(text: &str) -> Result<Edit, String> {
        let mut actions = Vec::new();
        for change in split(text) {
            let (verb, value) = head(change)
                .ok_or_else(|| format!("`{}` is not a change; {FORMS}", change.trim()))?;
            if value.is_empty() && !matches!(verb, Verb::Flag(_)) {
                return Err(format!("`{}` needs a value; {FORMS}", change.trim()));
            }
            match verb {
                Verb::Drop => actions.extend(targets(value)?.into_iter().map(Action::Drop)),
                Verb::Keep => actions.extend(targets(value)?.into_iter().map(Action::Keep)),
                Verb::Arch => actions.extend(gpus(value)?.into_iter().map(Action::Slim)),
                Verb::Flag(flag) => actions.push(Action::Slim(flag)),
                Verb::Compress => actions.push(Action::Compress(mode(value)?)),
                Verb::Remove => {
                    actions.extend(globs(value).map(|glob| Action::Remove(glob.into())))
                }
                Verb::Dedupe => actions.push(Action::Dedupe(match value {
                    "kernels" => Copies::Kernels,
                    "code" => Copies::Code,
                    "data" => Copies::Data("*".into()),
                    glob => Copies::Data(glob.into()),
                })),
            }
        }
        Ok(Edit(actions))
    }
}

/// Splits only where a change follows, as lists and templates' arguments have commas too.
fn split(text: &str) -> Vec<&str> {
    let mut changes = Vec::new();
    let mut start = 0;
    for (comma, _) in text.match_indices(',') {
        if text[comma + 1..].split(',').next().and_then(head).is_some() {
            changes.push(&text[start..comma]);
            start = comma + 1;
        }
    }
    changes.push(&text[start..]);
    changes
}

/// Splits at the commas that are outside a name's brackets.
fn globs(list: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0;
    let is_separator = move |character| {
        depth += i32::from("<({".contains(character)) - i32::from(">)}".contains(character));
        character == ',' && depth == 0
    };
    // A `*` may stand for an opening bracket, so such a pattern stays whole.
    let parts: Vec<&str> = list.split(is_separator).map(str::trim).collect();
    let is_whole = |part: &&str| part.matches('>').count() <= part.matches('<').count();
    if parts.iter().all(is_whole) { parts } else { vec![list] }.into_iter()
}

fn head(change: &str) -> Option<(Verb, &str)> {
    let change = change.trim();
    let (word, value) = change.split_once(['=', ':', ' ']).unwrap_or((change, ""));
    // `remove::iterator` is a C++ name, and not the verb `remove`.
    if change[word.len()..].starts_with("::") {
        return None;
    }
    let value = value.trim_start_matches(['=', ' ']);
    let verb = match word.to_ascii_lowercase().replace('_', "-").as_str() {
        "drop-ptx" | "no-ptx" | "remove-ptx" if value.is_empty() => {
            return Some((Verb::Drop, "ptx"));
        }
        "no-compress" if value.is_empty() => return Some((Verb::Compress, "none")),
        "compress-all" if value.is_empty() => return Some((Verb::Compress, "balance-all")),
        "slim" if value.is_empty() => Verb::Flag(SlimFlag::Plain),
        "usage" if value.is_empty() => Verb::Flag(SlimFlag::Usage),
        "strip" if value.is_empty() => Verb::Flag(SlimFlag::Strip),
        "nvidia" if value.is_empty() => Verb::Flag(SlimFlag::Nvidia),
        "arch" => Verb::Arch,
        "drop" | "drop-arch" | "remove-arch" | "without" => Verb::Drop,
        "keep" | "keep-arch" | "only" => Verb::Keep,
        "compress" | "compression" | "compress-mode" => Verb::Compress,
        "remove" | "remove-kernel" | "remove-kernels" | "remove-data" | "drop-kernel"
        | "drop-kernels" | "drop-data" => Verb::Remove,
        "dedupe" | "dedup" => Verb::Dedupe,
        _ => return None,
    };
    Some((verb, value))
}

fn targets(list: &str) -> Result<Vec<Target>, String> {
    let mut targets = Vec::new();
    let joined =
        list.to_ascii_lowercase().split([',', ';']).map(as_one_word).collect::<Vec<_>>().join(",");
    for word in joined.split([',', ' ']).filter(|word| !word.is_empty()) {
        let unknown = || {
            format!(
                "`{word}` is not an architecture; write sm_80 for cubins, compute_80 for PTX, \
                 lto_80, ptx, old-ptx or lto; remove=GLOB removes kernels"
            )
        };
        let one = |kind, text: &str| arch(text).map(|a| Target::One(kind, a)).ok_or_else(unknown);
        match word {
            "ptx" => targets.push(Target::Every(Kind::Ptx)),
            "lto" => targets.push(Target::Every(Kind::Lto)),
            "cubin" | "cubins" | "sass" => targets.push(Target::Every(Kind::Cubin)),
            "old-ptx" => targets.push(Target::OldPtx),
            text => {
                if let Some(text) = text.strip_suffix("+ptx") {
                    targets.extend([one(Kind::Cubin, text)?, one(Kind::Ptx, text)?]);
                } else if let Some(text) =
                    text.strip_prefix("compute").or(text.strip_suffix("-virtual"))
                {
                    targets.push(one(Kind::Ptx, text)?);
                } else if let Some(text) = text.strip_prefix("lto") {
                    targets.push(one(Kind::Lto, text)?);
                } else {
                    targets.push(one(Kind::Cubin, text.trim_end_matches("-real"))?);
                }
            }
        }
    }
    if targets.is_empty() {
        return Err(format!("`{list}` names no architecture; {FORMS}"));
    }
    Ok(targets)
}

fn gpus(list: &str) -> Result<Vec<SlimFlag>, String> {
    let gpu = |target| match target {
        Target::One(Kind::Cubin, Arch { sm, .. }) => sm.try_into().ok().map(SlimFlag::Arch),
        _ => None,
    };
    let gpus: Option<_> = targets(list)?.into_iter().map(gpu).collect();
    gpus.ok_or_else(|| format!("`arch={list}` must name GPUs, as arch=sm_80,sm_90 does"))
}

/// Joins `sm_80 ptx`, as the tables print it, into one word, since it is one target and not two.
fn as_one_word(item: &str) -> String {
    match item.split_whitespace().collect::<Vec<_>>()[..] {
        [name, "cubin"] if arch(name).is_some() => name.to_owned(),
        [name, "ptx"] if arch(name).is_some() => format!("compute{name}"),
        [name, "lto"] if arch(name).is_some() => format!("lto{name}"),
        _ => item.to_owned(),
    }
}

fn arch(text: &str) -> Option<Arch> {
    let text = text.strip_prefix("sm").unwrap_or(text).trim_start_matches(['_', '-']);
    let suffix = text.chars().last().filter(|last| matches!(last, 'a' | 'f'));
    let number = &text[..text.len() - usize::from(suffix.is_some())];
    let digits = match number.split_once('.') {
        Some((major, minor)) if minor.len() == 1 => format!("{major}{minor}"),
        _ => number.into(),
    };
    Some(Arch { sm: digits.parse().ok()?, suffix })
}

pub(crate) fn mode(text: &str) -> Result<Mode, String> {
    Ok(match text.to_ascii_lowercase().as_str() {
        "none" | "off" | "no" | "false" => Mode::None,
        "size" | "size-all" | "zstd" | "max" => Mode::Size,
        "balance" | "balanced" | "default" => Mode::Balance { all: false },
        "balance-all" | "all" => Mode::Balance { all: true },
        "speed" => Mode::Speed { all: false },
        "speed-all" | "lz4" => Mode::Speed { all: true },
        _ => {
            return Err(format!(
                "`{text}` is not a compression mode; write size, balance, speed or none, or \
                 balance-all or speed-all for those with -Xfatbin -compress-all"
            ));
        }
    })
}

impl fmt::Display for Target {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Target::Every(kind) => formatter.write_str(kind.name()),
            Target::OldPtx => formatter.write_str("old-ptx"),
            Target::One(kind, arch) => {
                let prefix = match kind {
                    Kind::Cubin => "sm",
                    Kind::Ptx => "compute",
                    Kind::Lto | Kind::Other => kind.name(),
                };
                formatter.write_str(&arch.to_string().replacen("sm", prefix, 1))
            }
        }
    }
}

impl fmt::Display for Action {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Action::Drop(target) => write!(formatter, "drop={target}"),
            Action::Keep(target) => write!(formatter, "keep={target}"),
            Action::Compress(mode) => {
                let name = match mode {
                    Mode::None => "none",
                    Mode::Size => "size",
                    Mode::Balance { all: false } => "balance",
                    Mode::Balance { all: true } => "balance-all",
                    Mode::Speed { all: false } => "speed",
                    Mode::Speed { all: true } => "speed-all",
                };
                write!(formatter, "compress={name}")
            }
            Action::Slim(SlimFlag::Arch(sm)) => write!(formatter, "arch=sm_{sm}"),
            Action::Slim(SlimFlag::Plain) => formatter.write_str("slim"),
            Action::Slim(SlimFlag::Usage) => formatter.write_str("usage"),
            Action::Slim(SlimFlag::Strip) => formatter.write_str("strip"),
            Action::Slim(SlimFlag::Nvidia) => formatter.write_str("nvidia"),
            Action::Remove(glob) => write!(formatter, "remove={glob}"),
            Action::Dedupe(Copies::Kernels) => formatter.write_str("dedupe=kernels"),
            Action::Dedupe(Copies::Code) => formatter.write_str("dedupe=code"),
            Action::Dedupe(Copies::Data(glob)) => write!(formatter, "dedupe={glob}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_every_spelling() {
        for (text, meaning) in [
            ("drop=80", "drop=sm_80"),
            ("drop-arch:8.0", "drop=sm_80"),
            ("DROP = SM90a", "drop=sm_90a"),
            ("drop=compute_100f,lto_80", "drop=compute_100f drop=lto_80"),
            ("keep=8.6;12.0+PTX", "keep=sm_86 keep=sm_120 keep=compute_120"),
            ("no-ptx,compression=zstd", "drop=ptx compress=size"),
            ("compress=lz4", "compress=speed-all"),
            ("remove:a::k<int, keep::b>*,drop-ptx", "remove=a::k<int, keep::b>* drop=ptx"),
            ("arch=9.0,sm_80,STRIP,usage", "arch=sm_90 arch=sm_80 strip usage"),
            ("dedupe=data", "dedupe=*"),
            ("drop=sm_80 ptx,sm_90 cubin,sm_75 lto", "drop=compute_80 drop=sm_90 drop=lto_75"),
            ("drop=90-real,80-virtual", "drop=sm_90 drop=compute_80"),
            ("remove=look, k<int,1>", "remove=look remove=k<int,1>"),
            ("remove=*double, 128>", "remove=*double, 128>"),
        ] {
            let actions: Vec<_> =
                text.parse::<Edit>().unwrap().0.iter().map(Action::to_string).collect();
            assert_eq!(actions.join(" "), meaning);
        }
    }

    #[test]
    fn says_what_is_wrong() {
        for (text, complaint) in [
            ("", "is not a change"),
            ("shrink=größe", "is not a change"),
            ("remove=", "needs a value"),
            ("drop=,", "names no architecture"),
            ("drop=sm_80,ampere", "`ampere` is not an architecture"),
            ("compress=gzip", "is not a compression mode"),
        ] {
            assert!(text.parse::<Edit>().unwrap_err().contains(complaint), "{text}");
        }
    }
}
