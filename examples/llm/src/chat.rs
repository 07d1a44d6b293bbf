//! Wraps a prompt in the model's chat template.

use anyhow::{Context, Result};
use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{Environment, Error, ErrorKind};
use serde_json::{Value, json};

use crate::files::{Files, read_text};

/// Gives `None` for a model that has no template, and so only continues text.
pub fn as_question(files: &Files, prompt: &str) -> Result<Option<String>> {
    let config = files.json("tokenizer_config.json")?;
    let template = match &config["chat_template"] {
        Value::String(text) => Some(text.clone()),
        Value::Array(named) => named
            .iter()
            .find(|it| it["name"] == "default")
            .and_then(|it| Some(it["template"].as_str()?.to_owned())),
        _ => files.find("chat_template.jinja")?.map(|path| read_text(&path)).transpose()?,
    };
    let render = |template: String| render(&template, &config, prompt);
    template.map(render).transpose().context("the chat template failed; --raw does without it")
}

/// Renders the template with the settings that transformers uses.
fn render(template: &str, config: &Value, prompt: &str) -> Result<String, Error> {
    let mut jinja = Environment::new();
    jinja.set_syntax(SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build()?);
    jinja.set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
    jinja.add_function("raise_exception", |message: String| -> Result<(), Error> {
        Err(Error::new(ErrorKind::InvalidOperation, message))
    });
    let token = |key: &str| config[key].as_str().or(config[key]["content"].as_str()).unwrap_or("");
    let variables = json!({
        "messages": [{"role": "user", "content": prompt}],
        "add_generation_prompt": true,
        "bos_token": token("bos_token"),
        "eos_token": token("eos_token"),
    });
    jinja.render_str(template, Serde(variables))
}
