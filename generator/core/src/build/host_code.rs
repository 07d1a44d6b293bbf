//! Builds the reference graph of one object's host code. Each function and each variable has a
//! section of its own, so the relocations of a section say what that function uses.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use object::{Object, ObjectSection, ObjectSymbol, RelocationTarget, SectionIndex};

use super::demangle::demangled_name;
use super::device_link::REGISTRAR;
use super::seal::holds_variables;

/// nvcc's own code calls these at startup, with every kernel and every device variable.
const REGISTRARS: [&str; 3] =
    ["__cudaRegisterFunction", "__cudaRegisterVar", "__cudaRegisterManagedVar"];
/// The name of a compiler-made function that constructs variables contains one of these.
const CONSTRUCTORS: [&str; 3] = ["__static_initialization", "__cxx_global_var_init", "__tls_init"];
/// Each of these functions makes a lasting change to one unit's copy of a kernel.
const KERNEL_SETTERS: [&str; 5] = [
    "cudaFuncSetAttribute",
    "cudaFuncSetCacheConfig",
    "cudaFuncSetSharedMemConfig",
    "cuFuncSetAttribute",
    "cuKernelSetAttribute",
];

type Sections = HashSet<SectionIndex>;

pub struct Symbol<'a> {
    pub name: &'a str,
    pub is_global: bool,
    pub is_weak: bool,
    pub is_hidden: bool,
    pub is_function: bool,
    section: SectionIndex,
}

/// The host's stand-in for a `__device__`, `__constant__` or `__managed__` variable.
pub struct Shadow {
    pub is_const: bool,
    pub is_used: bool,
    pub may_be_written: bool,
}

#[derive(Default)]
struct Section<'a> {
    name: &'a str,
    bytes: u64,
    refers_to: Sections,
    referred_from: Sections,
    /// The section refers to these symbols, which the object does not define.
    imports: Vec<&'a str>,
}

pub struct HostCode<'a> {
    sections: HashMap<SectionIndex, Section<'a>>,
    symbols: Vec<Symbol<'a>>,
    /// Each global symbol's name maps to its index in `symbols`.
    globals: HashMap<&'a str, usize>,
    /// These sections hold what is registered with the CUDA runtime: kernels' stubs, and shadows.
    registered: Sections,
    /// These sections run at startup. nvcc's own registration code is left out.
    startup: Sections,
    /// These sections can be reached from startup, or by a call from outside the object.
    live: Sections,
}

impl<'a> HostCode<'a> {
    pub fn parse(object: &'a [u8]) -> object::Result<Self> {
        let file = object::File::parse(object)?;
        let mut sections: HashMap<SectionIndex, Section<'a>> = HashMap::new();
        for section in file.sections() {
            let (from, name) = (section.index(), section.name()?);
            let own = sections.entry(from).or_default();
            (own.name, own.bytes) = (name, section.size());
            let describes_code = [".debug", ".eh_frame"].iter().any(|it| name.starts_with(it));
            for (_, relocation) in section.relocations().filter(|_| !describes_code) {
                let RelocationTarget::Symbol(index) = relocation.target() else { continue };
                let symbol = file.symbol_by_index(index)?;
                if let Some(to) = symbol.section_index() {
                    sections.entry(from).or_default().refers_to.insert(to);
                    sections.entry(to).or_default().referred_from.insert(from);
                } else {
                    sections.entry(from).or_default().imports.push(symbol.name()?);
                }
            }
        }
        let symbols =
            file.symbols().filter(|it| it.size() > 0 || it.is_global()).filter_map(|it| {
                Some(Symbol {
                    name: it.name().ok()?,
                    is_global: it.is_global(),
                    is_weak: it.is_weak(),
                    is_hidden: it.scope() == object::SymbolScope::Linkage,
                    is_function: it.kind() == object::SymbolKind::Text,
                    section: it.section_index()?,
                })
            });
        let symbols: Vec<Symbol<'a>> = symbols.collect();
        let globals = symbols.iter().enumerate().filter(|(_, symbol)| symbol.is_global);
        let globals = globals.map(|(index, symbol)| (symbol.name, index)).collect();
        let (registered, startup, live) = Default::default();
        let mut code = HostCode { sections, symbols, globals, registered, startup, live };
        code.registered = code.targets(|it| it.imports.iter().any(|it| REGISTRARS.contains(it)));
        code.startup = code.targets(|it| it.name.starts_with(".init_array"));
        let registers =
            |name: &&str| *name == "__cudaRegisterFatBinary" || name.starts_with(REGISTRAR);
        code.startup.retain(|it| !code.sections[it].imports.iter().any(registers));
        let exported = code.symbols.iter().filter(|it| it.is_global).map(|it| it.section);
        code.live = code.reach(exported.chain(code.startup.iter().copied()));
        Ok(code)
    }

