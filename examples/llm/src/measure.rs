//! The commands with which the tests compare the program to its peers. They need no tokenizer.

use std::fs;
use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use serde_json::json;

use crate::files::read_json;
use crate::model::Model;
use crate::sampler::Sampling;

#[derive(clap::Args)]
pub struct Logits {
    /// A JSON file with a list of lists of token ids. Each list is read in one go, after those before it.
    pieces: PathBuf,
    /// This file gets the logits after each list, as little-endian f32.
    #[arg(short, long)]
    output: PathBuf,
}

impl Logits {
    pub fn run(self, model: Model) -> Result<()> {
        let pieces: Vec<Vec<u32>> = serde_json::from_value(read_json(&self.pieces)?)
            .with_context(|| format!("{} is no list of lists of ids", self.pieces.display()))?;
        ensure!(pieces.iter().all(|it| !it.is_empty()), "a list of ids is empty");
        let mut decoder = model.load(&pieces.concat(), 0, Sampling::default())?;
        let mut bytes = Vec::new();
        for piece in &pieces {
            decoder.read(piece)?;
            bytes.extend(decoder.logits()?.into_iter().flat_map(f32::to_le_bytes));
        }
        fs::write(&self.output, bytes)
            .with_context(|| format!("cannot write {}", self.output.display()))
    }
}

#[derive(clap::Args)]
pub struct Bench {
    /// The number of tokens to read before writing.
    #[arg(long, default_value_t = 512, value_parser = clap::value_parser!(u32).range(1..=1 << 24))]
    prompt: u32,
    /// The number of tokens to write.
    #[arg(long, default_value_t = 128, value_parser = clap::value_parser!(u32).range(1..=1 << 24))]
    tokens: u32,
}

impl Bench {
    /// Prints the median tokens a second of five rounds, after one that warms up.
    pub fn run(self, model: Model) -> Result<()> {
        let prompt: Vec<_> =
            (0..self.prompt).map(|it| it % model.config.vocab_size as u32).collect();
        let mut decoder = model.load(&prompt, self.tokens as usize, Sampling::default())?;
        let (mut reading, mut writing) = ([0.0; 6], [0.0; 6]);
        for round in 0..reading.len() {
            decoder.clear()?;
            let started = Instant::now();
            decoder.read(&prompt)?;
            reading[round] = f64::from(self.prompt) / started.elapsed().as_secs_f64();
            let started = Instant::now();
            for _ in 0..self.tokens {
                decoder.advance()?;
            }
            writing[round] = f64::from(self.tokens) / started.elapsed().as_secs_f64();
        }
        let [prompt, generation] = [reading, writing].map(|[_, mut speeds @ ..]| {
            speeds.sort_by(f64::total_cmp);
            speeds[speeds.len() / 2]
        });
        println!("{}", json!({"prompt": prompt, "generation": generation}));
        Ok(())
    }
}
