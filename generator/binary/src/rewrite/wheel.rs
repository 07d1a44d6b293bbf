//! Writes a wheel in which some members are replaced.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufReader, BufWriter, Read};
use std::sync::Arc;

use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use super::wheel_record::{self, Checksum};
use super::{Attempt, Splice, require};
use crate::blob::Blob;
use crate::error::{Error, Result};
use crate::inventory::{Format, HEAD_BYTES, Input, Reader, Spool, Unpacker, wheel};
use crate::limits;

pub struct Wheel<'a> {
    input: &'a Input,
    zip: ZipArchive<Reader>,
    /// The members are in the order of the zip directory.
    pub members: Vec<wheel::Member>,
}

/// The checksums of the members that were replaced, by name.
pub type Checksums = BTreeMap<String, Checksum>;

impl<'a> Wheel<'a> {
    pub fn open(input: &'a Input) -> Result<Wheel<'a>> {
        let (zip, mut members) = wheel::open(input, &Unpacker::new(&Spool::default(), &()))?;
        members.sort_by_key(|member| member.index);
        Ok(Wheel { input, zip, members })
    }

    fn read<T>(
        &self,
        index: usize,
        read: impl FnOnce(&mut dyn Read) -> io::Result<T>,
    ) -> Result<T> {
        let member = &self.members[index];
        let mut zip = self.zip.clone();
        let outcome = zip.by_index(index).map_err(io::Error::from).and_then(|mut it| read(&mut it));
        outcome.map_err(|cause| {
            self.input.corrupt(member.header, format!("cannot inflate {:?}: {cause}", member.name))
        })
    }

    pub fn format_of(&self, index: usize) -> Result<Format> {
        let mut head = Vec::new();
        self.read(index, |contents| contents.take(HEAD_BYTES).read_to_end(&mut head))?;
        Ok(Format::of(&head))
    }

    /// Unpacks a binary member into a temporary file, which lasts as long as the result.
    pub fn unpack(&self, index: usize) -> Result<Input> {
        let spool = Spool::default();
        let unpacker = Unpacker::new(&spool, &());
        let member = &self.members[index];
        let unpacked = wheel::unpack(self.input, self.zip.clone(), member, &unpacker)?;
        Ok(unpacked.input(self.input))
    }

    /// Copies the wheel into a temporary file, with the members in `replaced` and a `RECORD` that
    /// lists them. The other members are not compressed again.
    pub fn rewrite(&self, replaced: &BTreeMap<usize, Input>) -> Attempt<(Blob, Checksums)> {
        let names = || self.members.iter().map(|member| &*member.name);
        require(!self.zip.has_duplicate_names(), "two of its members have one name")?;
        let is_signature = |name: &str| {
            name.strip_suffix(".jws")
                .or(name.strip_suffix(".p7s"))
                .is_some_and(wheel_record::is_record)
        };
        require(!names().any(is_signature), "it is signed, and a change would void that")?;
        let mut checksums = Checksums::new();
        for (index, new) in replaced {
            let checksum = Checksum::of(BufReader::new(new.reader()));
            let checksum = checksum.map_err(|cause| no_room(self.input, &cause))?;
            checksums.insert(self.members[*index].name.clone(), checksum);
        }
        let mut replaced = replaced.clone();
        for (index, name) in names().enumerate().filter(|it| wheel_record::is_record(it.1)) {
            let member = &self.members[index];
            self.input.limit(member.header, name, member.bytes, limits::TABLE_BYTES)?;
            let mut old = Vec::new();
            self.read(index, |contents| contents.take(limits::TABLE_BYTES).read_to_end(&mut old))?;
            let new = wheel_record::updated(&old, |path| checksums.get(path));
            replaced.insert(index, Input::new(name, Blob::of_vec(new)));
        }
        Ok((self.write(&replaced).map_err(|cause| no_room(self.input, &cause))?, checksums))
    }

    fn write(&self, replaced: &BTreeMap<usize, Input>) -> io::Result<Blob> {
        let mut writer = ZipWriter::new(BufWriter::new(tempfile::tempfile()?));
        writer.set_raw_comment(self.zip.comment().into())?;
        let mut zip = self.zip.clone();
        for (index, member) in self.members.iter().enumerate() {
            let old = zip.by_index_raw(index)?;
            let Some(new) = replaced.get(&index) else {
                writer.raw_copy_file(old)?;
                continue;
            };
            let is_stored = old.compression() == CompressionMethod::Stored;
            let method = if is_stored { old.compression() } else { CompressionMethod::Deflated };
            let options = SimpleFileOptions::default()
                .compression_method(method)
                .last_modified_time(old.last_modified().unwrap_or_default())
                .system(old.system())
                .external_attributes(old.external_attributes())
                // Deflate can grow its input a little, so the 32-bit fields need a margin.
                .large_file(new.len() > u64::from(u32::MAX / 2));
            writer.start_file(&member.name, options)?;
            io::copy(&mut BufReader::with_capacity(1 << 20, new.reader()), &mut writer)?;
        }
        blob_of(writer.finish()?)
    }

    /// Inflates a member, which also checks its CRC.
    pub fn checksum_of(&self, index: usize) -> Result<Checksum> {
        self.read(index, |contents| Checksum::of(contents))
    }
}

/// Writes a member's new contents to a temporary file, which lasts as long as the result.
pub fn in_temporary_file(member: &Input, contents: &Splice) -> Result<Input> {
    let write = || {
        let mut writer = BufWriter::new(tempfile::tempfile()?);
        contents.write_to(&mut writer)?;
        blob_of(writer)
    };
    let data = write().map_err(|cause| no_room(member, &cause))?;
    Ok(Input { data, ..member.clone() })
}

fn blob_of(writer: BufWriter<File>) -> io::Result<Blob> {
    let file = writer.into_inner()?;
    let bytes = file.metadata()?.len();
    Ok(Blob::of_file(Arc::new(file), 0, bytes))
}

fn no_room(input: &Input, cause: &io::Error) -> Error {
    let remedy = "set TMPDIR to a folder with room for the unpacked wheel";
    Error::new(&input.name, None, format!("cannot write a temporary copy: {cause}; {remedy}"))
}
