//! Prints the JSON Schema with which editors check a spec. The spec crate's tests check that the
//! schema and the reader accept the same specs.
//!
//!     cargo run -p kernsmith-families --example schema > schema/kernsmith.schema.json

use serde_json::{Value, json};

const IDENTIFIER: &str = "[A-Za-z_][A-Za-z0-9_]*";

fn main() {
    println!("{:#}", schema());
}

fn schema() -> Value {
    let arch = json!({
        "type": ["string", "number"],
        "examples": ["sm_80", "sm_90", "sm_90a", "9.0+PTX", "native"],
    });
    let size = "^[0-9][0-9_]*( *[bB]?|(\\.[0-9][0-9_]*)? *[kKmMgG]([iI]?[bB])?)$";
    let axis = json!({
        "description": "An axis: a list of values, `{names: [...]}`, or an expression over \
                        earlier axes, `let` and `arch`.",
        "anyOf": [
            reference("expression"),
            reference("record"),
            with(list(any_of(&["scalar", "record"])), json!({"minItems": 1})),
        ],
    });
    let definitions = json!({
        "kernel": kernel(),
        "size": {
            "examples": ["2MB", "200KiB"],
            "anyOf": [{"type": "integer", "minimum": 0}, {"type": "string", "pattern": size}],
        },
        "product": named(axis),
        "argument": {
            "description": "`T`, `T[length]`, `mut T[length]`, `T[rows, cols]`, `out T[rows, cols]`, `cpp(\"Type\")`, `mut cpp(\"Type\")`, \
                            `stream`, `workspace[bytes]` or `workspace`, where T is a dtype or an axis.",
            "type": "string",
            "minLength": 1,
            // The pattern matches pointers, references and slices as C++ or Rust spells them.
            "not": {"pattern": r"^\s*(const |&|\*|\[)|(\*|&|\[\s*\])\s*$|^\s*mut [^\[(]*$"},
        },
        "dimensions": one_or_limited_list(
            reference("expression"),
            json!({"minItems": 1, "maxItems": 3}),
        ),
        "rule": with(named(reference("setting")), json!({
            "properties": properties([
                ("when", reference("expression"),
                    "The rule's condition. Without one, it always holds."),
            ]),
            "minProperties": 1,
            "dependencies": {"when": {"minProperties": 2}},
        })),
        "setting": any_of(&["expression", "record"]),
        "archs": one_or_limited_list(arch, json!({"minItems": 1})),
        "names": one_or_list(json!({"type": "string"})),
        "operands": {"anyOf": [reference("names"), named(reference("expression"))]},
        "value": {"anyOf": [reference("scalar"), reference("record"), list(reference("value"))]},
        "group": group(),
        "record": named(reference("value")),
        "expression": {"type": ["string", "number", "boolean"], "minLength": 1},
        "scalar": {"type": ["string", "number", "boolean"]},
        "text": {"type": "string", "pattern": "\\S"},
        "path": {"type": ["string", "number"], "minLength": 1},
        "identifier": {"type": "string", "pattern": format!("^{IDENTIFIER}$")},
        "symbol": {"type": "string", "pattern": "^[A-Za-z][A-Za-z0-9_]*$", "maxLength": 64},
    });
    let heading = json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "Kernsmith spec",
        "description": "A library of CUDA kernels, in format 1. `kernsmith plan` checks what a \
                        schema cannot, such as expressions.",
        "definitions": definitions,
    });
    with(library(), heading)
}

#[rustfmt::skip]
fn group() -> Value {
    object(json!({"required": ["each"]}), [
        ("before", reference("scalar"), "Text before a group. Rows that print the same share one."),
        ("each", any_of(&["scalar", "group"]), "Text for each row, or the layout of inner groups."),
        ("between", reference("scalar"), "Text between two of the group's items."),
        ("after", reference("scalar"), "Text after the group."),
    ])
}

