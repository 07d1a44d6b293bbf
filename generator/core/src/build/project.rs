//! Adds the include folders and macros that the surrounding project gives to the user's code.

use std::fs;
use std::path::{self, Path, PathBuf};
use std::str::FromStr;

use kernsmith_plan::{Code, Compilation, Plan};
use kernsmith_spec::escape_from_line;
use kernsmith_spec::nvcc_options::option_name;

use crate::error::{Error, IoContext, Result};

#[derive(Clone, Debug, Default)]
pub struct Project {
    /// These folders are searched after the spec's. As for a compiler, they need not exist.
    pub include_dirs: Vec<PathBuf>,
    /// If two macros have one name, the later one wins.
    pub defines: Vec<Define>,
    /// These matter only where the project itself compiles the units, and so only to a probe.
    pub standard: Option<u32>,
    pub pre_includes: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct Define {
    /// The name of a function-like macro includes its parameters.
    name: String,
    value: String,
}

/// Reads `NAME[=VALUE]`, as a compiler reads what follows `-D`.
impl FromStr for Define {
    type Err = String;

    fn from_str(text: &str) -> std::result::Result<Self, String> {
        let (name, value) = text.split_once('=').unwrap_or((text, "1"));
        let define = Define { name: name.to_owned(), value: value.trim_ascii().to_owned() };
        let is_word = |it: char| it.is_ascii_alphanumeric() || it == '_';
        let (word, rest) = name.split_at(define.identifier().len());
        let parameters = rest.strip_prefix('(').and_then(|rest| rest.strip_suffix(')'));
        let is_name = word.starts_with(|first: char| !first.is_ascii_digit())
            && word.chars().all(is_word)
            && parameters.map_or(rest.is_empty(), |it| {
                it.chars().all(|it| is_word(it) || ",. ".contains(it))
            });
        if !is_name {
            return Err(format!("`{name}` is not a macro's name; write NAME or NAME=VALUE"));
        }
        match escape_from_line(&define.value) {
            Some(cause) => Err(format!("the value of `{name}` has {cause}")),
            None => Ok(define),
        }
    }
}

impl Define {
    fn identifier(&self) -> &str {
        identifier(&self.name)
    }

    pub(super) fn flag(&self) -> String {
        format!("-D{}={}", self.name, self.value)
    }

    /// Adds the macro as a flag if it can, since only a flag reaches the standard headers that nvcc
    /// includes first. nvcc passes flags through a shell, so special characters force a `#define`.
    fn add_to(&self, compilation: &mut Compilation) {
        let Compilation { flags, defines, .. } = compilation;
        let flagged =
            flags.iter().filter_map(|flag| flag.strip_prefix("-D").or(flag.strip_prefix("-U")));
        let mut own = flagged.chain(defines.iter().map(|(name, _)| name.as_str()));
        if own.any(|name| identifier(name) == self.identifier()) {
            return;
        }
        let flag = self.flag();
        if flag.chars().all(|it| it.is_ascii_alphanumeric() || "-_=+./:".contains(it)) {
            flags.insert(0, flag);
        } else {
            defines.insert(0, (self.name.clone(), self.value.clone()));
        }
    }
}

fn identifier(definition: &str) -> &str {
    definition.split(['(', '=']).next().unwrap_or_default()
}

impl Project {
    /// Adds what only the project's own build would give a source. The project may use either of
    /// the language extensions, and neither changes code that does not.
    pub(super) fn complete(&self, compilation: &mut Compilation) {
        let pre_includes = self.pre_includes.iter().map(|it| format!("\"{it}\""));
        compilation.includes.splice(..0, pre_includes);
        let flags = &mut compilation.flags;
        if flags.iter().all(|flag| option_name(flag) != "std") {
            flags.extend(self.standard.map(|year| format!("-std=c++{year}")));
        }
        flags.extend(["--extended-lambda", "--expt-relaxed-constexpr"].map(String::from));
    }

    /// Adds the include folders and macros of a CMake directory or target. The CMake functions list its
    /// compiler arguments in `file`, one on each line, and the other arguments are skipped.
    pub fn add_cmake_settings(&mut self, file: &Path) -> Result<()> {
        let text = fs::read_to_string(file).cannot("read", file)?;
        let mut words = text.lines().flat_map(|line| match line.strip_prefix("SHELL:") {
            Some(group) => shlex::split(group).unwrap_or_default(),
            None => vec![line.to_owned()],
        });
        while let Some(word) = words.next() {
            let options =
                ["-D", "-U", "-I", "-isystem", "-include", "--pre-include", "-std", "--std"];
            let Some(option) = options.into_iter().find(|it| word.starts_with(it)) else {
                continue;
            };
            let value = match &word[option.len()..] {
                "" => words.next().unwrap_or_default(),
                attached => attached.trim_start_matches('=').to_owned(),
            };
            match option {
                "-D" => self.defines.push(value.parse().map_err(|cause| {
                    Error::bad_input(format!("in the project's compile definitions, {cause}"))
                })?),
                "-U" => self.defines.retain(|define| define.identifier() != value),
                "-include" | "--pre-include" => self.pre_includes.push(value),
                "-std" | "--std" => {
                    let year = value.rsplit('+').next().and_then(|year| year.parse().ok());
                    self.standard = self.standard.max(year.filter(|year| (17..98).contains(year)));
                }
                _ => self.include_dirs.push(value.into()),
            }
        }
        Ok(())
    }

    pub(super) fn is_empty(&self) -> bool {
        self.include_dirs.is_empty() && self.defines.is_empty()
    }

    /// Adds the settings to the user's code only. A kernel's own `defines` and flags win over them.
    pub(super) fn add_to(&self, plan: &mut Plan) -> Result<()> {
        for folder in &self.include_dirs {
            let folder = path::absolute(folder).cannot("find", folder)?;
            if !plan.search.include_dirs.contains(&folder) {
                plan.search.include_dirs.push(folder);
            }
        }
        let entries = plan.entries.iter_mut().filter_map(|it| it.dispatch.compilation.as_mut());
        let all = plan.units.iter_mut().map(|unit| &mut unit.compilation).chain(entries);
        let all = all.chain(plan.modules.iter_mut().map(|module| &mut module.unit.compilation));
        let all = all.chain(plan.exported.iter_mut().map(|instance| &mut instance.compilation));
        for compilation in all.filter(|compilation| compilation.code != Code::Family) {
            self.defines.iter().rev().for_each(|define| define.add_to(compilation));
        }
        // `NAME.cuh` repeats the macros, so that a caller that lacks one still sees the library's
        // layouts. NDEBUG is left out, because it would turn off the caller's own assertions.
        if let Some(header) = &mut plan.extern_header {
            let repeated = self.defines.iter().rev().filter(|define| define.name != "NDEBUG");
            for define @ Define { name, value } in repeated {
                if header.defines.iter().all(|(known, _)| identifier(known) != define.identifier())
                {
                    header.defines.insert(0, (name.clone(), value.clone()));
                }
            }
        }
        Ok(())
    }
}
