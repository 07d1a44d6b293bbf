//! Chooses nvcc's flags for each source, apart from the include paths.

use std::collections::BTreeSet;
use std::env;

use kernsmith_plan::{Code, Compilation, Plan};
use kernsmith_spec::arch::Arch;
pub use kernsmith_spec::nvcc_options::VARIABLES;
use kernsmith_spec::nvcc_options::{DLTO, RDC, option_name, passes_next_on};
use kernsmith_spec::{Export, Requirement};

use crate::emit::{File, Kind};
use crate::toolchain::Toolchain;

/// nvcc takes each of these options only once, so a user's value must replace Kernsmith's default.
/// Each row lists the spellings of one option.
const SINGLE_OPTIONS: [&[&str]; 6] = [
    &["std"],
    &["O", "O0", "O1", "O2", "O3", "optimize"],
    &["compress-mode"],
    &["frandom-seed"],
    &["static-global-template-stub"],
    &["device-entity-has-hidden-visibility"],
];

/// These let other files launch a `__global__` instantiation, as they could before nvcc 13.
pub const KERNEL_EXPORT: [&str; 2] =
    ["-static-global-template-stub=false", "-device-entity-has-hidden-visibility=false"];

/// A generated file that nvcc compiles, with the settings to compile it by.
#[derive(Clone, Copy)]
pub struct NvccSource<'a> {
    pub file: &'a File,
    /// A file that is compiled as plain C++, and not as CUDA, has no settings of its own.
    pub compilation: Option<&'a Compilation>,
    /// This is set if C++ programs link to the file's instantiations, under `export: cxx`.
    pub exports_cxx: bool,
}

impl<'a> NvccSource<'a> {
    pub fn all(plan: &'a Plan, files: &'a [File]) -> impl Iterator<Item = NvccSource<'a>> {
        files.iter().filter_map(|file| {
            let compilation = match file.kind {
                Kind::Device(unit) => Some(&plan.units[unit].compilation),
                Kind::Entry(entry) => plan.entries[entry].dispatch.compilation.as_ref(),
                Kind::Module(source) => Some(&plan.modules[source.module].unit.compilation),
                Kind::Host | Kind::PythonBinding | Kind::Stubs => None,
                Kind::Probe | Kind::Header | Kind::Listing | Kind::Bindings => return None,
            };
            let mut source = NvccSource { file, compilation, exports_cxx: false };
            source.exports_cxx = plan.export == Export::Cxx
                && matches!(file.kind, Kind::Device(_))
                && source.code() != Code::Family;
            Some(source)
        })
    }

    pub fn code(&self) -> Code {
        self.compilation.map_or(Code::Family, |compilation| compilation.code)
    }

    pub fn requires(&self, requirement: Requirement) -> bool {
        self.compilation.is_some_and(|compilation| compilation.requires.contains(&requirement))
    }

    pub fn is_relocatable(&self) -> bool {
        self.compilation.is_some_and(|compilation| compilation.has_flag(RDC))
    }

    /// Returns the option that tells nvcc what to make of the source.
    pub fn phase(&self) -> &'static str {
        if let Kind::Module(_) = self.file.kind { "-ptx" } else { "-c" }
    }

    /// Returns the spec's `flags`. They need no quoting, as its reader refuses shell characters.
    pub fn users_flags(&self) -> &'a [String] {
        self.compilation.map_or(&[], |compilation| &compilation.flags)
    }

    /// Returns the flags that someone would need to compile the source by hand.
    pub fn essential_flags(&self) -> Vec<String> {
        let mut flags = without_overridden(self.language_flags(), self.users_flags());
        flags.extend(self.passed_flags());
        flags
    }

    pub fn flags(&self, library: &str, toolchain: &Toolchain, is_clang: bool) -> Vec<String> {
        let mut flags = self.language_flags();
        flags.push(format!("-Xcompiler={}", self.host_flags(is_clang).join(",")));
        if self.compilation.is_some() {
            flags.extend(owned(toolchain.compression_flags()));
            // nvcc hashes the source's absolute path into internal symbols, and the scratch
            // folder's name is random.
            for stage in ["cudafe", "cicc"] {
                flags.push(format!("-X{stage}=--orig_src_path_name={library}/{}", self.file.path));
            }
        } else {
            flags.push("-Wno-deprecated-gpu-targets".to_owned());
        }
        if self.exports_cxx && toolchain.has_random_seed() {
            // Raw text may define no strong symbol, and nvcc then puts its process id in names.
            flags.push(format!("-frandom-seed={library}/{}", self.file.path));
        }
        if !toolchain.has_stub_options() {
            flags.retain(|flag| !KERNEL_EXPORT.contains(&flag.as_str()));
        }
        let mut flags = without_overridden(flags, &self.chosen_flags());
        flags.extend(self.passed_flags());
        flags
    }

    /// nvcc refuses `-dlto` beside `-gencode`, whose `lto_` codes ask for the same.
    fn passed_flags(&self) -> impl Iterator<Item = String> {
        self.users_flags().iter().filter(|flag| *flag != DLTO).cloned()
    }

    /// Tells whether the object will name its sources for a profiler or a debugger.
    pub fn has_line_info(&self) -> bool {
        let options = ["lineinfo", "generate-line-info", "G", "device-debug", "g", "debug"];
        self.chosen_flags().iter().any(|flag| options.contains(&option_name(flag)))
    }

    /// Returns the flags that the user chose, in the spec or in nvcc's environment variables.
    fn chosen_flags(&self) -> Vec<String> {
        let variables = VARIABLES.map(|name| env::var(name).unwrap_or_default());
        let words = variables.iter().flat_map(|value| words(value));
        words.map(str::to_owned).chain(self.users_flags().iter().cloned()).collect()
    }

    fn language_flags(&self) -> Vec<String> {
        let mut flags = owned(&["-std=c++17", "-O3"]);
        match (self.file.kind, self.compilation) {
            (Kind::Module(source), _) => flags.push(gencode(&source.arch)),
            (_, Some(compilation)) if compilation.has_flag(DLTO) => {
                // The PTX is what shows the build which device variables the unit has.
                let sources = compilation.archs.iter().map(|arch| arch.to_virtual());
                for ptx in BTreeSet::from_iter(sources).iter().map(gencode) {
                    flags.extend([ptx.replace("code=compute_", "code=lto_"), ptx]);
                }
            }
            // Kernels that share an instance pool their architectures.
            (_, Some(Compilation { archs, .. })) => {
                flags.extend(Arch::without_superseded(archs).map(gencode));
            }
            (_, None) => flags.extend(owned(&["-x", "c++"])),
        }
        if self.requires(Requirement::Cutlass) {
            flags.push("--expt-relaxed-constexpr".to_owned());
        }
        if self.exports_cxx {
            flags.extend(owned(&KERNEL_EXPORT));
        }
        flags
    }

    fn host_flags(&self, is_clang: bool) -> Vec<&'static str> {
        let mut flags =
            vec!["-fPIC", "-fvisibility-inlines-hidden", "-ffunction-sections", "-fdata-sections"];
        if !self.exports_cxx && self.file.kind != Kind::Stubs {
            flags.push("-fvisibility=hidden");
        }
        // Code that uses neither feature needs no libstdc++, so a C program can link it.
        // CUTLASS's headers throw, though in nothing that a family calls.
        if self.code() == Code::Family && !self.requires(Requirement::Cutlass) {
            flags.push("-fno-exceptions");
        }
        if self.code() != Code::UsersHostCode && !self.exports_cxx {
            flags.push("-fno-threadsafe-statics");
        }
        if self.requires(Requirement::Cutlass) {
            // GCC would remark on a tensor map's alignment. Newer nvccs pass this flag themselves.
            flags.push("-Wno-psabi");
        }
        if !is_clang {
            // objcopy cannot make a unique symbol local. Clang writes none.
            flags.push("-fno-gnu-unique");
        }
        flags
    }
}

