//! Writes the text of a tuning file.

use anyhow::Result;
use kernsmith_spec::expr::Value;
use kernsmith_spec::{Problem, Tuned, Tuning};
use serde_yaml::{Mapping, Value as Yaml};

pub fn text(tuning: &Tuning) -> Result<String> {
    let mut file = Mapping::from_iter([("version".into(), Tuning::VERSION.into())]);
    for (sm, requests) in tuning.0.iter().filter(|(_, requests)| !requests.is_empty()) {
        let requests = requests.iter().map(|(name, tuned)| (name.as_str(), request(tuned)));
        file.insert(format!("sm_{sm}").into(), map(requests));
    }
    let body = serde_yaml::to_string(&file)?;
    Ok(format!("{} Builds of the spec beside it follow it.\n{body}", Tuning::HEADING))
}

fn request(Tuned { device, tried, chosen, .. }: &Tuned) -> Yaml {
    let chosen =
        chosen.iter().map(|(choice, all)| (choice.as_str(), all.iter().map(problem).collect()));
    map([
        ("device", device.as_str().into()),
        ("tried", tried.clone().into()),
        ("chosen", map(chosen)),
    ])
}

fn problem(problem: &Problem) -> Yaml {
    map(problem.sizes.iter().map(|(name, written)| (name.value.as_str(), size(&written.value))))
}

fn size(value: &Value) -> Yaml {
    match value {
        Value::Int(number) => (*number).into(),
        Value::Float(number) => (*number).into(),
        Value::Bool(truth) => (*truth).into(),
        Value::List(items) => items.iter().map(size).collect(),
        other => other.to_string().into(),
    }
}

fn map<'a>(entries: impl IntoIterator<Item = (&'a str, Yaml)>) -> Yaml {
    Yaml::Mapping(entries.into_iter().map(|(key, value)| (key.into(), value)).collect())
}

#[cfg(test)]
mod tests {
    use std::fs;

    use kernsmith::pipeline::SpecFile;

    use super::*;

    #[test]
    fn awkward_names_and_sizes_are_read_back_as_they_were() {
        let long = "k/".to_owned() + &"axis=value/".repeat(30) + "a=1";
        let written = format!(
            "version: 1\nsm_80: {{\"null\": {{device: 'a: #b', tried: [b=1], chosen: {{}}}}}}\n\
             sm_90:\n  {long}:
    device: \"true\"
    tried: [b=1, b=-2]
    chosen: {{b=-2: [{{n: 8, y: true, eps: 1e-30, big: 1e20, one: 1.0, x: [-4, 4.5]}}, {{}}]}}"
        );
        let folder = tempfile::tempdir().unwrap();
        let reread = |text: &str| {
            fs::write(folder.path().join("a.tuning.yaml"), text).unwrap();
            SpecFile::Yaml(folder.path().join("a.yaml")).tuning(false).unwrap()
        };
        let tuning = reread(&text(&reread(&written)).unwrap());
        assert_eq!(tuning.0[&80]["null"].device, "a: #b");
        let tuned = &tuning.0[&90][&long];
        assert_eq!((&*tuned.device, &tuned.tried), ("true", &vec!["b=1".into(), "b=-2".into()]));
        let problems: Vec<String> = tuned.chosen["b=-2"].iter().map(Problem::to_string).collect();
        assert_eq!(
            problems,
            ["{n: 8, y: true, eps: 1e-30, big: 1e20, one: 1.0, x: [-4, 4.5]}", "{}"]
        );
    }
}
