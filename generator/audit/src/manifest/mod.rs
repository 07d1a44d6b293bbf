//! Traces the kernels of a library that Kernsmith built to its spec, through `manifest.json`.

mod agreement;
mod file;
mod matching;

use std::collections::{BTreeSet, HashMap};
use std::path::Path;
use std::rc::Rc;

use kernsmith_binary::error::{Error, Result};
use kernsmith_binary::fatbin::{Kind, Module, RELOCATABLE_SECTION};
use kernsmith_binary::model::{Audit, NameId, Unit};

pub use self::file::Instance;
use self::file::Manifest;
use crate::names::Names;

/// The origins of units, by their index in `Inventory::units`.
#[derive(Default)]
pub struct Origins(pub HashMap<usize, Origin>);

/// What a manifest says about one unit.
pub struct Origin {
    /// This is the unit's name in the plan, such as `attend_1`.
    pub name: String,
    /// Each kernel maps to the instances that it may belong to: several, if its name does not tell.
    pub kernels: HashMap<NameId, Vec<Rc<Instance>>>,
}

/// Traces every unit that has a manifest. Also returns an error for each manifest that is unusable.
pub fn origins(audit: &Audit, names: &Names) -> (Origins, Vec<Error>) {
    let inventory = &audit.inventory;
    let mut units = vec![Vec::new(); inventory.files.len()];
    for (index, unit) in inventory.units.iter().enumerate() {
        let binary = &inventory.binaries[unit.binary];
        if unit.is_container && !binary.is_compressed && unit.section != RELOCATABLE_SECTION {
            units[binary.file].push(index);
        }
    }
    let (mut origins, mut errors) = (Origins::default(), Vec::new());
    for (file, units) in inventory.files.iter().zip(units).filter(|(_, units)| !units.is_empty()) {
        let trace = |manifest| Library { audit, names, manifest, path: &file.path }.trace(&units);
        match Manifest::beside(&file.path).and_then(|found| found.map(trace).transpose()) {
            Ok(found) => origins.0.extend(found.into_iter().flatten()),
            Err(error) => errors.push(error),
        }
    }
    (origins, errors)
}

/// Works like `origins`, but fails without a usable manifest, for a `--by` key that needs one.
pub fn required_origins(audit: &Audit, names: &Names, key: &str) -> Result<Origins> {
    let (origins, errors) = origins(audit, names);
    Error::all(errors)?;
    let Some(binary) = audit.inventory.binaries.first().filter(|_| origins.0.is_empty()) else {
        return Ok(origins);
    };
    let message = format!(
        "`--by {key}` needs the manifest.json that Kernsmith wrote for it, and there is none; \
         audit the library in DIR/lib, where `kernsmith build -o DIR` put it, \
         or use `--by argument`"
    );
    let path = &audit.inventory.files[binary.file].path;
    Err(Error::new(path.display().to_string(), None, message))
}

struct Library<'a> {
    audit: &'a Audit,
    names: &'a Names<'a>,
    manifest: Manifest,
    path: &'a Path,
}

impl Library<'_> {
    fn trace(&self, units: &[usize]) -> Result<Vec<(usize, Origin)>> {
        let inventory = &self.audit.inventory;
        let member = |unit: usize| inventory.binaries[inventory.units[unit].binary].member.as_ref();
        let members: HashMap<&String, usize> =
            units.iter().filter_map(|&unit| Some((member(unit)?, unit))).collect();
        let mut instances: HashMap<&str, Vec<Rc<Instance>>> = HashMap::new();
        for instance in &self.manifest.instances {
            instances.entry(&instance.unit).or_default().push(Rc::new(instance.clone()));
        }
        let sources = self.manifest.sources.iter().filter(|source| source.has_own_container());
        let traced = sources.enumerate().map(|(position, source)| {
            // The linker keeps containers in the sources' order, before other libraries'.
            let stem = source.stem();
            let index = match members.is_empty() {
                true => units.get(position),
                false => members.get(&format!("{stem}.o")),
            };
            let index = *index.ok_or_else(|| self.stale(format!("lacks {}", source.path)))?;
            let unit = &inventory.units[index];
            let listed = self.manifest.units.iter().find(|unit| unit.source == source.path);
            let name = listed.map_or(stem, |unit| unit.name.clone());
            self.check_archs(unit, &name, listed.map_or(&[], |unit| &unit.archs))?;
            let instances = instances.get(name.as_str()).map_or(&[][..], Vec::as_slice);
            Ok((index, Origin { kernels: self.kernels(unit, instances)?, name }))
        });
        traced.collect()
    }

    fn check_archs(&self, unit: &Unit, name: &str, archs: &[String]) -> Result<()> {
        let spelling = |module: &Module| match module.kind {
            Kind::Ptx => module.arch.to_string().replace("sm_", "compute_"),
            _ => module.arch.to_string(),
        };
        let modules = &self.audit.inventory.modules[unit.modules.clone()];
        match archs.iter().find(|arch| !modules.iter().any(|module| spelling(module) == **arch)) {
            Some(arch) => Err(self.stale(format!("lacks {arch} in the unit {name}"))),
            None => Ok(()),
        }
    }

    fn kernels(
        &self,
        unit: &Unit,
        instances: &[Rc<Instance>],
    ) -> Result<HashMap<NameId, Vec<Rc<Instance>>>> {
        let functions = self.audit.contents[unit.modules.clone()].iter().flat_map(|c| &c.functions);
        let ids: BTreeSet<NameId> = functions.filter(|f| f.is_kernel).map(|f| f.name).collect();
        let (ids, terms): (Vec<_>, Vec<_>) =
            ids.into_iter().map(|id| (id, self.names.term_or_template(id))).unzip();
        let written: Vec<_> = instances.iter().map(|instance| instance.name()).collect();
        let candidates = matching::candidates(&written, &terms)
            .map_err(|missing| self.stale(format!("lacks {}", instances[missing].cpp)))?;
        let chosen = |found: Vec<usize>| found.into_iter().map(|i| instances[i].clone()).collect();
        Ok(ids.into_iter().zip(candidates.into_iter().map(chosen)).collect())
    }

    fn stale(&self, problem: String) -> Error {
        let message = format!(
            "it describes another build: {} {problem}; run `kernsmith build` again",
            self.path.display()
        );
        Error::new(self.manifest.path.display().to_string(), None, message)
    }
}
