//! Finds device code among other data: containers, cubins, cubins as zstd frames, and PTX.
//!
//! A signature alone may be chance, and is passed over. Once what follows proves it to be device
//! code, a fault in it is an error.

use std::io::{BufReader, Read, Seek};
use std::ops::Range;
use std::sync::LazyLock;

use memchr::memmem::Finder;
use rayon::prelude::*;
use zstd::zstd_safe::{self, DCtx, ResetDirective};

use super::bare::{self, CUBIN_HEADER_BYTES};
use super::fatbin;
use super::found::Piece;
use super::source::Source;
use crate::blob::Blob;
use crate::error::{Error, Result};
use crate::fatbin::{Compression, Module};
use crate::{limits, ptx};

const CHUNK_BYTES: u64 = 256 << 10;
const LONGEST_SIGNATURE: u64 = 9;
/// This many bytes are enough for the `.version` and the `.target` of PTX.
const PTX_HEAD_BYTES: u64 = 256;
const LONGEST_FRAME_HEADER: u64 = 18;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Sign {
    Container,
    Cubin,
    Frame,
    Ptx,
}

static FINDERS: LazyLock<[(Sign, Finder); 4]> = LazyLock::new(|| {
    [
        (Sign::Container, Finder::new(fatbin::SIGNATURE)),
        (Sign::Cubin, Finder::new(bare::CUBIN_SIGNATURE)),
        (Sign::Frame, Finder::new(b"\x28\xb5\x2f\xfd")),
        (Sign::Ptx, Finder::new(bare::PTX_SIGNATURE)),
    ]
});

/// Finds the device code within `range`. The regions that it returns do not overlap.
pub fn search(source: &Source, range: Range<u64>) -> Result<Vec<Piece>> {
    let mut pieces = Vec::new();
    // These signatures were seen since the last container, and may start bare modules.
    let mut candidates = Vec::new();
    let mut next = range.start;
    let mut chunk = Vec::new();
    while next < range.end {
        let (start, stop) = (next, range.end.min(next + CHUNK_BYTES));
        chunk.resize((range.end.min(stop + LONGEST_SIGNATURE) - start) as usize, 0);
        source.read_into(start, &mut chunk)?;
        for (offset, sign) in signs(&chunk, start) {
            if offset < next || offset >= stop {
                continue;
            }
            if sign != Sign::Container {
                candidates.push((offset, sign));
            } else if fatbin::has_entry(source, offset, range.end)? {
                pieces.extend(bare_modules(source, &candidates, offset)?);
                candidates.clear();
                let container = fatbin::container(source, offset, range.end)?;
                next = container.range.end;
                pieces.push(container);
            }
        }
        next = next.max(stop);
    }
    pieces.extend(bare_modules(source, &candidates, range.end)?);
    Ok(pieces)
}

fn signs(chunk: &[u8], start: u64) -> Vec<(u64, Sign)> {
    let mut signs = Vec::new();
    for (sign, finder) in &*FINDERS {
        signs.extend(finder.find_iter(chunk).map(|index| (start + index as u64, *sign)));
    }
    signs.sort_unstable();
    signs
}

fn bare_modules(source: &Source, candidates: &[(u64, Sign)], end: u64) -> Result<Vec<Piece>> {
    let texts = candidates.iter().filter(|(_, sign)| *sign == Sign::Ptx);
    let texts: Vec<u64> = texts.map(|(offset, _)| *offset).collect();
    let examine = |context: &mut DCtx<'static>, &(offset, sign): &(u64, Sign)| {
        let module = match sign {
            Sign::Frame => frame(&source.part(offset..end), context),
            Sign::Ptx => {
                let next = texts.get(texts.partition_point(|start| *start <= offset));
                ptx_string(&source.part(offset..next.copied().unwrap_or(end)))
            }
            _ => cubin(&source.part(offset..end)),
        };
        (offset, module)
    };
    let examined: Vec<_> = candidates.par_iter().map_init(DCtx::create, examine).collect();
    let mut pieces: Vec<Piece> = Vec::new();
    for (offset, module) in examined {
        if pieces.last().is_none_or(|last| last.range.end <= offset) {
            let module = module.map_err(|error| Error { offset: Some(offset), ..error })?;
            pieces.extend(module.map(|module| Piece::bare(Module { offset, ..module })));
        }
    }
    Ok(pieces)
}

/// Reads a cubin only if its tables are whole. A program that writes cubins holds just a header.
fn cubin(source: &Source) -> Result<Option<Module>> {
    let head = source.read(0..source.len().min(CUBIN_HEADER_BYTES))?;
    Ok(bare::is_cubin(&head).then(|| bare::cubin(source).ok()).flatten())
}

/// Reads PTX only if it has a whole function. A program that writes PTX holds just its first lines.
fn ptx_string(source: &Source) -> Result<Option<Module>> {
    let mut text = source.read(0..source.len().min(PTX_HEAD_BYTES))?;
    if !bare::is_ptx(&text) || bare::ptx(&source.part(0..0), &text).is_err() {
        return Ok(None);
    }
    let most = source.len().min(limits::MODULE_BYTES);
    while (text.len() as u64) < most && memchr::memchr(0, &text).is_none() {
        let start = text.len() as u64;
        text.extend(source.read(start..most.min(2 * start))?);
    }
    text.truncate(memchr::memchr(0, &text).unwrap_or(text.len()));
    let module = |bytes: usize| bare::ptx(&source.part(0..bytes as u64), &text[..bytes]).ok();
    Ok(ptx::leading_module(&text).and_then(module))
}

fn frame(source: &Source, context: &mut DCtx<'static>) -> Result<Option<Module>> {
    const WHAT: &str = "a cubin in a zstd frame";
    let header = source.read(0..source.len().min(LONGEST_FRAME_HEADER))?;
    let Ok(declared) = zstd_safe::get_frame_content_size(&header) else { return Ok(None) };

    context.reset(ResetDirective::SessionOnly).expect("a session can always be reset");
    let mut input = BufReader::new(source.reader());
    let mut decoder = zstd::Decoder::with_context(&mut input, context).single_frame();
    let mut raw = vec![0; CUBIN_HEADER_BYTES as usize];
    if decoder.read_exact(&mut raw).is_err() || !bare::is_cubin(&raw) {
        return Ok(None);
    }
    source.limit(0, WHAT, declared.unwrap_or(0), limits::MODULE_BYTES)?;
    raw.reserve_exact(declared.unwrap_or(0) as usize);
    // The whole cubin is needed, as only sections near its end show an `a` or `f` architecture.
    let failed = |cause| source.corrupt(0, format!("cannot decompress {WHAT}: {cause}"));
    decoder.take(limits::MODULE_BYTES).read_to_end(&mut raw).map_err(failed)?;
    let raw_bytes = raw.len() as u64;
    source.limit(0, WHAT, raw_bytes, limits::MODULE_BYTES)?;
    let payload_bytes = input.stream_position().map_err(failed)?;

    let inside = |error: Error| Error { message: format!("in {WHAT}: {}", error.message), ..error };
    let module = bare::cubin(&Source::new(&source.name, Blob::of_vec(raw))).map_err(inside)?;
    Ok(Some(Module {
        compression: Compression::Zstd,
        payload_bytes,
        compressed_bytes: payload_bytes,
        raw_bytes,
        ..module
    }))
}
