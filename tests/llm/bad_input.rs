//! What the program refuses before it needs a GPU.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::Path;
use std::process::Command;

use serde_json::json;
use test_support::{expect_exit, snapshot};

use crate::{llm, tiny_model};

fn generate(model: impl AsRef<Path>, prompt: &str) -> Command {
    let mut command = llm(model);
    command.args(["generate", prompt]).env("CUDA_VISIBLE_DEVICES", "");
    command
}

/// Good files get as far as the GPU, which these tests hide.
fn expect_loaded(command: &mut Command) {
    let said = expect_exit(1, command).stderr;
    assert!(said.contains("no NVIDIA driver") || said.contains("cannot use a GPU"), "{said}");
}

#[test]
#[ignore = "builds the example"]
fn peers_a_model_that_would_run_wrongly_is_refused() {
    let model = tiny_model::write();
    let path = model.path().join("config.json");
    for (key, value, cause) in [
        ("model_type", json!("qwen2"), "`model_type` is \"qwen2\""),
        ("head_dim", json!(96), "a head has 96 elements"),
        ("hidden_act", json!("gelu"), "`hidden_act` is \"gelu\""),
        ("intermediate_size", json!(100), "`intermediate_size` is 100"),
        ("num_attention_heads", json!(0), "`num_attention_heads` is 0"),
        ("hidden_size", json!("64"), "hidden_size: invalid type"),
        ("num_key_value_heads", json!(2), "2 heads of keys do not divide 1"),
        ("quantization_config", json!({}), "quantised"),
        ("rope_scaling", json!({"type": "yarn"}), "\"yarn\""),
        ("rope_scaling", json!({"rope_type": "linear"}), "lacks `factor`"),
        ("rope_scaling", json!({"rope_type": "llama3", "factor": 8}), "lacks `low_freq_factor`"),
        ("vocab_size", json!(2), "the prompt has token 2"),
        ("max_position_embeddings", json!(3), "the model takes 3"),
    ] {
        let mut config = tiny_model::config();
        config[key] = value;
        fs::write(&path, config.to_string()).unwrap();
        expect_exit(1, &mut generate(&model, "abc")).assert_stderr_has(&[cause]);
    }
    let from_notepad = format!("\u{feff}{:#}", tiny_model::config()).replace('\n', "\r\n");
    fs::write(&path, from_notepad).unwrap();
    expect_loaded(&mut generate(&model, "abc"));
    expect_exit(1, &mut generate(&model, "")).assert_stderr_has(&["the prompt is empty"]);
}

#[test]
#[ignore = "builds the example"]
fn peers_missing_or_damaged_weights_are_named() {
    let model = tiny_model::write();
    let expect = |cause| expect_exit(1, &mut generate(&model, "a")).assert_stderr_has(&[cause]);
    let weights = model.path().join("model.safetensors");
    fs::write(&weights, &fs::read(&weights).unwrap()[..1000]).unwrap();
    expect("model.safetensors is damaged or incomplete");
    fs::write(&weights, "version https://git-lfs.github.com/spec/v1\n").unwrap();
    expect("git lfs pull");
    fs::remove_file(weights).unwrap();
    expect("neither model.safetensors nor an index");
    let index = json!({"weight_map": {"lm_head.weight": "../elsewhere"}});
    fs::write(model.path().join("model.safetensors.index.json"), index.to_string()).unwrap();
    expect("\"../elsewhere\" is not the plain name of a file");
    expect_exit(1, &mut generate("../no/folder", "a")).assert_stderr_has(&["neither a folder"]);
}

#[test]
#[ignore = "builds the example"]
fn peers_a_chat_template_sees_what_transformers_gives_it() {
    let model = tiny_model::write();
    let config =
        json!({"bos_token": "<", "unk_token": {"content": "?"}, "chat_template": "unused"});
    fs::write(model.path().join("tokenizer_config.json"), config.to_string()).unwrap();
    // Only an error shows the text before the GPU is needed.
    let template = "{% set text %}\n{% generation %}{{ bos_token + unk_token }}{%- endgeneration %}\
        {% if tools is none and documents is none %}{{ messages[0].content.strip() }}{% endif %}\
        {{ strftime_now('%Y') | length }}{% endset %}{{ raise_exception('[' + text + ']') }}";
    fs::write(model.path().join("chat_template.jinja"), template).unwrap();
    expect_exit(1, &mut generate(&model, " {{ a }} ")).assert_stderr_has(&["[<?{{ a }}4]"]);
}

/// Serves the folder as `tests/tiny`, and breaks off the first download of its weights.
fn serve(folder: &Path) -> String {
    let (listener, files) = (TcpListener::bind("127.0.0.1:0").unwrap(), snapshot(folder));
    let endpoint = format!("http://{}", listener.local_addr().unwrap());
    let mut has_broken = false;
    std::thread::spawn(move || {
        for mut client in listener.incoming().map(Result::unwrap) {
            let lines = BufReader::new(&client).lines().map(Result::unwrap);
            let request: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            let name = request[0].split(' ').nth(1).unwrap();
            let name = name.strip_prefix("/tests/tiny/resolve/main/").unwrap_or_default();
            let file = files.get(Path::new(name));
            let (status, body) = file.map_or((404, &[][..]), |(bytes, _)| (200, bytes));
            let head = format!("Content-Length: {}\r\nConnection: close", body.len());
            write!(client, "HTTP/1.1 {status} -\r\n{head}\r\n\r\n").unwrap();
            let breaks = name == "model.safetensors" && !std::mem::replace(&mut has_broken, true);
            client.write_all(if breaks { &body[..100] } else { body }).unwrap();
        }
    });
    endpoint
}

#[test]
#[ignore = "builds the example"]
fn peers_a_broken_download_is_repeated_and_a_whole_one_is_not() {
    let (model, cache) = (tiny_model::write(), tempfile::tempdir().unwrap());
    let endpoint = serve(model.path());
    let from = |name: &str, endpoint: &str| {
        let mut command = generate(name, "a");
        command.env("HF_ENDPOINT", endpoint).env("XDG_CACHE_HOME", cache.path());
        command.env_remove("HF_TOKEN");
        command
    };
    expect_exit(1, &mut from("tests/other", &endpoint)).assert_stderr_has(&["no config.json"]);
    expect_exit(1, &mut from("tests/tiny", &endpoint))
        .assert_stderr_has(&["cannot download", "model.safetensors"]);
    expect_loaded(&mut from("tests/tiny", &endpoint));
    expect_loaded(&mut from("tests/tiny", "no address"));
}
