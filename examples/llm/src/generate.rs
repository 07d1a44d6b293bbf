//! The command that writes text.

use std::io::{self, Write};
use std::time::Instant;

use anyhow::{Context, Error, Result};
use tokenizers::{DecodeOptions, EncodeOptions};

use crate::chat;
use crate::files::read_text;
use crate::model::Model;
use crate::sampler::Sampling;

#[derive(clap::Args)]
pub struct Generate {
    /// A question for a chat model, or the text that another model continues.
    prompt: String,
    /// Continue the prompt as it is, even if the model has a chat template.
    #[arg(long)]
    raw: bool,
    /// Write at most this many tokens.
    #[arg(long, default_value_t = 256)]
    tokens: usize,
    #[command(flatten)]
    sampling: Sampling,
}

impl Generate {
    pub fn run(self, model: Model) -> Result<()> {
        let path = model.files.find("tokenizer.json")?.context("the model has no tokenizer.json; transformers' `save_pretrained` writes one from other formats")?;
        let tokenizer = tokenizers::from_str(&read_text(&path)?)
            .map_err(Error::from_boxed)
            .context("in tokenizer.json")?;
        let question = if self.raw { None } else { chat::as_question(&model.files, &self.prompt)? };
        // A chat template writes the special tokens itself.
        let mut options = EncodeOptions::default();
        options.add_special_tokens = question.is_none();
        let text = question.as_deref().unwrap_or(&self.prompt);
        let encoded = tokenizer.encode(text, &options).wait().map_err(Error::from_boxed)?;
        let prompt = encoded[0].ids();

        let ends = model.ends()?;
        let most = self.tokens.min(model.config.most_tokens().saturating_sub(prompt.len()).max(1));
        let mut decoder = model.load(prompt, most, self.sampling)?;
        let mut words = tokenizer.decode_stream(prompt.to_vec(), DecodeOptions::default());
        let mut out = io::stdout().lock();

        let started = Instant::now();
        let mut token = decoder.read(prompt)?;
        let (reading, mut written) = (started.elapsed(), 0);
        while written < most && !ends.contains(&token.into()) {
            write!(
                out,
                "{}",
                words.step(&[token]).map_err(Error::from_boxed)?.unwrap_or_default()
            )?;
            out.flush()?;
            written += 1;
            token = decoder.advance()?;
        }
        writeln!(out)?;
        let writing = started.elapsed() - reading;
        eprintln!(
            "Read {} tokens in {reading:.1?}, and wrote {written} in {writing:.1?}.",
            prompt.len()
        );
        Ok(())
    }
}
