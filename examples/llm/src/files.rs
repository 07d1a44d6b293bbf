//! Finds a model's files, in a folder or on the Hugging Face hub.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::hub::{Repository, is_plain};

pub enum Files {
    Folder(PathBuf),
    Hub(Repository),
}

impl Files {
    pub fn open(model: &str) -> Result<Files> {
        if Path::new(model).is_dir() {
            return Ok(Files::Folder(model.into()));
        }
        let is_id = model.split_once('/').is_some_and(|(a, b)| is_plain(a) && is_plain(b));
        ensure!(
            is_id && !Path::new(model).exists(),
            "`{model}` is neither a folder nor the OWNER/NAME of a model on the hub"
        );
        Ok(Files::Hub(Repository::new(model)?))
    }

    /// Gives `None` if the model has no such file.
    pub fn find(&self, name: &str) -> Result<Option<PathBuf>> {
        ensure!(is_plain(name), "{name:?} is not the plain name of a file");
        match self {
            Files::Folder(folder) => Ok(Some(folder.join(name)).filter(|path| path.exists())),
            Files::Hub(repository) => repository.find(name),
        }
    }

    pub fn path(&self, name: &str) -> Result<PathBuf> {
        self.find(name)?.with_context(|| format!("the model has no {name}"))
    }

    /// A file that the model lacks reads as null.
    pub fn json(&self, name: &str) -> Result<Value> {
        self.find(name)?.map_or(Ok(Value::Null), |path| read_json(&path))
    }
}

pub fn read_text(path: &Path) -> Result<String> {
    let text =
        fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}

pub fn read_json(path: &Path) -> Result<Value> {
    serde_json::from_str(&read_text(path)?)
        .with_context(|| format!("{} is not JSON", path.display()))
}
