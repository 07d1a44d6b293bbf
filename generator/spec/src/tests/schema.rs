//! The JSON Schema for editors agrees with the reader.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use boon::{Compiler, SchemaIndex, Schemas};
use serde_json::Value as Json;

use super::templates::template_with;
use super::{kernel_and, load};
use crate::diagnostic::Diagnostics;
use crate::expr::Value;
use crate::keys;
use crate::values::literal;
use crate::yaml::{self, Kind, Node};

/// A valid value for each of a kernel's keys.
const SAMPLES: &str =
    "doc: A.\nmatrix: {a: [1]}\nrows: a.csv\nlet: {b: 1}\nwhere: a > 0\narchs: 80\nflags: -G
defines: A=1\nunit: a\nfiles: {a.h: [{each: {each: a}}]}
problems: {shape: 8}\ninputs: a\noutputs: {b: f32}\nexpr: a\nidentity: 0\ninclude: a.h\nnamespace: a::b
requires: cutlass\ndeclare: int a();\nargs: {n: i32}\nlaunch_args: {n: i32}
launch: {grid: 1, block: 1}\nsymbol: a\nselect: {a: 1}
prefer: {a: 1}\nparams: a\nsafe: false\nin_place: {}\nmay_overlap: {}\ninterchangeable: true
reference: {host: g}";

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

fn document() -> Json {
    serde_json::from_slice(&fs::read(root().join("schema/kernsmith.schema.json")).unwrap()).unwrap()
}

struct Schema(Schemas, SchemaIndex);

impl Schema {
    /// Compiling also checks the schema against draft-07's own.
    fn new() -> Self {
        let (mut compiler, mut schemas) = (Compiler::new(), Schemas::new());
        compiler.add_resource("urn:kernsmith", document()).unwrap();
        let index = compiler.compile("urn:kernsmith", &mut schemas).unwrap();
        Schema(schemas, index)
    }

    fn check(&self, text: &str) -> Result<(), String> {
        let spec = json(&yaml::parse(text, &mut Diagnostics::default()).unwrap());
        self.0.validate(&spec, self.1).map_err(|error| format!("{error:#}\n{text}"))
    }
}

fn json(node: &Node) -> Json {
    match &node.kind {
        Kind::Scalar(scalar) => match literal(scalar) {
            Ok(Value::Int(number)) => number.into(),
            Ok(Value::Float(number)) => number.into(),
            Ok(Value::Bool(truth)) => truth.into(),
            _ => (*scalar.text).into(),
        },
        Kind::List(items) => items.iter().map(json).collect(),
        Kind::Map(entries) => entries.iter().map(|it| (&*it.key, json(&it.value))).collect(),
        Kind::Invalid => Json::Null,
    }
}

/// A schema cannot see whether the files that a spec names exist.
fn is_read(text: &str) -> bool {
    let is_missing_file = |error: &String| error.contains("starts at the spec's folder");
    load(text).errors.iter().all(is_missing_file)
}

fn files(folder: &Path, extension: &str) -> Vec<PathBuf> {
    let mut found = Vec::new();
    for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
        let (path, name) = (entry.path(), entry.file_name());
        let is_ours = name != "target" && !name.to_string_lossy().starts_with('.');
        if is_ours && entry.file_type().unwrap().is_dir() {
            found.extend(files(&path, extension));
        } else if is_ours && path.extension().is_some_and(|it| it == extension) {
            found.push(path);
        }
    }
    found
}

#[test]
fn it_describes_exactly_the_readers_keys() {
    let document = document();
    for (pointer, expected) in [
        ("/properties", BTreeSet::from(keys::LIBRARY)),
        ("/definitions/kernel/properties", keys::of_kernels().collect()),
        ("/definitions/kernel/properties/launch/properties", keys::LAUNCH.into()),
    ] {
        let properties = document.pointer(pointer).unwrap().as_object().unwrap();
        assert_eq!(properties.keys().map(String::as_str).collect::<BTreeSet<_>>(), expected);
        assert!(properties.values().all(|property| property["description"].is_string()));
    }
}

#[test]
fn both_take_the_same_keys_with_each_body() {
    let schema = Schema::new();
    let sampled = SAMPLES.lines().map(|line| line.split(':').next().unwrap());
    assert!(sampled.eq(keys::KERNEL.map(|(key, _)| key)));
    for (body, _) in keys::BODIES {
        for line in SAMPLES.lines() {
            let text = template_with(&format!("{body}: f"), line);
            assert_eq!(schema.check(&text).is_ok(), is_read(&text), "{text}");
        }
    }
}

