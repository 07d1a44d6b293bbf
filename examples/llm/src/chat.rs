//! Wraps a prompt in the model's chat template.

use std::fmt::Write;

use anyhow::{Context, Result};
use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{Environment, Error, ErrorKind};
use serde_json::{Value, json};

use crate::files::{Files, read_text};

/// Gives `None` for a model that has no template, and so only continues text.
pub fn as_question(files: &Files, prompt: &str) -> Result<Option<String>> {
    let config = files.json("tokenizer_config.json")?;
    let template = match (files.find("chat_template.jinja")?, &config["chat_template"]) {
        (Some(path), _) => Some(read_text(&path)?),
        (None, Value::Array(named)) => named
            .iter()
            .find(|it| it["name"] == "default")
            .and_then(|it| it["template"].as_str().map(String::from)),
        (None, text) => text.as_str().map(String::from),
    };
    let render = |template| render(template, &config, prompt);
    template.map(render).transpose().context("the chat template failed; --raw does without it")
}

/// Renders the template with the settings, functions and variables that transformers gives it.
fn render(mut template: String, config: &Value, prompt: &str) -> Result<String, Error> {
    // A `generation` block only marks text for training.
    for start in ["{% ", "{%- "] {
        for (tag, plain) in [("generation ", "if true "), ("endgeneration ", "endif ")] {
            template = template.replace(&format!("{start}{tag}"), &format!("{start}{plain}"));
        }
    }
    let mut jinja = Environment::new();
    jinja.set_syntax(SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build()?);
    jinja.set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
    jinja.add_function("raise_exception", |message: String| -> Result<(), Error> {
        Err(Error::new(ErrorKind::InvalidOperation, message))
    });
    jinja.add_function("strftime_now", |format: String| -> Result<String, Error> {
        let mut date = String::new();
        write!(date, "{}", chrono::Local::now().format(&format))?;
        Ok(date)
    });
    let mut variables = json!({
        "messages": [{"role": "user", "content": prompt}],
        "add_generation_prompt": true,
        "tools": null,
        "documents": null,
    });
    for (key, token) in config.as_object().into_iter().flatten() {
        if let Some(text) = token.as_str().or(token["content"].as_str())
            && key.ends_with("_token")
        {
            variables[key] = text.into();
        }
    }
    jinja.render_str(&template, Serde(variables))
}
