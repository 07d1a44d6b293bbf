//! Compresses the kept modules again, and works out which driver they then need.

use std::str::FromStr;

use kernsmith_binary::error::{Error, Result};
use kernsmith_binary::fatbin::{Compression, Kind, Module, field, padded};
use kernsmith_binary::inventory::Spool;
use kernsmith_binary::model::{Inventory, Progress};
use kernsmith_binary::rewrite::Splice;
use kernsmith_binary::rewrite::container::{self, Recompressed};
use kernsmith_binary::scan;
use memchr::memmem;

use crate::what_if::codec::{BALANCE, Codec, SIZE, unpadded};
use crate::what_if::edit::{self, Mode};

const FIRST_DRIVER_WITH_ZSTD: u32 = 550;
/// Each pair is a major version of CUDA, and the oldest driver that loads its cubins.
const FIRST_DRIVERS: [(u64, u32); 4] = [(10, 410), (11, 450), (12, 525), (13, 580)];

/// One of nvcc's modes of compression. Unlike nvcc, `slim` applies each to every module.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Compress(Codec);

impl Compress {
    pub(crate) fn of_mode(mode: Mode) -> std::result::Result<Compress, String> {
        match mode {
            Mode::Size => Ok(Compress(SIZE)),
            Mode::Balance { .. } => Ok(Compress(BALANCE)),
            Mode::Speed { .. } => Ok(Compress(Codec::Lz4)),
            Mode::None => Err("`slim` makes no module larger; write size, balance or speed".into()),
        }
    }

    pub(crate) fn name(self) -> &'static str {
        match self.0 {
            SIZE => "size",
            BALANCE => "balance",
            _ => "speed",
        }
    }
}

impl FromStr for Compress {
    type Err = String;

    fn from_str(text: &str) -> std::result::Result<Compress, String> {
        let unknown = |_| "there is no such mode; write size, balance or speed".to_owned();
        Compress::of_mode(edit::mode(text).map_err(unknown)?)
    }
}

pub(super) struct Outcome {
    /// This is `None` if the module would not get smaller.
    pub entry: Option<Splice>,
    pub oldest_driver: Option<u32>,
}

/// Returns an outcome for each of `modules`, in order.
pub(super) fn modules(
    inventory: &Inventory,
    modules: &[usize],
    Compress(codec): Compress,
    progress: &dyn Progress,
) -> Result<Vec<Outcome>> {
    progress.start("Compressing", scan::raw_bytes(inventory, modules));
    let spool = Spool::default();
    scan::each(inventory, modules, progress, |module, raw| {
        let binary = inventory.binary_of(module);
        let failed = |cause| {
            let message = format!("cannot compress the module: {cause}; has TMPDIR room for it?");
            Error::new(&binary.name, Some(module.offset), message)
        };
        let raw = unpadded(module.kind, raw);
        let payload = &codec.compress(raw).map_err(failed)?;
        let is_smaller = padded(payload.len() as u64) < module.payload_bytes;
        let compression = if codec == Codec::Lz4 { Compression::Lz4 } else { Compression::Zstd };
        let new = Recompressed { compression, payload, raw_bytes: raw.len() as u64 };
        let entry =
            is_smaller.then(|| container::recompressed_entry(&binary.data, module, &new, &spool));
        let has_zstd =
            if is_smaller { compression } else { module.compression } == Compression::Zstd;
        Ok(Outcome {
            entry: entry.transpose().map_err(failed)?,
            oldest_driver: has_zstd
                .then_some(FIRST_DRIVER_WITH_ZSTD)
                .max(toolkits_driver(module, raw)),
        })
    })
}

/// Returns the oldest driver for the major version of CUDA that compiled the module.
fn toolkits_driver(module: &Module, raw: &[u8]) -> Option<u32> {
    let number_after = |words: &[u8]| {
        let rest = &raw[memmem::find(raw, words)? + words.len()..];
        let digits = rest.iter().take(3).take_while(|byte| byte.is_ascii_digit()).count();
        str::from_utf8(&rest[..digits]).ok()?.parse::<u64>().ok()
    };
    let major = match module.kind {
        // PTX 7 came with CUDA 11, and each later major version of CUDA has had its own.
        Kind::Ptx => number_after(b".version ")? + 4,
        // Older cubins have no note from their compiler, but a version such as 124 in their header.
        _ => number_after(b"Cuda compilation tools, release ")
            .or(Some(field(raw.get(..24)?, 20, 4) / 10))?,
    };
    FIRST_DRIVERS.iter().rfind(|(first, _)| *first <= major).map(|(_, driver)| *driver)
}
