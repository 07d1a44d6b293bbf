//! Looks inside every module, on all cores.

mod decompress;
mod interner;
mod queue;
#[cfg(test)]
mod tests;

use std::{panic, thread};

use xxhash_rust::xxh3::xxh3_128;

use self::decompress::{Decompressor, buffer_bytes, failure};
use self::interner::Interner;
use self::queue::Queue;
use crate::error::Result;
use crate::fatbin::Module;
use crate::layout::{Layout, Use};
use crate::model::{Audit, Contents, Datum, Function, Inventory, Progress, RawParts};

/// The buffers of all the modules that are open at once stay within this many bytes.
const BUFFER_BUDGET: usize = 160 << 20;
/// Threads are limited because each has tables of its own, which the budget does not count.
const MOST_THREADS: usize = 32;

/// Parses every module. If several are bad, the error is about the first in the files' order.
pub fn scan(inventory: Inventory, progress: &dyn Progress) -> Result<Audit> {
    let all: Vec<usize> = (0..inventory.modules.len()).collect();
    progress.start("Reading device code", raw_bytes(&inventory, &all));
    let interner = Interner::default();
    let mut contents = each(&inventory, &all, progress, |module, raw| {
        Ok(contents(module, raw, layout_of(&inventory, module, raw)?, &interner))
    })?;
    let names = interner.finish(&mut contents);
    Ok(Audit { inventory, contents, names, ..Audit::default() })
}

pub fn raw_bytes(inventory: &Inventory, modules: &[usize]) -> u64 {
    modules.iter().map(|index| inventory.modules[*index].raw_bytes).sum()
}

/// Calls `visit` with the raw bytes of each of the `chosen` modules, and returns the results in
/// that order. It advances `progress` by the raw bytes.
pub fn each<T: Send>(
    inventory: &Inventory,
    chosen: &[usize],
    progress: &dyn Progress,
    visit: impl Fn(&Module, &[u8]) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let modules: Vec<&Module> = chosen.iter().map(|index| &inventory.modules[*index]).collect();
    let queue = Queue::new(BUFFER_BUDGET, modules.iter().map(|module| buffer_bytes(module)));
    let work = || {
        let (mut worker, mut decompressor) = (queue.worker(), Decompressor::default());
        let mut outcomes = Vec::new();
        while let Some((index, buffer)) = worker.next_job() {
            let module = modules[index];
            let raw = decompressor.decompress(inventory, module, buffer);
            let outcome = raw.and_then(|raw| visit(module, raw));
            if outcome.is_err() {
                queue.cancel_after(index);
            }
            outcomes.push((index, outcome));
            progress.advance(module.raw_bytes);
        }
        outcomes
    };
    let threads = rayon::current_num_threads().min(MOST_THREADS).min(modules.len());
    // These workers wait for one another's memory, which rayon's own threads must not do.
    let mut outcomes = thread::scope(|scope| {
        let spawn = |_| thread::Builder::new().spawn_scoped(scope, work).ok();
        let others: Vec<_> = (1..threads).filter_map(spawn).collect();
        let mut outcomes = work();
        for other in others {
            outcomes.extend(other.join().unwrap_or_else(|cause| panic::resume_unwind(cause)));
        }
        outcomes
    });
    outcomes.sort_unstable_by_key(|(index, _)| *index);
    outcomes.into_iter().map(|(_, outcome)| outcome).collect()
}

/// Replaces what `buffer` holds with that module's raw bytes.
pub fn raw(inventory: &Inventory, module: usize, buffer: &mut Vec<u8>) -> Result<()> {
    let module = &inventory.modules[module];
    buffer.resize(buffer_bytes(module), 0);
    let length = Decompressor::default().decompress(inventory, module, buffer)?.len();
    buffer.truncate(length);
    Ok(())
}

/// Calls `Layout::of`, and names the file in its error.
pub fn layout_of<'a>(inventory: &Inventory, module: &Module, raw: &'a [u8]) -> Result<Layout<'a>> {
    Layout::of(module.kind, raw)
        .map_err(|fault| failure(inventory, module, &format!("is corrupt: {fault}")))
}

fn contents(module: &Module, raw: &[u8], layout: Layout, interner: &Interner) -> Contents {
    let function_names = interner.ids(layout.functions.iter().map(|function| function.name));
    let functions = layout.functions.iter().zip(function_names).map(|(function, name)| Function {
        name,
        is_kernel: function.is_kernel,
        is_used: false,
        raw_bytes: 0,
        code_bytes: function.code.len() as u64,
        digest: xxh3_128(&raw[function.code.clone()]),
        name_bytes: 0,
        resources: function.resources,
    });
    let mut functions: Vec<_> = functions.collect();
    let data_names = interner.ids(layout.data.iter().map(|variable| variable.name));
    let data = layout.data.iter().zip(data_names).map(|(variable, name)| Datum {
        name,
        offset: variable.bytes.start as u64,
        raw_bytes: variable.bytes.len() as u64,
        digest: xxh3_128(&raw[variable.bytes.clone()]),
    });

    let mut parts = RawParts { other: module.raw_bytes, ..RawParts::default() };
    for piece in &layout.pieces {
        let bytes = piece.bytes.len() as u64;
        parts.other -= bytes;
        *match piece.used_for {
            Use::Code => &mut parts.code,
            Use::Parameters => &mut parts.parameters,
            Use::Data => &mut parts.data,
            Use::Names => &mut parts.names,
            Use::Debug => &mut parts.debug,
            Use::Other => &mut parts.other,
        } += bytes;
        if let Some(owner) = piece.owner {
            functions[owner].raw_bytes += bytes;
            functions[owner].name_bytes += if piece.used_for == Use::Names { bytes } else { 0 };
        }
    }
    Contents { functions, data: data.collect(), parts, source: layout.source, is_used: false }
}