#[rustfmt::skip]
fn library() -> Value {
    let limits = object(json!({"minProperties": 1}), [
        ("file", reference("size"), "The shared library, or in a build script the static one."),
        ("device", reference("size"), "Stored device code."),
    ]);
    let kernels = json!({"minProperties": 1, "propertyNames": reference("symbol")});
    object(json!({"required": ["name", "kernels"]}), [
        ("version", json!({"enum": [1, "1"]}), "The spec's format. Absent means 1."),
        ("name", reference("symbol"), "The prefix of every symbol and output file."),
        ("archs", reference("archs"), "The architectures to build for."),
        ("include_dirs", one_or_list(reference("path")),
            "Folders of headers, relative to the spec."),
        ("let", named(reference("value")),
            "Named values for expressions. `--set NAME=VALUE` replaces one."),
        ("cudart", with(word(&["static", "shared"]), json!({"default": "static"})),
            "How the CUDA runtime is linked."),
        ("export", with(word(&["c", "cxx"]), json!({"default": "c"})),
            "`c` exports only the entry points; `cxx` exports the instantiations too."),
        ("budget", json!({"anyOf": [reference("size"), limits]}),
            "A build fails if the library is larger. A lone size limits `file`."),
        ("kernels", with(map(reference("kernel")), kernels), "Each kernel by its name."),
    ])
}

