//! Edits the symbols of sealed objects.

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;

use kernsmith_plan::names;
use object::{Object as _, ObjectSection, ObjectSymbol};

use super::compile::Object;
use super::host::run_binutil;
use super::{BuildContext, device_link, digest, link};
use crate::emit::File;
use crate::error::{Error, IoContext, Result};
use crate::system;

pub fn edit(context: &BuildContext<'_>, object: &mut Object, options: &[String]) -> Result<()> {
    let member = context.scratch.path(&object.member);
    let list = member.with_extension("edits");
    system::write_with_parents(&member, &object.bytes)?;
    system::write_with_parents(&list, options.join("\n").as_bytes())?;
    run_binutil(
        Command::new(&context.host.objcopy).arg(format!("@{}", list.display())).arg(&member),
    )?;
    object.bytes = fs::read(&member).cannot("read", &member)?;
    Ok(())
}

/// Gives the library's symbols names that no other crate's library has, since cargo may link two
/// versions of a crate, or two crates whose libraries have one name, into one program.
///
/// The Rust bindings and the C header among `files` are made to use the new names. Each documented
/// name stays as a weak alias.
pub fn make_unique(
    context: &BuildContext<'_>,
    package: &str,
    objects: &mut [Object],
    files: &mut [File],
) -> Result<()> {
    let library = &context.plan.name;
    // The contents tell apart two sources of one version, and unlike a path they are reproducible.
    let contents: Vec<_> = objects.iter().map(|object| digest::of_bytes(&object.bytes)).collect();
    let tag = names::hash([package].into_iter().chain(contents.iter().map(String::as_str)));
    let unique = |symbol: &str| names::crate_symbol(library, tag, symbol);
    let public: BTreeSet<String> = link::public_symbols(context.plan).collect();
    let internal = names::instance_symbol(library, "");

    for object in objects {
        let unreadable = |cause| Error::failed(format!("cannot read {:?}: {cause}", object.member));
        let file = object::File::parse(&*object.bytes).map_err(unreadable)?;
        let mut options = Vec::new();
        for symbol in file.symbols().filter(|symbol| symbol.is_global()) {
            let name = symbol.name().map_err(unreadable)?;
            let prefixes = [&internal, device_link::WRAPPER, device_link::REGISTRAR];
            if public.contains(name) || prefixes.iter().any(|it| name.starts_with(it)) {
                options.push(format!("--redefine-sym={name}={}", unique(name)));
            }
            if let Some(index) = symbol.section_index().filter(|_| public.contains(name)) {
                let section = file.section_by_index(index).and_then(|it| it.name());
                let (section, offset) = (section.map_err(unreadable)?, symbol.address());
                options.push(format!("--add-symbol={name}={section}:{offset},weak,function"));
            }
        }
        edit(context, object, &options)?;
    }

    for File { path, text, .. } in files {
        if *path == format!("rust/{library}.rs") {
            *text = text.replace("#[link_name = \"", &format!("#[link_name = \"{}", unique("")));
        } else if *path == format!("include/{library}.h") {
            let rename =
                |name: &String| format!("#pragma redefine_extname {name} {}\n", unique(name));
            let after_banner = text.find('\n').map_or(0, |end| end + 1);
            text.insert_str(after_banner, &public.iter().map(rename).collect::<String>());
        }
    }
    Ok(())
}
