//! Reads a file that is compressed as a whole: a tarball, or any one file.

use std::io::{self, BufReader, Read};

use super::breakdown::Purpose;
use super::format::HEAD_BYTES;
use super::found::Found;
use super::input::Input;
use super::tarball;
use super::unpacker::{ProgressReader, Unpacker};
use crate::error::{Error, Result};
use crate::limits;
use crate::model::Progress;

const BUFFER_BYTES: usize = 64 << 10;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Codec {
    Gzip,
    Bzip2,
    Xz,
    Zstd,
}

impl Codec {
    pub fn of(head: &[u8]) -> Option<Codec> {
        match head {
            [0x1f, 0x8b, 8, ..] => Some(Codec::Gzip),
            [b'B', b'Z', b'h', b'1'..=b'9', b'1', b'A', b'Y', ..] => Some(Codec::Bzip2),
            [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => Some(Codec::Xz),
            // Parallel compressors start with a frame that is to be skipped.
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Some(Codec::Zstd),
            _ => None,
        }
    }

    /// Opens a decoder that reads on past the first stream, as parallel compressors write many.
    fn open<'a>(self, input: &Input, bar: &'a dyn Progress) -> io::Result<Box<dyn Read + 'a>> {
        let reader = BufReader::with_capacity(BUFFER_BYTES, ProgressReader(input.reader(), bar));
        Ok(match self {
            Codec::Gzip => Box::new(flate2::bufread::MultiGzDecoder::new(reader)),
            Codec::Bzip2 => Box::new(bzip2::bufread::MultiBzDecoder::new(reader)),
            Codec::Xz => {
                // The decoder counts its own tables against the limit too, so it gets 1 MiB more.
                let kibibytes = (limits::WINDOW_BYTES >> 10) as u32 + 1024;
                Box::new(lzma_rust2::XzReader::new_mem_limit(reader, true, kibibytes))
            }
            Codec::Zstd => {
                let mut decoder = zstd::Decoder::with_buffer(reader)?;
                decoder.window_log_max(limits::WINDOW_BYTES.ilog2())?;
                Box::new(decoder)
            }
        })
    }
}

pub fn read(input: &Input, codec: Codec, unpacker: &Unpacker) -> Result<Found> {
    let progress = unpacker.progress_of(input);
    progress.start("unpacking", input.len());
    let corrupt = |cause| cannot_decompress(input, cause);
    let mut stream = codec.open(input, progress).map_err(corrupt)?;
    let mut head = Vec::new();
    let started = (&mut stream).take(HEAD_BYTES).read_to_end(&mut head);
    let inner = if started.is_ok() && tarball::is_tar(&head) {
        tarball::read_stream(input, head.chain(stream), unpacker)?
    } else {
        // No header can be trusted for the size, so a first pass measures it.
        let rest = || io::copy(&mut stream.take(limits::MEMBER_BYTES), &mut io::sink());
        let bytes = match started.and_then(|_| rest()) {
            Ok(rest) => head.len() as u64 + rest,
            // Inside a package this is no error: packages ship corrupt files for their tests.
            Err(_) if input.depth > 0 => {
                return Ok(Found::unread(input, "compressed data that cannot be decompressed"));
            }
            Err(cause) => return Err(corrupt(cause)),
        };
        unpacker.declare(input, 0, "the decompressed file", bytes)?;
        let contents = codec.open(input, &()).map_err(corrupt)?;
        let member = unpacker.unpack(input.name.clone(), bytes, contents, corrupt)?;
        unpacker.read(input, member)?
    };
    let mut found = Found::default();
    found.append_unpacked(inner);
    found.packed.add(Purpose::Compressed, input.len());
    Ok(found)
}

fn cannot_decompress(input: &Input, cause: io::Error) -> Error {
    input.corrupt(0, format!("cannot decompress it: {cause}"))
}