#[rustfmt::skip]
fn kernel() -> Value {
    let families: Vec<&str> = kernsmith_families::names().collect();
    let namespace = format!("^(::)?{IDENTIFIER}(::{IDENTIFIER})*$");
    let define = json!({"anyOf": [{"type": "string"}, named(reference("scalar"))]});
    let launch = object(json!({"required": ["grid", "block"]}), [
        ("grid", reference("dimensions"), "Blocks in x, y and z."),
        ("block", reference("dimensions"), "Threads of a block in x, y and z."),
        ("shared", reference("expression"), "Bytes of dynamic shared memory."),
        ("cluster", reference("dimensions"), "Blocks of a cluster in x, y and z. Needs sm_90."),
        ("cooperative", reference("expression"), "Whether the grid's blocks may wait for each other."),
        ("early_start", reference("expression"), "Whether the kernel may start before the stream's previous one ends. It must then call cudaGridDependencySynchronize()."),
    ]);
    let compared_with = with(named(reference("setting")), json!({
        "properties": properties([
            ("global", reference("text"), "A `__global__` function with the kernel's arguments."),
            ("host", reference("text"), "A host function with the kernel's arguments."),
            ("include", one_or_list(reference("text")), "Headers beside the kernel's own."),
            ("launch", launch.clone(), "How `global` is launched. The default is the kernel's."),
            ("tolerance_factor", json!({"type": "number", "minimum": 0}),
                "Multiplies the error that a float result may have. The default is 1."),
        ]),
        "minProperties": 1,
        "not": {"required": ["global", "host"]},
        "dependencies": {"launch": ["global"]},
    }));
    let file = object(json!({"required": ["each"]}), [
        ("before", reference("scalar"), "Text before the rows."),
        ("each", any_of(&["scalar", "group"]),
            "Text for each row, in which `{expr}` prints a value, or the layout of each group."),
        ("between", reference("scalar"), "Text between two rows. Absent means a line break."),
        ("after", reference("scalar"), "Text after the rows."),
        ("where", one_or_list(reference("expression")), "Conditions that a listed row must meet."),
        ("sort", one_or_list(reference("expression")), "The values by which the rows are sorted."),
    ]);
    let bodies = required(&["family", "global", "host", "text"]);
    object(json!({"oneOf": bodies, "dependencies": kernel_dependencies()}), [
        ("family", json!({"type": "string", "examples": families}),
            "A built-in family of kernels."),
        ("global", reference("text"),
            "A __global__ function or template, such as `scale<{dtype}>`. Without `launch`, the \
             entry point gives its address."),
        ("host", reference("text"), "A host launcher, called with `args` and the stream."),
        ("text", reference("text"),
            "C++ that is written once for each instance. It has no entry point, and implies \
             `export: cxx`."),
        ("doc", one_or_list(reference("scalar")), "Text for the bindings' documentation."),
        ("matrix", one_or_limited_list(reference("product"), json!({"minItems": 1})),
            "What to build: the product of a map's axes, or the union of a list of such maps."),
        ("rows", reference("path"),
            "A JSON or CSV file of rows, relative to the spec, in place of `matrix`."),
        ("let", named(reference("expression")),
            "Names for expressions that the kernel's other keys use. They are not axes."),
        ("where", one_or_list(reference("expression")),
            "A condition, or a list that must all hold. One that uses `arch` decides per \
             architecture."),
        ("archs", reference("archs"), "The kernel's own architectures."),
        ("flags", one_or_list(reference("scalar")), "Options for nvcc."),
        ("defines", one_or_list(define),
            "Macros: a map, or a list of NAME=VALUE. `{expr}` prints in a value."),
        ("unit", reference("scalar"), "The source file's name, in which `{expr}` prints a value."),
        ("files", map(one_or_list(file)), "Files of your own shape that list the rows, each by its name."),
        ("problems", one_or_list(map(reference("value"))),
            "Sizes for `verify`, `bench` and `tune`. A template's give its arguments."),
        ("inputs", reference("operands"),
            "The names of a fused expression's inputs. An elementwise kernel may map each name to \
             its dtype, or to an axis of dtypes."),
        ("outputs", reference("operands"),
            "The names of an elementwise expression's outputs, or a map from each to its dtype."),
        ("expr", reference("expression"), "A fused expression over `inputs`."),
        ("identity", reference("expression"),
            "The value that leaves the other operand of a scan's or a reduction's `expr` as it \
             is."),
        ("include", one_or_list(reference("text")), "Headers: `mine.cuh` or `<cub/cub.cuh>`."),
        ("namespace", json!({"type": "string", "pattern": namespace}),
            "The C++ namespace around the instances."),
        ("requires", one_or_list(word(&["cutlass"])),
            "Libraries of headers that the toolchain supplies."),
        ("declare", reference("text"), "The declaration of `text` in the exported C++ header."),
        ("args", one_or_list(named(reference("argument"))),
            "The arguments in order, each a name and its type."),
        ("launch_args", one_or_list(named(reference("argument"))),
            "Scalars that the caller passes after `args`, and that only expressions read."),
        ("symbol", reference("text"), "The kernel's name in a cubin, in PTX or in a fat binary."),
        ("launch", launch,
            "How a `global` kernel is launched. Each value is an expression over axes and `args`."),
        ("select", named(reference("setting")),
            "Axes that change the result, each set at run time by an expression."),
        ("prefer", one_or_list(reference("rule")),
            "Ordered rules for axes that change only speed. The first that holds and was built \
             runs."),
        ("params", reference("names"), "The axes that the caller passes, in order."),
        ("safe", json!({"type": "boolean"}),
            "Vouches that the kernel stays within the lengths in `args`, which makes its Rust \
             wrapper safe."),
        ("in_place", map(reference("names")),
            "For each `mut` buffer, the buffers that may start at the same address as it does."),
        ("may_overlap", map(reference("names")),
            "For each `mut` buffer, the buffers that may share memory with it in any way."),
        ("interchangeable", json!({"type": "boolean"}),
            "Vouches that every instance among which `prefer` chooses is right at every size, so \
             that a `when` is only about speed."),
        ("reference", compared_with,
            "What `verify` and `tune` compare results with: values for the axes that `prefer` \
             sets, or another function with the same arguments. It is not shipped."),
    ])
}