#[test]
fn every_spec_in_the_repository_is_valid() {
    let schema = Schema::new();
    let texts = files(&root(), "yaml").into_iter().map(|path| fs::read_to_string(path).unwrap());
    let specs: Vec<String> = texts.filter(|text| is_read(text)).collect();
    assert!(specs.len() >= 14, "only {} specs were found", specs.len());
    specs.iter().for_each(|text| schema.check(text).unwrap());
}

#[test]
fn every_spec_in_the_docs_is_valid() {
    let schema = Schema::new();
    let mut checked = 0;
    for page in files(&root(), "md") {
        let page = fs::read_to_string(page).unwrap();
        for block in page.split("```yaml\n").skip(1).map(|rest| rest.split("```").next().unwrap()) {
            // A block may be a spec, its kernels, or some keys of one kernel.
            let kernels = format!("name: a\nkernels:\n  {}", block.replace('\n', "\n  "));
            let bodies = ["doc: a", "family: elementwise", "global: f", "host: f", "text: f"];
            let wholes = [block.to_owned(), format!("name: a\n{block}"), kernels];
            let mut forms = wholes.into_iter().chain(bodies.map(|body| template_with(body, block)));
            if let Some(text) = forms.find(|text| is_read(text)) {
                schema.check(&text).unwrap();
                checked += 1;
            }
        }
    }
    assert!(checked >= 5, "only {checked} blocks were found");
}

#[test]
fn both_refuse_wrong_specs() {
    let top_level = [
        "version: 2",
        "nmae: a",
        "export: cpp",
        "cudart: none",
        "budget: big",
        "budget: 2TB",
        "budget: -1",
        "budget: 1.5",
        "budget: {}",
        "budget: {host: 1MB}",
        "archs: []",
        "include_dirs: {a: b}",
        "let: [a]",
        "let: {a-b: 1}",
    ];
    let of_a_global = [
        "host: g",
        "wehre: a",
        "where:",
        "matrix: []",
        "matrix: {a: []}",
        "matrix: {a: [[1]]}",
        "matrix: {2a: [1]}",
        "matrix: {a: 1}\nrows: a.csv",
        "rows: [{a: 1}]",
        "defines: {A: [1]}",
        "include: ''",
        "namespace: a.b",
        "requires: boost",
        "launch: {grid: 1}",
        "launch: {grid: [1, 1, 1, 1], block: 1}",
        "launch: {grid: 1, block: 1, stream: 0}",
        "select: {a: [1]}",
        "prefer: [{when: a}]",
        "prefer: [{}]",
        "safe: true",
        "safe: yes",
        "interchangeable: yes",
        "launch: {grid: 1, block: 1}\nreference: g",
        "launch: {grid: 1, block: 1}\nreference: {}",
        "launch: {grid: 1, block: 1}\nreference: {global: g, host: h}",
        "launch: {grid: 1, block: 1}\nreference: {global: g, tolerance_factor: -1}",
        "in_place: [out, x]",
    ];
    let types = ["float*", "const T[n]", "'&[T]'", "[T]", "T[]", "mut f32"];
    let mut wrong =
        ["name: a", "kernels: {k: {host: f}}", "name: a\nkernels: {}"].map(String::from).to_vec();
    wrong.extend(["a-b", "_a", &"n".repeat(65)].map(|name| kernel_and("").replace("demo", name)));
    wrong.push(template_with("doc: a", ""));
    wrong.extend(top_level.map(|line| format!("{line}\n{}", kernel_and(""))));
    wrong.extend(of_a_global.map(|lines| template_with("global: f", lines)));
    wrong.extend(types.map(|written| template_with("host: f", &format!("args:\n  x: {written}"))));
    let schema = Schema::new();
    for text in wrong {
        assert!(!is_read(&text) && schema.check(&text).is_err(), "{text}");
    }
}

#[test]
fn serde_yaml_reads_every_spec_as_the_reader_does() {
    let specs = files(&root(), "yaml");
    assert!(specs.len() > 50);
    for path in specs {
        let text = fs::read_to_string(&path).unwrap();
        let ours = json(&yaml::parse(&text, &mut Diagnostics::default()).unwrap());
        let mut theirs: serde_yaml::Value = serde_yaml::from_str(&text).unwrap();
        theirs.apply_merge().unwrap();
        assert_eq!(serde_json::to_value(theirs).unwrap(), ours, "{}", path.display());
    }
}
