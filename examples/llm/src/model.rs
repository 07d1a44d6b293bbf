//! A model's files, from which a command loads what it needs.

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::checkpoint::{self, Checkpoint};
use crate::config::Config;
use crate::decoder::{self, Decoder, Settings};
use crate::files::{Files, read_json};
use crate::sampler::Sampling;

pub struct Model {
    pub files: Files,
    pub config: Config,
    listed_ends: Value,
    fuses: bool,
}

impl Model {
    pub fn open(name: &str, fuses: bool) -> Result<Model> {
        let files = Files::open(name)?;
        let path = files.path("config.json").with_context(|| format!("cannot open `{name}`"))?;
        let json = read_json(&path)?;
        let listed_ends = json["eos_token_id"].clone();
        let config = Config::from_json(json).with_context(|| format!("in {}", path.display()))?;
        Ok(Model { files, config, listed_ends, fuses })
    }

    /// The tokens with which the model ends a text.
    pub fn ends(&self) -> Result<Vec<u64>> {
        let generation = self.files.json("generation_config.json")?;
        let lists = [&self.listed_ends, &generation["eos_token_id"]];
        let ids = lists.into_iter().flat_map(|ids| match ids {
            Value::Array(ids) => &ids[..],
            id => std::slice::from_ref(id),
        });
        Ok(ids.filter_map(Value::as_u64).collect())
    }

    /// Loads the weights, with room for the prompt and for `more` tokens.
    pub fn load(self, prompt: &[u32], more: usize, sampling: Sampling) -> Result<Box<dyn Decoder>> {
        let (words, most) = (self.config.vocab_size, self.config.most_tokens());
        let last = *prompt.iter().max().context("the prompt is empty")?;
        ensure!(
            (last as usize) < words,
            "the prompt has token {last}, but the model has only {words} tokens"
        );
        let capacity = prompt.len().saturating_add(more);
        ensure!(capacity <= most, "the text would have {capacity} tokens; the model takes {most}");
        let shards = checkpoint::map(&self.files)?;
        let settings = Settings { capacity, fuses: self.fuses, sampling };
        decoder::load(&Checkpoint::new(&shards)?, self.config, settings)
    }
}