    fn targets(&self, is_source: impl Fn(&Section<'a>) -> bool) -> Sections {
        let sources = self.sections.values().filter(|section| is_source(section));
        sources.flat_map(|section| section.refers_to.iter().copied()).collect()
    }

    fn reach(&self, starts: impl IntoIterator<Item = SectionIndex>) -> Sections {
        let (mut found, mut pending) = (Sections::new(), Vec::from_iter(starts));
        while let Some(section) = pending.pop() {
            if found.insert(section) {
                pending.extend(&self.sections[&section].refers_to);
            }
        }
        found
    }

    pub fn symbols(&self) -> &[Symbol<'a>] {
        &self.symbols
    }

    pub fn is_referred_to(&self, symbol: &Symbol<'_>) -> bool {
        self.sections[&symbol.section].referred_from.iter().any(|from| *from != symbol.section)
    }

    /// Returns the size of the user's code and data that startup reaches.
    pub fn startup_bytes(&self) -> u64 {
        self.reach(self.startup.iter().copied()).iter().map(|it| self.sections[it].bytes).sum()
    }

    /// Names the functions that the global symbols `starts` may call or take the address of, and
    /// the symbols that those use but the object does not define.
    pub fn functions_reached_from<'n>(
        &self,
        starts: impl Iterator<Item = &'n str>,
    ) -> BTreeSet<&'a str> {
        let starts = starts.filter_map(|name| self.globals.get(name));
        let reached = self.reach(starts.map(|&index| self.symbols[index].section));
        let functions =
            self.symbols.iter().filter(|it| it.is_function && reached.contains(&it.section));
        let imports = reached.iter().flat_map(|section| &self.sections[section].imports);
        functions.map(|function| function.name).chain(imports.copied()).collect()
    }

    /// Lists the live code and data that refer to `symbol` directly.
    fn users(&self, symbol: &Symbol<'_>) -> impl Iterator<Item = SectionIndex> {
        self.sections[&symbol.section].referred_from.intersection(&self.live).copied()
    }

    /// Looks up one of `variables` by name, and panics for any other name.
    pub fn variable(&self, name: &str) -> &Symbol<'a> {
        &self.symbols[self.globals[name]]
    }

    /// Lists the writable variables that sealing has left global.
    pub fn variables(&self) -> impl Iterator<Item = &Symbol<'a>> {
        self.symbols
            .iter()
            .filter(|it| it.is_global && holds_variables(self.sections[&it.section].name))
    }

    pub fn is_shadow(&self, variable: &Symbol<'_>) -> bool {
        self.registered.contains(&variable.section)
    }

    fn is_constructor(&self, section: SectionIndex) -> bool {
        let name = self.sections[&section].name;
        self.startup.contains(&section) || CONSTRUCTORS.iter().any(|part| name.contains(part))
    }

    /// Tells whether every object that defines `variable` constructs it, with no guard.
    pub fn is_constructed(&self, variable: &str) -> bool {
        let variable = self.variable(variable);
        !variable.is_weak && self.users(variable).any(|user| self.is_constructor(user))
    }

    pub fn is_used_after_startup(&self, variable: &str) -> bool {
        let variable = self.variable(variable);
        self.users(variable).any(|user| !self.is_constructor(user))
    }

    fn registered(&self) -> impl Iterator<Item = &Symbol<'a>> {
        self.symbols.iter().filter(|symbol| self.registered.contains(&symbol.section))
    }

    /// Returns the shadow of each device variable, by its demangled name.
    pub fn shadows(&self) -> BTreeMap<String, Shadow> {
        let only_reads = |user: SectionIndex| {
            let calls =
                |part: &str| self.sections[&user].imports.iter().any(|it| it.contains(part));
            calls("FromSymbol") && !calls("ToSymbol") && !calls("GetSymbolAddress")
        };
        let shadow = |symbol: &Symbol<'_>| {
            let section = self.sections[&symbol.section].name;
            Shadow {
                is_const: section.starts_with(".rodata") || section.starts_with(".data.rel.ro"),
                is_used: self.users(symbol).next().is_some(),
                may_be_written: !self.users(symbol).all(only_reads),
            }
        };
        let variables = self.registered().filter(|symbol| !symbol.is_function);
        variables.map(|symbol| (demangled_name(symbol.name), shadow(symbol))).collect()
    }

    /// Returns the demangled names of the kernels that nothing can launch, such as a header's
    /// unused non-template kernels.
    pub fn dead_kernels(&self) -> HashSet<String> {
        let dead =
            self.registered().filter(|it| it.is_function && !self.live.contains(&it.section));
        dead.map(|kernel| demangled_name(kernel.name)).collect()
    }

    fn sets_up_kernels(&self, reached: &Sections) -> bool {
        let mut imports = reached.iter().flat_map(|section| &self.sections[section].imports);
        imports.any(|name| KERNEL_SETTERS.contains(name))
    }

    /// Lists the kernels whose attributes may be set by a function that uses `variable`.
    pub fn kernels_configured_by_users_of(&self, variable: &str) -> BTreeSet<String> {
        let variable = self.variable(variable);
        let reached = self.reach(self.users(variable));
        let kernels =
            self.registered().filter(|it| it.is_function && reached.contains(&it.section));
        let kernels = self.sets_up_kernels(&reached).then_some(kernels).into_iter().flatten();
        // CUB puts `EmptyKernel` in every file to learn the PTX version, and never launches it.
        kernels
            .filter(|it| !it.name.contains("EmptyKernel"))
            .map(|it| demangled_name(it.name))
            .collect()
    }

    /// Tells whether `starts` can reach code that sets up a kernel or names a device variable.
    fn touches_module(&self, starts: impl IntoIterator<Item = SectionIndex>) -> bool {
        let reached = self.reach(starts);
        let is_shadow = |it: &Symbol<'_>| {
            let section = self.sections[&it.section].name;
            let is_writable = holds_variables(section) || section == "__nv_managed_data__";
            is_writable && !it.name.contains("__nv_") && !it.name.contains("__cudaFatCubinHandle")
        };
        self.sets_up_kernels(&reached)
            || self.registered().any(|it| reached.contains(&it.section) && is_shadow(it))
    }

    /// Tells whether the function that declares the static `variable` sets up a kernel or names a
    /// device variable. Returns `None` if inlining into a function that does so hides the answer.
    pub fn owner_touches_module(&self, variable: &str) -> Option<bool> {
        let variable = self.variable(variable);
        // The static `v` of the function `_Z5levelv` is `_ZZ5levelvE1v`. A clone adds `.part.0`.
        let is_owner = |function: &&Symbol<'_>| {
            let name = function.name.split('.').next().unwrap_or_default();
            let owner = name.strip_prefix("_Z").map_or(format!("{}{name}", name.len()), Into::into);
            function.is_function && variable.name.starts_with(&format!("_ZZ{owner}E"))
        };
        if !self.touches_module(self.users(variable)) {
            return Some(false);
        }
        let owners: Vec<_> = self.symbols.iter().filter(is_owner).map(|it| it.section).collect();
        (!owners.is_empty()).then(|| self.touches_module(owners))
    }
}