/// Splits one of `VARIABLES` as nvcc does: double quotes group words, and stay in them.
pub fn words(value: &str) -> impl Iterator<Item = &str> {
    let mut is_quoted = false;
    let is_gap = move |character: char| {
        is_quoted ^= character == '"';
        character.is_ascii_whitespace() && !is_quoted
    };
    value.split(is_gap).filter(|word| !word.is_empty())
}

fn owned(flags: &[&str]) -> Vec<String> {
    flags.iter().map(|&flag| flag.to_owned()).collect()
}

pub fn gencode(arch: &Arch) -> String {
    format!("-gencode=arch={},code={arch}", arch.to_virtual())
}

/// Drops the defaults that the user has overridden, as nvcc warns about a repeated option.
fn without_overridden(mut defaults: Vec<String>, chosen: &[String]) -> Vec<String> {
    let mut words = chosen.iter();
    while let Some(flag) = words.next() {
        let name = option_name(flag);
        if passes_next_on(flag) {
            // The next word is for another tool, as in `-Xptxas -O1`.
            words.next();
        } else if let Some(names) = SINGLE_OPTIONS.iter().find(|names| names.contains(&name)) {
            defaults.retain(|default| !names.contains(&option_name(default)));
        }
    }
    defaults
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_chosen_option_replaces_its_default_in_any_spelling() {
        let kept = |chosen: &[&str]| {
            without_overridden(owned(&["-std=c++17", "-O3"]), &owned(chosen)).join(" ")
        };
        assert_eq!(kept(&["--std", "c++20"]), "-O3");
        assert_eq!(kept(&["-O2", "-std=c++20"]), "");
        assert_eq!(kept(&["--optimize=1"]), "-std=c++17");
        assert_eq!(kept(&["-Xptxas", "-O1", "-Xptxas=-O1", "-Ofc=max"]), "-std=c++17 -O3");
    }
}