/// Says which other keys each of a kernel's keys needs or excludes.
fn kernel_dependencies() -> Value {
    let own_cpp = json!({"anyOf": required(&["global", "host", "text"])});
    let callable = json!({"anyOf": required(&["global", "host"])});
    json!({
        "rows": {"not": {"required": ["matrix"]}},
        "problems": {"anyOf": required(&["family", "global", "host"])},
        "inputs": ["family"], "outputs": ["family"], "expr": ["family"], "identity": ["family"],
        "include": own_cpp, "namespace": own_cpp, "requires": own_cpp,
        "declare": ["text"],
        "args": {"anyOf": [{"required": ["global", "launch"]}, {"required": ["host"]}]},
        "launch_args": {"anyOf": [{"required": ["global", "launch"]}, {"required": ["host"]}]},
        "launch": ["global"], "symbol": ["global"],
        "select": callable, "prefer": callable, "params": callable,
        "in_place": callable, "may_overlap": callable, "interchangeable": callable,
        "reference": {"anyOf": [{"required": ["global", "launch"]}, {"required": ["host"]}]},
        "safe": with(callable.clone(), json!({
            "if": {"properties": {"safe": {"const": true}}},
            "then": {"required": ["args"]},
        })),
    })
}

/// Adds the keywords of `more` to `schema`.
fn with(mut schema: Value, more: Value) -> Value {
    for (keyword, value) in more.as_object().expect("a schema is an object") {
        schema[keyword] = value.clone();
    }
    schema
}

fn reference(definition: &str) -> Value {
    json!({"$ref": format!("#/definitions/{definition}")})
}

fn any_of(definitions: &[&str]) -> Value {
    json!({"anyOf": definitions.iter().copied().map(reference).collect::<Value>()})
}

fn required(keys: &[&str]) -> Value {
    keys.iter().map(|key| json!({"required": [key]})).collect()
}

fn list(item: Value) -> Value {
    json!({"type": "array", "items": item})
}

fn one_or_list(item: Value) -> Value {
    one_or_limited_list(item, json!({}))
}

fn one_or_limited_list(item: Value, limits: Value) -> Value {
    json!({"anyOf": [item, with(list(item.clone()), limits)]})
}

fn map(value: Value) -> Value {
    json!({"type": "object", "additionalProperties": value})
}

/// Accepts a map whose keys are identifiers.
fn named(value: Value) -> Value {
    with(map(value), json!({"propertyNames": reference("identifier")}))
}

/// Accepts one of `words` in any letter case. The `enum` is there for editors to complete.
fn word(words: &[&str]) -> Value {
    let either_case = |letter: char| format!("[{letter}{}]", letter.to_ascii_uppercase());
    let patterns: Vec<String> =
        words.iter().map(|word| word.chars().map(either_case).collect()).collect();
    let pattern = format!("^({})$", patterns.join("|"));
    json!({"anyOf": [{"enum": words}, {"type": "string", "pattern": pattern}]})
}

/// Accepts a map that has no keys but `keys`, and that meets the `constraints`.
fn object<const N: usize>(constraints: Value, keys: [(&str, Value, &str); N]) -> Value {
    with(with(map(false.into()), constraints), json!({"properties": properties(keys)}))
}

/// Takes each key's name, schema and description.
fn properties<const N: usize>(keys: [(&str, Value, &str); N]) -> Value {
    let described = keys.map(|(name, schema, description)| {
        // Draft 7 ignores every keyword beside a `$ref`, and so would lose the description.
        let schema = if schema.get("$ref").is_some() { json!({"allOf": [schema]}) } else { schema };
        (name, with(schema, json!({"description": description})))
    });
    Value::from_iter(described)
}

#[test]
fn the_checked_in_schema_is_current() {
    let checked_in = include_str!("../../../schema/kernsmith.schema.json");
    assert!(
        serde_json::from_str::<Value>(checked_in).is_ok_and(|it| it == schema()),
        "the schema is stale; run\n\
         cargo run -p kernsmith-families --example schema > schema/kernsmith.schema.json"
    );
}
