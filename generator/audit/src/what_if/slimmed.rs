//! Predicts what `slim` would write, by having it plan the copy.

use std::collections::HashMap;
use std::path::PathBuf;

use kernsmith_binary::error::{Error, Result};
use kernsmith_binary::model::{Inventory, Progress};

use super::edit::{Action, SlimFlag};
use super::measure::Outcome;
use crate::slim::{self, Compress, Options};
use crate::usage::Recording;

/// What the audit was given, as `slim` would be.
#[derive(Clone, Copy, Default)]
pub struct Inputs<'a> {
    pub paths: &'a [PathBuf],
    pub recording: Option<&'a Recording>,
}

pub(super) struct Prediction {
    /// The outcomes are in the order of `Inventory::modules`.
    pub outcomes: Vec<Outcome>,
    pub growth: i64,
    pub flags: String,
    pub notes: Vec<String>,
}

/// Returns `None` unless one of the actions is for `slim` alone.
pub(super) fn predict(
    inventory: &Inventory,
    inputs: Inputs,
    actions: &[&Action],
    progress: &dyn Progress,
) -> Result<Option<Prediction>> {
    if !actions.iter().any(|action| matches!(action, Action::Slim(_))) {
        return Ok(None);
    }
    let options =
        options(inputs, actions).map_err(|message| Error::new("--what-if", None, message))?;
    let (mut growth, mut changed, mut notes) = (0, HashMap::new(), Vec::new());
    for path in inputs.paths {
        let report = slim::predict(path, &options, progress)?;
        growth += report.after_bytes as i64 - report.before_bytes as i64;
        for file in report.files {
            changed.extend(
                file.changed_modules
                    .into_iter()
                    .map(|it| ((it.binary, it.offset), it.stored_bytes)),
            );
            notes.extend(file.notes.iter().map(|note| format!("{}: {note}", file.name)));
            let unchanged = format!("{} is NVIDIA's, and changes only with `nvidia`.", file.name);
            notes.extend(file.is_nvidia.then_some(unchanged));
        }
    }
    let outcomes = inventory.modules.iter().map(|module| {
        let key = (inventory.binary_of(module).name.clone(), module.offset);
        let stored_bytes = changed.get(&key).copied().unwrap_or(module.stored_bytes());
        let raw_bytes = if stored_bytes == 0 { 0 } else { module.raw_bytes };
        Outcome { stored_bytes, raw_bytes, wheel_growth: 0 }
    });
    Ok(Some(Prediction { outcomes: outcomes.collect(), growth, flags: options.flags(), notes }))
}

fn options<'a>(
    inputs: Inputs<'a>,
    actions: &[&Action],
) -> std::result::Result<Options<'a>, String> {
    let mut options = Options::default();
    for action in actions {
        match action {
            Action::Slim(SlimFlag::Plain) => {}
            Action::Slim(SlimFlag::Arch(sm)) => drop(options.gpus.insert(*sm)),
            Action::Slim(SlimFlag::Strip) => options.strips = true,
            Action::Slim(SlimFlag::Nvidia) => options.changes_nvidia = true,
            Action::Slim(SlimFlag::Usage) => {
                options.recording = Some(inputs.recording.ok_or("`usage` needs `--usage FILE`")?);
            }
            Action::Compress(mode) => options.compress = Some(Compress::of_mode(*mode)?),
            _ => {
                return Err(format!(
                    "`{action}` needs a rebuild, so it cannot go with a change that `slim` makes"
                ));
            }
        }
    }
    Ok(options)
}
