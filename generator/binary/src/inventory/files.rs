//! Visits files, folders and the members of thin archives, each once.

use std::collections::HashSet;
use std::fs::{self, Metadata};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::breakdown::Purpose;
use super::format::{self, Format};
use super::found::Found;
use super::input::Input;
use super::spool::Spool;
use super::unpacker::Unpacker;
use super::{archive, embedded};
use crate::blob::Blob;
use crate::error::{Error, Result};
use crate::model::{InputFile, Inventory, Progress};

/// Few files stay open, because a process may have only 1024 and a diff holds two inventories.
const BINARIES_KEPT_OPEN: usize = 64;

pub struct Files<'a> {
    progress: &'a dyn Progress,
    spool: Spool,
    /// Files are remembered by device and inode, so that one with several names counts once.
    seen: HashSet<(u64, u64)>,
    files: Vec<InputFile>,
    found: Found,
    errors: Vec<Error>,
}

impl<'a> Files<'a> {
    pub fn new(progress: &'a dyn Progress) -> Self {
        Files {
            progress,
            spool: Spool::default(),
            seen: HashSet::new(),
            files: Vec::new(),
            found: Found::default(),
            errors: Vec::new(),
        }
    }

    pub fn finish(self) -> Result<Inventory> {
        Error::all(self.errors).map(|()| self.found.into_inventory(self.files))
    }

    /// Adds a path that the user named. Unlike a file in a folder, it must have a known format.
    pub fn add_path(&mut self, path: &Path) {
        let result = match fs::metadata(path) {
            Err(cause) => Err(Error::unreadable(path, cause)),
            Ok(metadata) if metadata.is_dir() => return self.add_folder(path, &metadata),
            Ok(metadata) => self.open(path, &metadata).and_then(|input| {
                expect_known_format(&input)?;
                self.add_file(path, &metadata, &input)
            }),
        };
        self.errors.extend(result.err());
    }

    pub fn add_bytes(&mut self, input: &Input) {
        let result = expect_known_format(input).and_then(|()| self.add(input.name.as_ref(), input));
        self.errors.extend(result.err());
    }

    fn add_folder(&mut self, folder: &Path, metadata: &Metadata) {
        // Symbolic links are visited last, so that a file goes by its own name if that is here too.
        let mut links = Vec::new();
        let mut pending = vec![(folder.to_owned(), metadata.clone())];
        while let Some((path, metadata)) = pending.pop().or_else(|| links.pop()) {
            let result = if metadata.is_file() {
                self.open(&path, &metadata).and_then(|it| self.add_file(&path, &metadata, &it))
            } else if metadata.is_dir() && self.is_new(&metadata) {
                list(&path, &mut pending, &mut links)
                    .map_err(|cause| Error::unreadable(&path, cause))
            } else {
                Ok(())
            };
            self.errors.extend(result.err());
        }
    }

    fn is_new(&mut self, metadata: &Metadata) -> bool {
        self.seen.insert((metadata.dev(), metadata.ino()))
    }

    fn open(&self, path: &Path, metadata: &Metadata) -> Result<Input> {
        if metadata.is_file() && self.found.binaries.len() >= BINARIES_KEPT_OPEN {
            return Ok(Input::new(path.display().to_string(), Blob::of_path(path, metadata.len())));
        }
        Input::open(path)
    }

    fn add_file(&mut self, path: &Path, metadata: &Metadata, input: &Input) -> Result<()> {
        if !self.is_new(metadata) {
            return Ok(());
        }
        if input.depth > 0 || input.format()? != Format::ThinArchive {
            return self.add(path, input);
        }
        self.push(path, input, Found::of(Purpose::ArchiveIndex, input.len()));
        let is_link = path.is_symlink();
        let path = if is_link { fs::canonicalize(path) } else { Ok(path.to_owned()) };
        let path = path.map_err(|cause| Error::unreadable(input.name.as_ref(), cause))?;
        for member in archive::members(input)? {
            let result = self.add_thin_member(&path, input, &member);
            self.errors.extend(result.err());
        }
        Ok(())
    }

    fn add_thin_member(
        &mut self,
        archive_path: &Path,
        archive: &Input,
        member: &archive::Member,
    ) -> Result<()> {
        let path = archive_path.with_file_name("").join(&member.path);
        let metadata = fs::metadata(&path).map_err(|cause| {
            let remedy = "a thin archive needs its members where they were built";
            archive.error(member.range.start, format!("cannot read {path:?}: {cause}; {remedy}"))
        })?;
        let (name, member) = (member.name_in(archive), member.file_name());
        let input = Input { name, member, depth: 1, ..self.open(&path, &metadata)? };
        self.add_file(&path, &metadata, &input)
    }

    fn add(&mut self, path: &Path, input: &Input) -> Result<()> {
        let found = format::read(input, &Unpacker::new(&self.spool, self.progress))?;
        self.push(path, input, found);
        Ok(())
    }

    fn push(&mut self, path: &Path, input: &Input, mut found: Found) {
        found.binaries.iter_mut().for_each(|(binary, _)| binary.file = self.files.len());
        let unpacked_breakdown = found.unpacked.clone().into_parts();
        self.files.push(InputFile {
            path: path.to_owned(),
            bytes: input.len(),
            unpacked_breakdown,
        });
        self.found.append(found);
    }
}

type Entries = Vec<(PathBuf, Metadata)>;

/// Pushes a folder's entries to pop in order of name, without dangling links or links to folders.
fn list(folder: &Path, entries: &mut Entries, links: &mut Entries) -> io::Result<()> {
    let mut listed = fs::read_dir(folder)?.collect::<io::Result<Vec<_>>>()?;
    listed.sort_by_cached_key(|entry| entry.file_name());
    for entry in listed.iter().rev() {
        let (path, metadata) = (entry.path(), entry.metadata()?);
        if !metadata.is_symlink() {
            entries.push((path, metadata));
        } else if let Some(target) = fs::metadata(&path).ok().filter(Metadata::is_file) {
            links.push((path, target));
        }
    }
    Ok(())
}

fn expect_known_format(input: &Input) -> Result<()> {
    let cause = match input.format()? {
        Format::Opaque(what) => format!("it is {what}, which is not read"),
        Format::Unknown if input.is_empty() => "the file is empty".to_owned(),
        Format::Unknown if !holds_device_code(input) => "the format is unknown".to_owned(),
        _ => return Ok(()),
    };
    let known = "an ELF or Windows object, library or executable, a cubin, a fatbin, PTX, a wheel, \
                 a conda package, a tarball or a folder";
    Err(input.error(0, format!("{cause}; name {known}")))
}

fn holds_device_code(input: &Input) -> bool {
    embedded::search(input, 0..input.len()).is_ok_and(|regions| !regions.is_empty())
}
