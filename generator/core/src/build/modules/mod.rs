//! Builds modules of device code, with no host pass.
//!
//! nvcc compiles each module's source to PTX, which also has every kernel that the headers define.
//! That is cut down to the kernels that the spec asks for, before it becomes machine code.

mod choice;
mod ptx;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::process::Command;

use kernsmith_plan::{Module, Plan};
use kernsmith_spec::arch::Arch;

use self::ptx::Ptx;
use super::flags::{self, NvccSource};
use super::nvcc::Nvcc;
use super::schedule::{self, Outcome};
use super::timings::Timings;
use super::{BuildContext, OutputKind, compile, digest};
use crate::emit::modules::{self, CONSTANTS, FOLDER, ModuleFile, ModuleFiles};
use crate::emit::{File, Kind};
use crate::error::{Error, IoContext, Result};
use crate::system;

#[derive(Debug)]
pub struct BuiltModule {
    pub contents: ModuleFiles,
    pub cached: bool,
}

/// The PTX of one module for one architecture, once it has only the wanted kernels.
struct Cut<'a> {
    source: NvccSource<'a>,
    text: String,
    cached: bool,
}

/// The key is a module's index, and an architecture.
type ByTarget<T> = BTreeMap<(usize, Arch), T>;

/// Returns the modules in the plan's order.
pub fn build(
    context: &BuildContext<'_>,
    sources: &[NvccSource<'_>],
    timings: &mut Timings,
) -> Result<Vec<BuiltModule>> {
    let BuildContext { plan, options, .. } = *context;
    if sources.is_empty() {
        return Ok(Vec::new());
    }
    let (mut whole, mut baselines) = (ByTarget::new(), ByTarget::new());
    for (source, object) in sources.iter().zip(compile::compile_all(context, sources, timings)?) {
        let Kind::Module(which) = source.file.kind else { continue };
        let parsed = Ptx::parse(&String::from_utf8_lossy(&object.bytes));
        let all = if which.is_baseline { &mut baselines } else { &mut whole };
        all.insert((which.module, which.arch), (*source, parsed, object.cached));
    }
    let mut cuts = ByTarget::new();
    for (target @ (module, arch), (source, ptx, cached)) in whole {
        let baseline = baselines.get(&target).map(|(_, ptx, _)| ptx);
        let text = choice::cut(plan, &plan.modules[module], arch, &ptx, baseline)?;
        cuts.insert(target, Cut { source, text, cached });
    }
    let needs_cubins =
        [OutputKind::Cubin, OutputKind::Fatbin].iter().any(|it| options.outputs.has(*it));
    let cubins = if needs_cubins { cubins(context, &cuts)? } else { ByTarget::new() };
    (0..plan.modules.len()).map(|index| finish(context, index, &cuts, &cubins)).collect()
}

fn archs(module: &Module) -> impl Iterator<Item = Arch> {
    Arch::without_superseded(&module.unit.compilation.archs).copied()
}

/// Returns the path of a module's code, which is the same in the scratch folder and the output.
fn path_of(module: &Module, arch: Option<Arch>) -> String {
    format!("{FOLDER}/{}", ModuleFile { arch, bytes: Vec::new() }.name(module))
}

fn cubins(context: &BuildContext<'_>, cuts: &ByTarget<Cut<'_>>) -> Result<ByTarget<Vec<u8>>> {
    let BuildContext { plan, options, scratch, host, .. } = *context;
    let nvcc = Nvcc::new(options, host, scratch)?;
    let mut targets = Vec::new();
    for (index, module) in plan.modules.iter().enumerate() {
        for arch in archs(module).filter(|arch| !arch.ptx) {
            let cut = &cuts[&(index, arch.to_virtual())];
            let path = path_of(module, Some(arch.to_virtual()));
            system::write_with_parents(&scratch.path(&path), cut.text.as_bytes())?;
            targets.push((index, arch, cut, path));
        }
    }
    let estimates: Vec<_> =
        targets.iter().map(|(_, _, cut, _)| compile::guess(plan, &cut.source)).collect();
    let ran = schedule::run(&estimates, options.limits, |task, _| {
        let (index, arch, cut, source) = &targets[task];
        let product = path_of(&plan.modules[*index], Some(*arch));
        let mut command = nvcc.direct(cut.source.users_flags());
        command.args([&flags::gencode(arch), "-cubin", source, "-o", &product]);
        let made = make(context, command, &[cut.text.as_bytes()], &product);
        (made.map_or_else(Outcome::Failed, Outcome::Done), estimates[task].peak_bytes)
    });
    // A task is left unstarted only after another has failed.
    let done =
        targets.iter().zip(ran.results).filter_map(|(target, result)| Some((target, result?)));
    done.map(|((index, arch, ..), cubin)| Ok(((*index, *arch), cubin?))).collect()
}

/// Returns what `command` makes of `inputs` at `product`, from the cache if possible.
fn make(
    context: &BuildContext<'_>,
    command: Command,
    inputs: &[&[u8]],
    product: &str,
) -> Result<Vec<u8>> {
    let BuildContext { options, scratch, supervisor, tools, .. } = *context;
    let inputs: Vec<_> = inputs.iter().map(|bytes| digest::of_bytes(bytes)).collect();
    let variables = flags::VARIABLES.iter().chain(&super::reuse::VARIABLES).map(std::env::var_os);
    let line = scratch.without_own_paths(&format!("{:?}", Vec::from_iter(command.get_args())));
    let key = digest::of_value(&(tools, line, inputs, Vec::from_iter(variables)));
    if let Some(known) = options.cache.find(&key, |bytes| Some(bytes.to_vec())) {
        return Ok(known);
    }
    let run = supervisor.run(command)?;
    if !run.status.success() {
        return Err(Error::failed(format!("cannot make {product}: {}", run.error())));
    } else if !run.output.trim().is_empty() {
        options.note(run.output.trim_end());
    }
    let path = scratch.path(product);
    let bytes = fs::read(&path).cannot("read", &path)?;
    options.cache.store(&key, b"", &bytes);
    Ok(bytes)
}

fn finish(
    context: &BuildContext<'_>,
    index: usize,
    cuts: &ByTarget<Cut<'_>>,
    cubins: &ByTarget<Vec<u8>>,
) -> Result<BuiltModule> {
    let (module, outputs) = (&context.plan.modules[index], context.options.outputs);
    let sources = BTreeSet::from_iter(archs(module).map(Arch::to_virtual));
    let cut = |arch: &Arch| &cuts[&(index, *arch)];
    let file = |arch: Arch| {
        let bytes = if arch.ptx { cut(&arch).text.as_bytes() } else { &cubins[&(index, arch)] };
        ModuleFile { arch: Some(arch), bytes: bytes.to_vec() }
    };
    let mut contents = ModuleFiles::default();
    for arch in &sources {
        contents.kernels.extend(Ptx::parse(&cut(arch).text).kernels().map(String::from));
    }
    let name = &module.unit.name;
    if contents.kernels.is_empty() {
        return Err(Error::failed(format!(
            "the module `{name}` would have no kernel, since its instances bring none\n  \
             help: name its kernels with `global`, or leave it out with `--skip`"
        )));
    }
    if outputs.has(OutputKind::Cubin) {
        contents.files.extend(archs(module).filter(|arch| !arch.ptx).map(file));
    }
    if outputs.has(OutputKind::Ptx) {
        contents.files.extend(sources.iter().copied().map(file));
    }
    if outputs.has(OutputKind::Fatbin) {
        let images: Vec<ModuleFile> = archs(module).map(file).collect();
        contents
            .files
            .push(ModuleFile { arch: None, bytes: fat_binary(context, module, &images)? });
    }
    if contents.files.is_empty() {
        return Err(Error::bad_input(format!(
            "the module `{name}` has no cubin, since its architectures are all virtual\n  \
             help: name one such as `sm_90`, or emit `ptx`"
        )));
    }
    Ok(BuiltModule { contents, cached: sources.iter().all(|arch| cut(arch).cached) })
}

fn fat_binary(
    context: &BuildContext<'_>,
    module: &Module,
    images: &[ModuleFile],
) -> Result<Vec<u8>> {
    let BuildContext { options, scratch, .. } = *context;
    let product = path_of(module, None);
    let mut command = Command::new(options.toolchain.nvcc.with_file_name("fatbinary"));
    command.current_dir(scratch.root()).arg("-64").arg(format!("--create={product}"));
    let defaults = options.toolchain.compression_flags().iter().copied();
    let own = module.unit.compilation.flags.iter().map(String::as_str);
    let mode = defaults
        .chain(own)
        .rfind(|flag| flag.trim_start_matches('-').starts_with("compress-mode="));
    command.arg("-compress-all").args(mode);
    for image in images {
        let (path, arch) = (path_of(module, image.arch), image.arch.expect("an image has one"));
        system::write_with_parents(&scratch.path(&path), &image.bytes)?;
        let (kind, suffix) = (if arch.ptx { "ptx" } else { "elf" }, String::from_iter(arch.suffix));
        command.arg(format!("--image3=kind={kind},sm={}{suffix},file={path}", arch.sm));
    }
    make(context, command, &Vec::from_iter(images.iter().map(|it| &it.bytes[..])), &product)
}

/// Returns each file's path within the output folder, and its content.
pub fn files(plan: &Plan, built: &[BuiltModule]) -> Vec<(String, Vec<u8>)> {
    let all = plan.modules.iter().zip(built).flat_map(|(module, built)| {
        built.contents.files.iter().map(|file| (path_of(module, file.arch), file.bytes.clone()))
    });
    all.collect()
}

pub fn constants(plan: &Plan, built: &[BuiltModule]) -> Option<(String, Vec<u8>)> {
    let text = || modules::constants(plan, built.iter().map(|module| &module.contents));
    plan.goal.has_modules().then(|| (CONSTANTS.to_owned(), text().into_bytes()))
}

/// Returns constants that hold nothing, with which a crate's documentation builds without nvcc.
pub fn constants_without_code(plan: &Plan) -> Option<File> {
    let text = || modules::constants(plan, std::iter::repeat(&ModuleFiles::default()));
    plan.goal.has_modules().then(|| File::new(CONSTANTS.into(), text(), Kind::Bindings))
}
