//! A model with no layers, whose logits are the same after every token.

use std::fs;

use serde_json::{Value, json};
use tempfile::TempDir;

pub const WORDS: [char; 4] = ['a', 'b', 'c', 'd'];
pub const LOGITS: [f32; 4] = [1.0, 2.0, -1.0, 0.0];
const WIDTH: usize = 64;

pub fn config() -> Value {
    json!({
        "model_type": "llama", "hidden_size": WIDTH, "intermediate_size": WIDTH,
        "num_hidden_layers": 0, "num_attention_heads": 1, "vocab_size": WORDS.len(),
        "max_position_embeddings": 8192,
    })
}

fn safetensors() -> Vec<u8> {
    let last = LOGITS.iter().flat_map(|logit| [logit / WIDTH as f32; WIDTH]).collect();
    let tensors: [(&str, &[usize], Vec<f32>); 3] = [
        ("model.embed_tokens.weight", &[WORDS.len(), WIDTH], vec![1.0; WORDS.len() * WIDTH]),
        ("model.norm.weight", &[WIDTH], vec![1.0; WIDTH]),
        ("lm_head.weight", &[WORDS.len(), WIDTH], last),
    ];
    let (mut header, mut data) = (json!({}), Vec::new());
    for (name, shape, values) in tensors {
        let start = data.len();
        data.extend(values.into_iter().flat_map(f32::to_le_bytes));
        header[name] = json!({"dtype": "F32", "shape": shape, "data_offsets": [start, data.len()]});
    }
    let header = header.to_string().into_bytes();
    [(header.len() as u64).to_le_bytes().to_vec(), header, data].concat()
}

pub fn write() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    let tokenizer = json!({
        "version": "1.0", "added_tokens": [], "decoder": {"type": "Fuse"},
        "model": {"type": "BPE", "vocab": {"a": 0, "b": 1, "c": 2, "d": 3}, "merges": []},
    });
    fs::write(folder.path().join("config.json"), config().to_string()).unwrap();
    fs::write(folder.path().join("tokenizer.json"), tokenizer.to_string()).unwrap();
    fs::write(folder.path().join("model.safetensors"), safetensors()).unwrap();
    folder
}
