//! Turns an object into an archive member that shares no code by accident.
//!
//! Hidden visibility is not enough: a linker would still merge the template code of two static
//! libraries, or of two units, though their flags or versions differ.

use std::path::Path;
use std::process::Command;

use super::flags::Source;
use super::host::{HostTools, run_binutil};
use crate::emit::{Kind, MARKER};
use crate::error::Result;
use crate::plan::Plan;
use crate::system;

const IN_EVERY_LIBRARY: &str = "src/ks_common.cu";
/// Ends the name of a file that nvcc makes. The name holds a process id, so it must not be kept.
const INTERMEDIATE: &str = ".cudafe1.cpp";

pub fn seal(
    plan: &Plan,
    source: &Source<'_>,
    object: &Path,
    member: &Path,
    host: &HostTools,
) -> Result<()> {
    system::create_parent(member)?;
    let mut ld = Command::new(&host.linker);
    run_binutil(ld.args(["-r", "--force-group-allocation", "-o"]).arg(member).arg(object))?;
    rename_initializers(member, host)?;

    // The user's headers may define names that start like the library's.
    let own = match source.file.kind {
        Kind::Device(_) => vec![],
        Kind::Entry(entry) => plan.entries[entry].symbols().into_iter().map(Into::into).collect(),
        _ => vec![format!("{}_*", plan.name)],
    };
    let own = own.into_iter().chain([format!("{}_ks_*", plan.name)]);
    let mut options: String = own.map(|name| format!("--keep-global-symbol={name}\n")).collect();
    if source.exports_cxx {
        let table = run_binutil(Command::new(&host.objdump).arg("--syms").arg(member))?;
        options.extend(table.lines().filter_map(Symbol::parse).filter_map(Symbol::export_option));
    }
    let options_file = object.with_extension("options");
    system::write_with_parents(&options_file, options.as_bytes())?;
    let mut objcopy = Command::new(&host.objcopy);
    objcopy.arg("--wildcard").arg(format!("@{}", options_file.display()));
    if source.file.path == IN_EVERY_LIBRARY {
        // By this a library is known for Kernsmith's, and so may be replaced.
        let marker = object.with_extension("marker");
        system::write_with_parents(&marker, MARKER.as_bytes())?;
        objcopy.arg(format!("--add-section=.kernsmith={}", marker.display()));
    }
    run_binutil(objcopy.arg(format!("--strip-symbol=*{INTERMEDIATE}")).arg(member)).map(drop)
}

/// g++ may name the section of a source's static initializers after the intermediate file.
fn rename_initializers(member: &Path, host: &HostTools) -> Result<()> {
    let mut objdump = Command::new(&host.objdump);
    let table = run_binutil(objdump.args(["--section-headers", "--wide"]).arg(member))?;
    for section in table.split_whitespace().filter(|word| word.ends_with(INTERMEDIATE)) {
        if let Some((kind, _)) = section.split_once("._GLOBAL_") {
            let rename = format!("--rename-section={section}={kind}");
            run_binutil(Command::new(&host.objcopy).arg(rename).arg(member))?;
        }
    }
    Ok(())
}

/// A definition with external linkage and default visibility.
struct Symbol<'a> {
    name: &'a str,
    section: &'a str,
    /// In hexadecimal.
    offset: &'a str,
    is_function: bool,
}

impl<'a> Symbol<'a> {
    /// Reads objdump's `OFFSET FLAGS SECTION<tab>SIZE [VISIBILITY] NAME`.
    fn parse(line: &'a str) -> Option<Self> {
        let (place, size_and_name) = line.split_once('\t')?;
        let (offset, rest) = place.split_once(' ')?;
        let (flags, section) = rest.split_at_checked("gw    F ".len())?;
        let (_, name) = size_and_name.split_once(' ')?;
        let is_exported = flags.contains(['g', 'w'])
            && !section.starts_with('*')
            && !name.starts_with(".hidden ")
            && !name.starts_with(".internal ");
        let name = name.rsplit(' ').next()?;
        is_exported.then_some(Symbol { name, section, offset, is_function: flags.contains('F') })
    }

    /// A function becomes local like the rest, and gains a weak twin for other objects to call.
    /// So the unit runs its own code, and launches its own kernels, whatever else is linked.
    fn export_option(self) -> Option<String> {
        let Symbol { name, section, offset, is_function } = self;
        let is_kernsmiths = ["_ZN2ks", "_ZNK2ks"].iter().any(|start| name.starts_with(start));
        // These go with their function: one may record what was done to the unit's own kernel.
        let is_local_static = ["_ZZ", "_ZGVZ"].iter().any(|start| name.starts_with(start));
        if is_kernsmiths || is_local_static {
            None
        } else if is_function {
            Some(format!("--add-symbol={name}={section}:0x{offset},weak,function\n"))
        } else {
            Some(format!("--keep-global-symbol={name}\n"))
        }
    }
}
