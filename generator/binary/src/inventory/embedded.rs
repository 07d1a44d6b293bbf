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
use super::found::Region;
use super::input::Input;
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
enum Signature {
    Container,
    Cubin,
    Frame,
    Ptx,
}

static FINDERS: LazyLock<[(Signature, Finder); 4]> = LazyLock::new(|| {
    [
        (Signature::Container, Finder::new(fatbin::SIGNATURE)),
        (Signature::Cubin, Finder::new(bare::CUBIN_SIGNATURE)),
        (Signature::Frame, Finder::new(b"\x28\xb5\x2f\xfd")),
        (Signature::Ptx, Finder::new(bare::PTX_SIGNATURE)),
    ]
});

/// Finds the device code within `range`. The regions that it returns do not overlap.
pub fn search(input: &Input, range: Range<u64>) -> Result<Vec<Region>> {
    let mut regions = Vec::new();
    // These signatures were seen since the last container, and may start bare modules.
    let mut candidates = Vec::new();
    let mut next = range.start;
    let mut chunk = Vec::new();
    while next < range.end {
        let (start, stop) = (next, range.end.min(next + CHUNK_BYTES));
        chunk.resize((range.end.min(stop + LONGEST_SIGNATURE) - start) as usize, 0);
        input.read_into(start, &mut chunk)?;
        for (offset, signature) in signatures(&chunk, start) {
            if offset < next || offset >= stop {
                continue;
            }
            if signature != Signature::Container {
                candidates.push((offset, signature));
            } else if fatbin::has_entry(input, offset, range.end)? {
                regions.extend(bare_modules(input, &candidates, offset)?);
                candidates.clear();
                let container = fatbin::container(input, offset, range.end)?;
                next = container.range.end;
                regions.push(container);
            }
        }
        next = next.max(stop);
    }
    regions.extend(bare_modules(input, &candidates, range.end)?);
    Ok(regions)
}

fn signatures(chunk: &[u8], start: u64) -> Vec<(u64, Signature)> {
    let mut signatures = Vec::new();
    for (signature, finder) in &*FINDERS {
        signatures.extend(finder.find_iter(chunk).map(|index| (start + index as u64, *signature)));
    }
    signatures.sort_unstable();
    signatures
}

fn bare_modules(input: &Input, candidates: &[(u64, Signature)], end: u64) -> Result<Vec<Region>> {
    let texts = candidates.iter().filter(|(_, signature)| *signature == Signature::Ptx);
    let texts: Vec<u64> = texts.map(|(offset, _)| *offset).collect();
    let examine = |context: &mut DCtx<'static>, &(offset, signature): &(u64, Signature)| {
        let module = match signature {
            Signature::Frame => frame(&input.part(offset..end), context),
            Signature::Ptx => {
                let next = texts.get(texts.partition_point(|start| *start <= offset));
                ptx_string(&input.part(offset..next.copied().unwrap_or(end)))
            }
            _ => cubin(&input.part(offset..end)),
        };
        (offset, module)
    };
    let examined: Vec<_> = candidates.par_iter().map_init(DCtx::create, examine).collect();
    let mut regions: Vec<Region> = Vec::new();
    for (offset, module) in examined {
        if regions.last().is_none_or(|last| last.range.end <= offset) {
            let module = module.map_err(|error| Error { offset: Some(offset), ..error })?;
            regions.extend(module.map(|module| Region::bare(Module { offset, ..module })));
        }
    }
    Ok(regions)
}

/// Reads a cubin only if its tables are whole. A program that writes cubins holds just a header.
fn cubin(input: &Input) -> Result<Option<Module>> {
    let head = input.read(0..input.len().min(CUBIN_HEADER_BYTES))?;
    Ok(bare::is_cubin(&head).then(|| bare::cubin(input).ok()).flatten())
}

/// Reads PTX only if it has a whole function. A program that writes PTX holds just its first lines.
fn ptx_string(input: &Input) -> Result<Option<Module>> {
    let mut text = input.read(0..input.len().min(PTX_HEAD_BYTES))?;
    if !bare::is_ptx(&text) || bare::ptx(&input.part(0..0), &text).is_err() {
        return Ok(None);
    }
    let most = input.len().min(limits::MODULE_BYTES);
    while (text.len() as u64) < most && memchr::memchr(0, &text).is_none() {
        let start = text.len() as u64;
        text.extend(input.read(start..most.min(2 * start))?);
    }
    text.truncate(memchr::memchr(0, &text).unwrap_or(text.len()));
    let module = |bytes: usize| bare::ptx(&input.part(0..bytes as u64), &text[..bytes]).ok();
    Ok(ptx::leading_module(&text).and_then(module))
}

fn frame(input: &Input, context: &mut DCtx<'static>) -> Result<Option<Module>> {
    const WHAT: &str = "a cubin in a zstd frame";
    let header = input.read(0..input.len().min(LONGEST_FRAME_HEADER))?;
    let Ok(declared) = zstd_safe::get_frame_content_size(&header) else { return Ok(None) };

    context.reset(ResetDirective::SessionOnly).expect("a session can always be reset");
    let mut reader = BufReader::new(input.reader());
    let mut decoder = zstd::Decoder::with_context(&mut reader, context).single_frame();
    let mut raw = vec![0; CUBIN_HEADER_BYTES as usize];
    if decoder.read_exact(&mut raw).is_err() || !bare::is_cubin(&raw) {
        return Ok(None);
    }
    input.limit(0, WHAT, declared.unwrap_or(0), limits::MODULE_BYTES)?;
    raw.reserve_exact(declared.unwrap_or(0) as usize);
    // The whole cubin is needed, as only sections near its end show an `a` or `f` architecture.
    let failed = |cause| input.corrupt(0, format!("cannot decompress {WHAT}: {cause}"));
    decoder.take(limits::MODULE_BYTES).read_to_end(&mut raw).map_err(failed)?;
    let raw_bytes = raw.len() as u64;
    input.limit(0, WHAT, raw_bytes, limits::MODULE_BYTES)?;
    let payload_bytes = reader.stream_position().map_err(failed)?;

    let inside = |error: Error| Error { message: format!("in {WHAT}: {}", error.message), ..error };
    let module = bare::cubin(&Input::new(&input.name, Blob::of_vec(raw))).map_err(inside)?;
    Ok(Some(Module {
        compression: Compression::Zstd,
        payload_bytes,
        compressed_bytes: payload_bytes,
        raw_bytes,
        ..module
    }))
}
