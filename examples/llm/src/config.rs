//! Reads a model's `config.json`.

use std::f64::consts::PI;

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;

/// The defaults are those of transformers' `LlamaConfig`.
#[derive(Deserialize)]
pub struct Config {
    pub hidden_size: usize,
    pub intermediate_size: usize,
    pub num_hidden_layers: usize,
    pub num_attention_heads: usize,
    pub vocab_size: usize,
    num_key_value_heads: Option<usize>,
    head_dim: Option<usize>,
    max_position_embeddings: Option<usize>,
    rms_norm_eps: Option<f32>,
    hidden_act: Option<String>,
    #[serde(default)]
    pub tie_word_embeddings: bool,
    /// Before version 5, transformers kept the base here and the rest in `rope_scaling`.
    rope_theta: Option<f64>,
    rope_scaling: Option<Rope>,
    rope_parameters: Option<Rope>,
}

#[derive(Default, Deserialize)]
struct Rope {
    rope_type: Option<String>,
    r#type: Option<String>,
    rope_theta: Option<f64>,
    factor: Option<f64>,
    low_freq_factor: Option<f64>,
    high_freq_factor: Option<f64>,
    original_max_position_embeddings: Option<f64>,
}

impl Config {
    pub fn from_json(json: serde_json::Value) -> Result<Config> {
        let kind = &json["model_type"];
        ensure!(kind == "llama", "`model_type` is {kind}, and only \"llama\" is supported");
        ensure!(json["quantization_config"].is_null(), "quantised weights are not supported");
        let config: Config = serde_path_to_error::deserialize(json)?;
        config.check()?;
        Ok(config)
    }

    fn check(&self) -> Result<()> {
        let (heads, groups) = (self.num_attention_heads, self.groups());
        // The kernels move 8 elements of a row at a time.
        for (key, size, step) in [
            ("hidden_size", self.hidden_size, 8),
            ("intermediate_size", self.intermediate_size, 8),
            ("vocab_size", self.vocab_size, 1),
            ("num_attention_heads", heads, 1),
            ("num_key_value_heads", groups, 1),
        ] {
            ensure!((1..=1 << 24).contains(&size), "`{key}` is {size}, and must be from 1 to 2^24");
            ensure!(size % step == 0, "`{key}` is {size}, and must be a multiple of {step}");
        }
        ensure!(heads % groups == 0, "{groups} heads of keys do not divide {heads} of queries");
        let head = self.head();
        ensure!(matches!(head, 64 | 128), "a head has {head} elements, and must have 64 or 128");
        let activation = self.hidden_act.as_deref().unwrap_or("silu");
        ensure!(
            matches!(activation, "silu" | "swish"),
            "`hidden_act` is {activation:?}, and must be \"silu\""
        );
        self.half_turns().map(drop)
    }

    /// The number of heads in the cache. Each serves a group of query heads.
    pub fn groups(&self) -> usize {
        self.num_key_value_heads.unwrap_or(self.num_attention_heads)
    }

    pub fn head(&self) -> usize {
        self.head_dim.unwrap_or(self.hidden_size / self.num_attention_heads)
    }

    pub fn most_tokens(&self) -> usize {
        self.max_position_embeddings.unwrap_or(2048)
    }

    pub fn eps(&self) -> f32 {
        self.rms_norm_eps.unwrap_or(1e-6)
    }

    /// How far each pair of a head turns from one token to the next, in multiples of pi.
    pub fn half_turns(&self) -> Result<Vec<f32>> {
        let plain = Rope::default();
        let rope = self.rope_scaling.as_ref().or(self.rope_parameters.as_ref()).unwrap_or(&plain);
        let base = rope.rope_theta.or(self.rope_theta).unwrap_or(10_000.0);
        let pairs = self.head() / 2;
        let rates = (0..pairs).map(|pair| rope.scale(base.powf(-(pair as f64) / pairs as f64)));
        let rates = rates.map(|rate| Ok((rate? / PI) as f32)).collect::<Result<Vec<_>>>()?;
        ensure!(
            rates.iter().all(|it| it.is_finite()),
            "the rotary embedding's rates are not finite"
        );
        Ok(rates)
    }
}

impl Rope {
    fn scale(&self, rate: f64) -> Result<f64> {
        let need = |value: Option<f64>, key: &str| {
            value.with_context(|| format!("the rotary embedding lacks `{key}`"))
        };
        Ok(match self.rope_type.as_deref().or(self.r#type.as_deref()).unwrap_or("default") {
            "default" => rate,
            "linear" => rate / need(self.factor, "factor")?,
            // Pairs that turn often within the first training's context keep their rate.
            "llama3" => {
                let low = need(self.low_freq_factor, "low_freq_factor")?;
                let high = need(self.high_freq_factor, "high_freq_factor")?;
                let context = self.original_max_position_embeddings;
                let turns = need(context, "original_max_position_embeddings")? * rate / (2.0 * PI);
                let kept = ((turns - low) / (high - low)).clamp(0.0, 1.0);
                rate * (kept + (1.0 - kept) / need(self.factor, "factor")?)
            }
            other => bail!("the rotary embedding is {other:?}, not default, linear or llama3"),
        })
    }
}
