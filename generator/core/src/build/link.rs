//! Turns sealed objects into the libraries.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use kernsmith_plan::{Entry, Plan, names};
use kernsmith_spec::nvcc_options::HOST_LINKER;
use kernsmith_spec::{Cudart, Export};

use super::compile::Object;
use super::host::run_binutil;
use super::libraries::{self, UserLibraries};
use super::manifest::Manifest;
use super::{BuildContext, OutputKind, blame, device_link, digest};
use crate::emit::Kind;
use crate::error::{IoContext, Result};
use crate::system;
use crate::toolchain::Toolchain;

/// `--emit objects` writes into this folder.
pub const OBJECTS: &str = "objects";

pub fn cudart(plan: &Plan, toolchain: &Toolchain) -> Result<PathBuf> {
    match plan.cudart {
        Cudart::Static => toolchain.static_cudart(),
        Cudart::Shared => toolchain.shared_cudart(),
    }
}

/// Returns each library's or object's path within the output folder, and its content.
pub(super) fn libraries(
    context: &BuildContext<'_>,
    objects: &[Object],
) -> Result<Vec<(String, Vec<u8>)>> {
    let for_programs = || objects.iter().filter(|object| object.kind != Kind::PythonBinding);
    let outputs = context.options.outputs;
    let mut libraries = Vec::new();
    if outputs.has(OutputKind::Static) {
        libraries.push((
            Manifest::static_path(context.plan),
            archive(&Linker::new(context, for_programs()))?,
        ));
    }
    if outputs.has(OutputKind::Shared) {
        libraries.push((
            Manifest::shared_path(context.plan),
            shared_library(&Linker::new(context, objects))?,
        ));
    }
    for Object { member, bytes, .. } in for_programs().filter(|_| outputs.has(OutputKind::Objects))
    {
        let name = member.file_name().unwrap_or_default().to_string_lossy();
        libraries.push((format!("{OBJECTS}/{name}"), bytes.clone()));
    }
    Ok(libraries)
}

pub(super) struct Linker<'a> {
    context: &'a BuildContext<'a>,
    objects: Vec<&'a Object>,
    /// This digest covers the tools and the objects.
    inputs: digest::Digest,
}

impl<'a> Linker<'a> {
    pub fn new(
        context: &'a BuildContext<'a>,
        objects: impl IntoIterator<Item = &'a Object>,
    ) -> Self {
        let objects = Vec::from_iter(objects);
        let members: Vec<_> =
            objects.iter().map(|it| (&it.member, digest::of_bytes(&it.bytes))).collect();
        Linker { context, inputs: digest::of_value(&(context.tools, members)), objects }
    }

    /// Returns what `command` writes to `product`, from the cache if possible. `other_inputs` is a
    /// digest of the other files that it reads. If some are unknown, `None` bypasses the cache.
    pub fn make(
        &self,
        mut command: Command,
        product: &Path,
        other_inputs: Option<digest::Digest>,
        run: impl Fn(&mut Command) -> Result<String>,
    ) -> Result<Vec<u8>> {
        let BuildContext { scratch, options, .. } = *self.context;
        let program = digest::of_program(Path::new(command.get_program()));
        let line = scratch.without_own_paths(&format!("{command:?}"));
        let key = other_inputs.map(|it| digest::of_value(&(&self.inputs, program, line, it)));
        let whole = |content: &[u8]| Some(content.to_vec());
        if let Some(library) = key.as_ref().and_then(|key| options.cache.find(key, whole)) {
            return Ok(library);
        }
        for object in &self.objects {
            system::write_with_parents(&scratch.path(&object.member), &object.bytes)?;
        }
        run(&mut command)?;
        let library = fs::read(product).cannot("read", product)?;
        key.iter().for_each(|key| options.cache.store(key, b"", &library));
        Ok(library)
    }

    pub fn members(&self) -> impl Iterator<Item = PathBuf> {
        self.objects.iter().map(|object| self.context.scratch.path(&object.member))
    }
}

fn archive(linker: &Linker<'_>) -> Result<Vec<u8>> {
    let (archive, mut ar) =
        (linker.context.scratch.path("library.a"), linker.context.host.archiver()?);
    // The `D` modifier leaves out times and owners, so the archive is reproducible.
    ar.arg("crsD").arg(&archive).args(linker.members());
    linker.make(ar, &archive, Some(String::new()), run_binutil)
}

/// Links with the C++ compiler, so that the library needs libstdc++ only if its code uses that.
fn shared_library(linker: &Linker<'_>) -> Result<Vec<u8>> {
    let BuildContext { plan, scratch, host, options, .. } = *linker.context;
    let (library, exports) = (scratch.path("library.so"), scratch.path("exports.map"));
    let (toolchain, script) = (options.toolchain, version_script(plan));
    system::write_with_parents(&exports, script.as_bytes())?;
    let (named, cudart) = (UserLibraries::new(plan, toolchain), cudart(plan, toolchain)?);
    let mut link = Command::new(&host.compiler);
    link.args(["-shared", "-s", "-Wl,--gc-sections,--as-needed,--exclude-libs,ALL"])
        .args((!options.allows_undefined).then_some("-Wl,--no-undefined"))
        .args(libraries::link_values(plan, HOST_LINKER).flat_map(|value| ["-Xlinker", value]))
        .arg(format!("-Wl,-soname,lib{}.so", plan.name))
        .arg(format!("-Wl,--version-script={}", exports.display()))
        .arg("-o")
        .arg(&library)
        .args(linker.members())
        .args(named.linker_arguments())
        .arg(&cudart)
        .args(libraries::SYSTEM.map(|name| format!("-l{name}")));
    let has_shared_cudart = plan.cudart == Cudart::Shared;
    for folder in named.folders.iter().chain(has_shared_cudart.then_some(&toolchain.lib)) {
        // The loader knows nothing of pip's or conda's folders. LD_LIBRARY_PATH still comes first.
        if !folder.to_string_lossy().contains([':', '$']) {
            link.args(["-Wl,--enable-new-dtags,-rpath", "-Xlinker"]).arg(folder);
        }
    }
    let variables = ["LIBRARY_PATH", "LD_RUN_PATH"].map(env::var_os);
    let other_inputs = || digest::of_value(&(script, digest::of_file(&cudart), variables));
    linker.make(link, &library, plan.link_flags.is_empty().then(other_inputs), |link| {
        system::run(link.env("LC_ALL", "C")).map_err(|cause| {
            blame::link_error(plan, &linker.objects, &scratch.without_own_paths(&cause.to_string()))
        })
    })
}

pub fn public_symbols(plan: &Plan) -> impl Iterator<Item = String> {
    let common = ["last_error", "prepare"].map(|function| format!("{}_{function}", plan.name));
    plan.entries.iter().flat_map(Entry::symbols).chain(common)
}

fn version_script(plan: &Plan) -> String {
    let symbols = public_symbols(plan).chain([names::python_symbol(&plan.name)]);
    let lines: String = symbols.map(|symbol| format!("    {symbol};\n")).collect();
    // Sealing has left nothing else global but the user's instantiations and variables.
    let local = match plan.export {
        Export::C => "*".to_owned(),
        Export::Cxx => {
            format!("{}_ks_*; {}*; {}*", plan.name, device_link::WRAPPER, device_link::REGISTRAR)
        }
    };
    format!("{{\n  global:\n{lines}  local: {local};\n}};\n")
}
