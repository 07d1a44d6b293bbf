//! A client of rust-analyzer that has one file open, and waits for each answer.

use std::io::{BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};

/// The server gives these codes to a request that an edit or a reload has overtaken.
const OVERTAKEN: [i64; 2] = [-32801, -32802];

pub struct LanguageServer {
    process: Child,
    answers: BufReader<ChildStdout>,
    uri: String,
    text: String,
    /// This numbers both the requests and the file's versions.
    counter: i64,
}

impl LanguageServer {
    /// Starts the server with the environment and the folder of `cargo`, and waits until it has
    /// run the build scripts.
    pub fn start(cargo: &Command, file: &Path) -> LanguageServer {
        let folder = cargo.get_current_dir().unwrap();
        let mut command = Command::new("rust-analyzer");
        command.envs(cargo.get_envs().filter_map(|(name, value)| Some((name, value?))));
        command.env("CARGO_BUILD_TARGET", crate::host()).env("CARGO_NET_OFFLINE", "true");
        command.current_dir(folder).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut process = command.spawn().expect("rust-analyzer is installed");
        let answers = BufReader::new(process.stdout.take().unwrap());
        let uri = format!("file://{}", file.display());
        let mut server = LanguageServer { process, answers, uri, text: String::new(), counter: 0 };
        let settings = json!({
            "rootUri": format!("file://{}", folder.display()),
            "capabilities": {"experimental": {"serverStatusNotification": true}},
            "initializationOptions": {"checkOnSave": false, "cachePriming": {"enable": false}},
        });
        server.request("initialize", settings);
        server.send(json!({"method": "initialized", "params": {}}));
        while server.receive()["params"]["quiescent"] != true {}
        let file = json!({"uri": server.uri, "languageId": "rust", "version": 0, "text": ""});
        server.send(json!({"method": "textDocument/didOpen", "params": {"textDocument": file}}));
        server
    }

    /// Replaces the file's text, without saving it.
    pub fn edit(&mut self, text: &str) {
        (self.text, self.counter) = (text.into(), self.counter + 1);
        let file = json!({"uri": self.uri, "version": self.counter});
        let params = json!({"textDocument": file, "contentChanges": [{"text": text}]});
        self.send(json!({"method": "textDocument/didChange", "params": params}));
    }

    /// Asks about the place of the `|` in `marked`, which is otherwise a part of the text.
    pub fn ask(&mut self, what: &str, marked: &str) -> Value {
        let offset = self.text.find(&marked.replace('|', "")).unwrap() + marked.find('|').unwrap();
        let lines: Vec<&str> = self.text[..offset].split('\n').collect();
        let position = json!({"line": lines.len() - 1, "character": lines[lines.len() - 1].len()});
        let params = json!({"textDocument": {"uri": self.uri}, "position": position});
        self.request(&format!("textDocument/{what}"), params)
    }

    pub fn errors(&mut self) -> Vec<String> {
        let all =
            self.request("textDocument/diagnostic", json!({"textDocument": {"uri": self.uri}}));
        let errors = all["items"].as_array().unwrap().iter().filter(|it| it["severity"] == 1);
        errors.map(|it| it["message"].as_str().unwrap().to_owned()).collect()
    }

    fn request(&mut self, method: &str, params: Value) -> Value {
        self.counter += 1;
        self.send(json!({"id": self.counter, "method": method, "params": params}));
        loop {
            let mut answer = self.receive();
            if answer["id"] != self.counter || answer.get("method").is_some() {
                continue;
            }
            match answer["error"]["code"].as_i64() {
                None => return answer["result"].take(),
                Some(code) if OVERTAKEN.contains(&code) => return self.request(method, params),
                Some(_) => panic!("{method}: {answer}"),
            }
        }
    }

    fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        let (text, input) = (message.to_string(), self.process.stdin.as_mut().unwrap());
        write!(input, "Content-Length: {}\r\n\r\n{text}", text.len()).unwrap();
    }

    fn receive(&mut self) -> Value {
        let mut header = String::new();
        while !header.ends_with("\r\n\r\n") {
            assert!(self.answers.read_line(&mut header).unwrap() > 0, "rust-analyzer has ended");
        }
        let mut body = vec![0; header.split_whitespace().nth(1).unwrap().parse().unwrap()];
        self.answers.read_exact(&mut body).unwrap();
        serde_json::from_slice(&body).unwrap()
    }
}

impl Drop for LanguageServer {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}
