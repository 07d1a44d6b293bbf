//! Translates and plans one `#[library]` module, under one set of cfgs.

use std::path::Path;

use kernsmith_plan::{self as plan, Plan};
use kernsmith_spec::arch::Host;
use kernsmith_spec::diagnostic::{Diagnostic, Diagnostics, Span, Spanned};
use kernsmith_spec::reader::find;
use kernsmith_spec::yaml::{Entry, Kind, Node};
use kernsmith_spec::{self as spec, Options, Sources, Tuning, TuningPath, kernel_of};

use super::attribute_syntax::{Translator, entry, map, word};
use super::cfg::{Cfg, CfgOption, CfgOptions};
use super::conform;
use super::declaration::Declared;
use super::module::Module;

/// A module, translated into the entries that a YAML spec would have.
pub struct Translated {
    pub entries: Vec<Entry>,
    pub kernels: Vec<Entry>,
    pub declared: Vec<Declared>,
    /// Errors about the whole library point at this span, which is the module's name.
    pub span: Span,
    pub consulted: Vec<Spanned<CfgOption>>,
    /// These spans are the code that false cfgs removed.
    pub dropped: Vec<Span>,
    /// False cfgs removed the kernels of these names.
    pub switched_off: Vec<String>,
    pub errors: Vec<Diagnostic>,
}

/// Everything that planning needs from outside the module.
pub struct PlanContext<'a> {
    pub host: &'a dyn Host,
    pub options: &'a Options,
    pub default_name: &'a str,
    /// Relative paths start at this folder, which holds the source file.
    pub home: &'a Path,
    pub package_folder: &'a Path,
    /// Without a path, no tuning is followed.
    pub tuning: Option<&'a TuningPath>,
}

pub fn translate(module: &Module, source: &str, cfg_options: CfgOptions) -> Translated {
    let mut translator = Translator { source, cfg: Cfg::new(cfg_options), errors: Vec::new() };
    let mut entries = translator.entries(module.attribute.arguments());
    for kernels in entries.extract_if(.., |entry| &*entry.key == "kernels") {
        let remedy = "declare each as a function of the module";
        translator.refuse(kernels.key_span, "a macro has no key `kernels`", remedy);
    }
    let (mut kernels, mut declared) = (Vec::new(), Vec::new());
    for item in module.declarations() {
        if let Some((kernel, signature)) = translator.declaration(item) {
            translator.insert(&mut kernels, kernel);
            declared.push(signature);
        }
    }
    let names = module.declarations().filter_map(|item| Some(item.named_by("fn")?.name()?.value));
    let switched_off = names.filter(|name| find(&kernels, name).is_none()).collect();
    let span = module.name.span;
    if module.declarations().next().is_none() {
        let remedy = "add a function with `#[kernel(…)]` or `#[elementwise(…)]`";
        translator.refuse(span, "this library has no kernels", remedy);
    }
    let Translator { cfg: Cfg { consulted, dropped, errors: cfg_errors, .. }, mut errors, .. } =
        translator;
    errors.extend(cfg_errors);
    Translated { entries, kernels, declared, span, consulted, dropped, switched_off, errors }
}

impl Translated {
    /// Plans the library, and adds its other files to `sources`. If cfgs removed every kernel, there
    /// is neither a plan nor an error.
    pub fn plan(
        &self,
        sources: &mut Sources,
        context: &PlanContext,
    ) -> (Option<Plan>, Diagnostics) {
        let mut found = Diagnostics::default();
        self.errors.iter().for_each(|error| found.push(error.clone()));
        let plan = (!self.kernels.is_empty()).then(|| {
            let root = self.root(context.default_name);
            let mut spec = spec::read(
                context.host,
                &root,
                sources,
                context.home,
                context.options,
                &mut found,
            )?;
            if !spec.search.homes.iter().any(|home| home == context.package_folder) {
                spec.search.homes.push(context.package_folder.to_owned());
            }
            if let Some(at) = context.tuning {
                spec.tuning = Tuning::load(at, sources, &mut found);
                spec.sources = sources.clone();
                // One tuning file serves every choice of features.
                for requests in spec.tuning.0.values_mut() {
                    requests
                        .retain(|it, _| self.switched_off.iter().all(|off| off != kernel_of(it)));
                }
            }
            conform::spec(&mut spec, self, &mut found);
            let mut plan = plan::plan(&spec, kernsmith_families::ALL, &mut found)?;
            conform::plan(&mut plan, &self.declared, &mut found);
            Some(plan)
        });

        let mut diagnostics = Diagnostics::default();
        found.iter().for_each(|diagnostic| diagnostics.push(diagnostic.for_attribute()));
        (plan.flatten().filter(|_| !diagnostics.has_errors()), diagnostics)
    }

    pub fn lets(&self) -> &[Entry] {
        match find(&self.entries, "let").map(|node| &node.kind) {
            Some(Kind::Map(lets)) => lets,
            _ => &[],
        }
    }

    fn root(&self, default_name: &str) -> Node {
        let mut entries = self.entries.clone();
        if find(&entries, "name").is_none() {
            entries.push(entry("name", self.span, word(default_name, self.span)));
        }
        entries.push(entry("kernels", self.span, map(self.kernels.clone(), self.span)));
        map(entries, self.span)
    }
}
