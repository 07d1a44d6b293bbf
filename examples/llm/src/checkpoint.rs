//! Reads tensors from a model's safetensors files.

use std::collections::{BTreeSet, HashMap};
use std::fs::File;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use half::{bf16, f16};
use memmap2::Mmap;
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};

use crate::files::Files;

/// Maps the model's one file, or all its shards.
pub fn map(files: &Files) -> Result<Vec<Mmap>> {
    let paths = match files.find("model.safetensors")? {
        Some(path) => vec![path],
        None => {
            let index = files.json("model.safetensors.index.json")?;
            let shards = index["weight_map"]
                .as_object()
                .context("the model has neither model.safetensors nor an index of shards; transformers' `save_pretrained` writes them from other formats")?;
            let names: BTreeSet<_> = shards.values().filter_map(|name| name.as_str()).collect();
            names.into_iter().map(|name| files.path(name)).collect::<Result<_>>()?
        }
    };
    let map = |path: &Path| {
        // SAFETY: Nothing writes to a model's files while it is loaded.
        let mapped = File::open(path).and_then(|file| unsafe { Mmap::map(&file) });
        let mapped = mapped.with_context(|| format!("cannot read {}", path.display()))?;
        let is_pointer = mapped.starts_with(b"version https://git-lfs");
        ensure!(!is_pointer, "{} only points to its data; run `git lfs pull`", path.display());
        SafeTensors::read_metadata(&mapped)
            .with_context(|| format!("{} is damaged or incomplete", path.display()))?;
        Ok(mapped)
    };
    paths.iter().map(|path| map(path)).collect()
}

/// A type to which weights can be converted.
pub trait Float: Copy {
    fn round(value: f32) -> Self;

    fn from_bf16(value: bf16) -> Self {
        Self::round(value.into())
    }

    fn from_f16(value: f16) -> Self {
        Self::round(value.into())
    }
}

impl Float for f32 {
    fn round(value: f32) -> f32 {
        value
    }
}

impl Float for f16 {
    fn round(value: f32) -> f16 {
        f16::from_f32(value)
    }

    fn from_f16(value: f16) -> f16 {
        value
    }
}

impl Float for bf16 {
    fn round(value: f32) -> bf16 {
        bf16::from_f32(value)
    }

    fn from_bf16(value: bf16) -> bf16 {
        value
    }
}

pub struct Checkpoint<'a>(HashMap<String, TensorView<'a>>);

impl<'a> Checkpoint<'a> {
    pub fn new(shards: &'a [Mmap]) -> Result<Self> {
        let mut tensors = HashMap::new();
        for shard in shards {
            tensors.extend(SafeTensors::deserialize(shard)?.tensors());
        }
        Ok(Checkpoint(tensors))
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    pub fn is_f16(&self) -> bool {
        self.0.get("model.embed_tokens.weight").is_some_and(|it| it.dtype() == Dtype::F16)
    }

    /// Appends a tensor's elements to `values`.
    pub fn read<T: Float>(&self, name: &str, shape: &[usize], values: &mut Vec<T>) -> Result<()> {
        let tensor = self.0.get(name).with_context(|| format!("the weights lack `{name}`"))?;
        let found = tensor.shape();
        ensure!(found == shape, "`{name}` is {found:?}, but config.json calls for {shape:?}");
        let (pairs, words) = (tensor.data().as_chunks().0.iter(), tensor.data().as_chunks().0);
        match tensor.dtype() {
            Dtype::BF16 => values.extend(pairs.map(|&it| T::from_bf16(bf16::from_le_bytes(it)))),
            Dtype::F16 => values.extend(pairs.map(|&it| T::from_f16(f16::from_le_bytes(it)))),
            Dtype::F32 => values.extend(words.iter().map(|&it| T::round(f32::from_le_bytes(it)))),
            other => bail!("`{name}` is {other}, and must be BF16, F16 or F32"),
        }
        Ok(())
    }
}
