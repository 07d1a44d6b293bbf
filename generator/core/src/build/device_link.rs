//! Links the relocatable device code of `-rdc` and `-dlto`, into one more object of the library.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use kernsmith_spec::arch::Arch;
use kernsmith_spec::nvcc_options::{DEVICE_LINKER, DLTO, LIBRARY, LIBRARY_PATH};

use super::compile::Object;
use super::flags::{self, NvccSource};
use super::host::run_binutil;
use super::link::Linker;
use super::nvcc::Nvcc;
use super::{BuildContext, OutputKind, digest, libraries};
use crate::emit::Kind;
use crate::error::{Error, IoContext, Result};
use crate::system;

/// Each relocatable object defines a symbol that starts with this, for the device link to refer to.
pub const WRAPPER: &str = "__fatbinwrap_";
/// The device link defines a function that starts with this, for each relocatable object to call.
pub const REGISTRAR: &str = "__cudaRegisterLinkedBinary_";
const MEMBER: &str = "members/ks_device_link.o";
/// Kernels that launch kernels need this library, whose device code is linked in too.
const DEVICE_RUNTIME: &str = "libcudadevrt.a";
const UNDEFINED: &str = "Undefined reference to";

/// `objects` and `sources` are in the same order.
pub fn add(
    context: &BuildContext<'_>,
    sources: &[NvccSource<'_>],
    objects: &mut Vec<Object>,
) -> Result<()> {
    let relocatable = sources.iter().zip(&*objects).filter(|(source, _)| source.is_relocatable());
    let (sources, linked): (Vec<&NvccSource<'_>>, Vec<&Object>) = relocatable.unzip();
    if linked.is_empty() {
        return Ok(());
    }
    let BuildContext { plan, options, scratch, .. } = *context;
    let may_leave_symbols = options.allows_undefined || !options.outputs.has(OutputKind::Shared);
    match link(context, &sources, &Linker::new(context, linked)) {
        Ok(bytes) => objects.push(Object { kind: Kind::Host, member: MEMBER.into(), bytes, inputs: None, cached: false }),
        Err(cause) if may_leave_symbols && cause.to_string().contains(UNDEFINED) => options.note(&format!(
            "note: `{}` uses device code that it does not define, so your program must link its device \
             code with the library's, as nvcc does under `-rdc=true`",
            plan.name
        )),
        Err(cause) => {
            let output = scratch.without_own_paths(&cause.to_string());
            let help = match output.contains(UNDEFINED) {
                true => "give `-rdc=true` to the kernel that defines it; if your program does, build with `--emit static`",
                false => "make what several units define `inline`, or give them one `unit`",
            };
            return Err(Error::failed(format!("cannot link the device code of `{}`: {output}\n  help: {help}", plan.name)));
        }
    }
    Ok(())
}

fn link(
    context: &BuildContext<'_>,
    sources: &[&NvccSource<'_>],
    linker: &Linker<'_>,
) -> Result<Vec<u8>> {
    let BuildContext { plan, options, scratch, host, supervisor, .. } = *context;
    let compilations = || sources.iter().filter_map(|source| source.compilation);
    let archs = BTreeSet::from_iter(compilations().flat_map(|it| it.archs.iter().copied()));
    let archs: Vec<Arch> = archs.into_iter().collect();
    let toolkit_libraries = "toolkit-libraries";
    symlink(&options.toolchain.lib, scratch.path(toolkit_libraries))
        .cannot("create", scratch.root())?;

    let mut flags: Vec<String> = Arch::without_superseded(&archs).map(flags::gencode).collect();
    flags.extend(["-dlink", "-Xcompiler=-fPIC", "-Wno-deprecated-gpu-targets"].map(String::from));
    flags.extend(options.toolchain.compression_flags().iter().map(|flag| flag.to_string()));
    for option in [LIBRARY_PATH, LIBRARY, DEVICE_LINKER] {
        flags.extend(
            libraries::link_values(plan, option).map(|value| format!("{}={value}", option[0])),
        );
    }
    flags.push(format!("-L{toolkit_libraries}"));
    let mut nvcc = Nvcc::new(options, host, scratch)?;
    if compilations().any(|compilation| compilation.has_flag(DLTO)) {
        flags.push(DLTO.into());
        if let Some(mended) = toolkit_with_libnvvm(context)? {
            nvcc = nvcc.at(mended);
        }
    }
    let (linked, product) = (scratch.path("device_link.o"), scratch.path(MEMBER));
    let mut command = nvcc.direct(&flags);
    command.args(linker.members()).arg("-o").arg(&linked);

    let runtime = Some(options.toolchain.lib.join(DEVICE_RUNTIME)).filter(|it| it.is_file());
    let other_inputs = plan
        .link_flags
        .is_empty()
        .then(|| digest::of_value(&runtime.as_deref().map(digest::of_file)));
    linker.make(command, &product, other_inputs, |command| {
        let run = supervisor.run(std::mem::replace(command, Command::new("")))?;
        if !run.status.success() {
            return Err(run.error());
        }
        // The object takes what it needs of the device runtime, so that a program need not name it.
        let mut ld = Command::new(&host.linker);
        run_binutil(ld.args(["-r", "-x", "-o"]).arg(&product).arg(&linked).args(&runtime))
    })
}

/// For LTO, the device linker loads `nvvm/lib64/libnvvm.so`, which pip's toolkit has elsewhere. This
/// makes a toolkit of links that has it there, and returns its nvcc. A full toolkit gives `None`.
fn toolkit_with_libnvvm(context: &BuildContext<'_>) -> Result<Option<PathBuf>> {
    const WANTED: &str = "nvvm/lib64/libnvvm.so";
    let (toolchain, copy) = (context.options.toolchain, context.scratch.path("lto-toolkit"));
    let bin = toolchain.nvcc.with_file_name("");
    let entries =
        |folder: &Path| fs::read_dir(folder).into_iter().flatten().flatten().map(|it| it.path());
    let is_libnvvm = |path: &PathBuf| {
        path.file_name().is_some_and(|it| it.to_string_lossy().starts_with("libnvvm.so"))
    };
    let Some(libnvvm) =
        entries(&toolchain.lib).find(is_libnvvm).filter(|_| !bin.join("..").join(WANTED).exists())
    else {
        return Ok(None);
    };
    let programs = entries(&bin)
        .map(|path| (Path::new("bin").join(path.file_name().unwrap_or_default()), path));
    for (link, target) in
        programs.chain([(WANTED.into(), libnvvm), ("include".into(), toolchain.include.clone())])
    {
        let link = copy.join(link);
        system::create_parent(&link)?;
        symlink(target, &link).cannot("create", &link)?;
    }
    Ok(Some(copy.join("bin/nvcc")))
}
