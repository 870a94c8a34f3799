//! An OpenAI-compatible server that gives its responses in order and keeps the requests.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::mpsc::{Sender, channel};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use serde_json::{Value, json};

/// What each whole response is charged: 1,000 in, of which 200 are cached, and 50 out.
pub const CHARGE: u64 = 850;
const HEAD: &str = "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nConnection: close\r\n\r\n";

/// The bytes of a response. Each part after the first waits for `Mock::release`.
#[derive(Clone)]
pub struct Response(pub Vec<String>);

#[derive(Clone)]
pub struct Received {
    pub head: String,
    pub body: Value,
    pub at: Instant,
}

pub struct Mock {
    pub url: String,
    received: Arc<Mutex<Vec<Received>>>,
    release: Sender<()>,
}

fn delta(delta: Value) -> String {
    format!("data: {}\n\n", json!({"id": "same", "choices": [{"index": 0, "delta": delta}], "usage": null}))
}

fn ending() -> String {
    let usage = json!({"prompt_tokens": 1000, "completion_tokens": 50, "prompt_tokens_details": {"cached_tokens": 200}});
    let finish = json!({"choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}]});
    format!("data: {finish}\n\ndata: {}\n\ndata: [DONE]\n\n", json!({"choices": [], "usage": usage}))
}

pub fn say(text: &str) -> Response {
    let words: String = text.split_inclusive(' ').map(|word| delta(json!({"content": word}))).collect();
    Response(vec![format!("{HEAD}{words}{}", ending())])
}

pub fn say_slowly(start: &str, rest: &str) -> Response {
    Response(vec![cut(start).0.remove(0), delta(json!({"content": rest})) + &ending()])
}

pub fn cut(text: &str) -> Response {
    Response(vec![format!("{HEAD}{}", delta(json!({"content": text})))])
}

pub fn say_without_usage(text: &str) -> Response {
    Response(vec![cut(text).0.remove(0) + "data: [DONE]\n\n"])
}

/// The arguments arrive in two pieces, and ids repeat from one response to the next.
pub fn calls(calls: &[(&str, &str)]) -> Response {
    let pieces = calls.iter().enumerate().map(|(index, (name, args))| {
        let (first, second) = args.split_at(args.floor_char_boundary(args.len() / 2));
        let start = json!({"index": index, "id": format!("c{index}"), "function": {"name": name, "arguments": first}});
        delta(json!({"tool_calls": [start]})) + &delta(json!({"tool_calls": [{"index": index, "function": {"arguments": second}}]}))
    });
    Response(vec![format!("{HEAD}{}{}", pieces.collect::<String>(), ending())])
}

pub fn call(name: &str, args: Value) -> Response {
    calls(&[(name, &args.to_string())])
}

pub fn bash(command: &str) -> Response {
    call("bash", json!({"command": command}))
}

pub fn complete() -> Response {
    call("goal", json!({"op": "complete"}))
}

pub fn refuse(status: u16, header: &str, message: &str) -> Response {
    let body = json!({"error": {"message": message}});
    Response(vec![format!("HTTP/1.1 {status} No\r\n{header}\r\nConnection: close\r\n\r\n{body}")])
}

impl Mock {
    pub fn start(responses: Vec<Response>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}/v1", listener.local_addr().unwrap());
        let (received, (release, released)) = (Arc::new(Mutex::new(Vec::new())), channel());
        let (log, released) = (received.clone(), Arc::new(Mutex::new(released)));
        let responses =
            responses.into_iter().chain(std::iter::repeat(refuse(400, "X: y", "the mock has no more")));
        std::thread::spawn(move || {
            for (mut stream, Response(parts)) in listener.incoming().flatten().zip(responses) {
                let request = receive(&stream);
                log.lock().unwrap().push(request);
                let released = released.clone();
                std::thread::spawn(move || {
                    for (at, part) in parts.iter().enumerate() {
                        if at == 0 || released.lock().unwrap().recv().is_ok() {
                            stream.write_all(part.as_bytes()).ok();
                        }
                    }
                });
            }
        });
        Self { url, received, release }
    }

    pub fn release(&self) {
        self.release.send(()).unwrap();
    }

    /// Also checks, as providers do, that every call is followed at once by its result.
    pub fn received(&self) -> Vec<Received> {
        let received = self.received.lock().unwrap().clone();
        for request in &received {
            let mut open = Vec::new();
            for message in request.body["messages"].as_array().unwrap() {
                if message["role"] == "tool" {
                    assert_eq!(Some(&message["tool_call_id"]), open.pop(), "{}", request.body["messages"]);
                } else {
                    assert!(open.is_empty(), "an unanswered call in {}", request.body["messages"]);
                    open.extend(
                        message["tool_calls"].as_array().into_iter().flatten().rev().map(|call| &call["id"]),
                    );
                }
            }
            assert!(open.is_empty(), "an unanswered call in {}", request.body["messages"]);
        }
        received
    }

    /// The last message of that request.
    pub fn heard(&self, request: usize) -> String {
        let messages = self.received()[request].body["messages"].take();
        messages.as_array().unwrap().last().unwrap()["content"].as_str().unwrap().into()
    }
}

fn receive(stream: &TcpStream) -> Received {
    let (mut reader, mut head) = (BufReader::new(stream), String::new());
    while !head.ends_with("\r\n\r\n") && reader.read_line(&mut head).unwrap() > 0 {}
    let length =
        head.lines().find_map(|line| line.strip_prefix("content-length: ")).unwrap().parse().unwrap();
    Received { body: serde_json::from_reader(reader.take(length)).unwrap(), head, at: Instant::now() }
}
