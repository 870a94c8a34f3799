//! One streamed request to an OpenAI-compatible `/chat/completions`.

use std::collections::VecDeque;
use std::sync::Mutex;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
use eventsource_stream::Eventsource;
use futures_util::StreamExt;
use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderValue, RETRY_AFTER};
use reqwest::{Client, Response, Url};
use serde_json::{Value, json};
use veyyon_platform::{Usage, UsageFormat};

use crate::conversation::Call;
use crate::settings::Settings;

const MAX_REPLY_BYTES: usize = 4 << 20;

pub enum Model {
    Endpoint(Endpoint),
    /// The demo's replies, given in order whatever is asked.
    Scripted(Mutex<VecDeque<Reply>>),
}

pub struct Endpoint {
    client: Client,
    url: Url,
    key_hint: String,
}

/// What arrived. With a failure it is only a part.
#[derive(Default)]
pub struct Reply {
    pub text: String,
    pub calls: Vec<Call>,
    pub usage: Option<Usage>,
    pub finish_reason: Option<String>,
    pub failure: Option<Failure>,
}

pub struct Failure {
    pub message: String,
    pub retryable: bool,
    pub retry_after: Option<Duration>,
}

impl Failure {
    pub fn passing(message: String) -> Self {
        Self { message, retryable: true, retry_after: None }
    }

    pub fn lasting(message: String) -> Self {
        Self { message, retryable: false, retry_after: None }
    }
}

impl Model {
    pub fn connect(settings: &Settings) -> Result<Self> {
        let base = &settings.base_url;
        let url = Url::parse(base).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let mut url =
            url.with_context(|| format!("the base URL `{base}` must be an http:// or https:// address"))?;
        let folder = url.path().trim_end_matches('/').trim_end_matches("/chat/completions");
        url.set_path(&format!("{folder}/chat/completions"));

        let (variable, mut headers) = (&settings.key_variable, HeaderMap::new());
        if let Some(key) = &settings.api_key {
            let value = HeaderValue::from_str(&format!("Bearer {key}"));
            headers.insert(
                AUTHORIZATION,
                value.with_context(|| format!("{variable} holds a control character"))?,
            );
        }
        let key_hint = match settings.api_key {
            Some(_) => format!("Check the key in {variable}."),
            None => format!("No API key was sent: set {variable}."),
        };
        #[allow(deprecated, reason = "ring has no post-quantum key exchange, but keeps the build short")]
        rustls::crypto::ring::default_provider().install_default().ok();
        let mut client = Client::builder()
            .default_headers(headers)
            .user_agent(concat!("veyyon/", env!("CARGO_PKG_VERSION")))
            .redirect(reqwest::redirect::Policy::none())
            .connect_timeout(Duration::from_secs(15))
            .read_timeout(Duration::from_secs(settings.timeout_seconds));
        if url.scheme() == "http" {
            // A local server must work on a machine with no certificate store.
            client = client.tls_certs_only([]);
        }
        Ok(Self::Endpoint(Endpoint { client: client.build()?, url, key_hint }))
    }

    pub async fn ask(&self, request: Value, on_text: impl Fn(&str)) -> Reply {
        let mut reply = Reply::default();
        match self {
            Self::Endpoint(endpoint) => {
                reply.failure = endpoint.stream(request, &mut reply, on_text).await.err()
            }
            Self::Scripted(script) => match script.lock().expect("no panic holds the script").pop_front() {
                Some(next) => {
                    on_text(&next.text);
                    reply = next;
                }
                None => reply.failure = Some(Failure::lasting("The script has no more replies.".into())),
            },
        }
        reply
    }
}

impl Endpoint {
    async fn stream(
        &self,
        mut request: Value,
        reply: &mut Reply,
        on_text: impl Fn(&str),
    ) -> Result<(), Failure> {
        request["stream"] = true.into();
        request["stream_options"] = json!({"include_usage": true});
        let sent = self.client.post(self.url.clone()).json(&request).send().await;
        let response = sent.map_err(|error| self.unreachable(error))?;
        if !response.status().is_success() {
            return Err(self.refusal(response).await);
        }
        let kind = response.headers().get(CONTENT_TYPE).and_then(|it| it.to_str().ok()).unwrap_or("");
        if kind.contains("html") || kind.contains("/json") {
            let place = self.place();
            return Err(Failure::lasting(format!(
                "{place} sent {kind}, not an event stream. Check the base URL."
            )));
        }
        let mut events = response.bytes_stream().eventsource();
        let cause = loop {
            match events.next().await {
                Some(Ok(event)) if event.data.trim() == "[DONE]" => return Ok(()),
                Some(Ok(event)) if event.data.trim().is_empty() => {}
                Some(Ok(event)) => reply.add(&event.data, &on_text)?,
                _ if reply.finish_reason.is_some() => return Ok(()),
                Some(Err(eventsource_stream::EventStreamError::Transport(error))) => break root_cause(error),
                Some(Err(_)) => break "it is not an event stream".into(),
                None => break "the connection closed".into(),
            }
        };
        Err(Failure::passing(format!("The reply from {} was cut short: {cause}.", self.place())))
    }

    /// The address without what may hold a password.
    fn place(&self) -> String {
        format!("{}{}", self.url.origin().ascii_serialization(), self.url.path())
    }

    fn unreachable(&self, error: reqwest::Error) -> Failure {
        let (place, cause) = (self.place(), root_cause(error));
        Failure::passing(format!(
            "No answer from {place}: {cause}. Is the server up, and the base URL right?"
        ))
    }

    async fn refusal(&self, response: Response) -> Failure {
        let status = response.status();
        let retry_after = response.headers().get(RETRY_AFTER).and_then(|it| wait_for(it.to_str().ok()?));
        let body = response.text().await.unwrap_or_default();
        let parsed: Value = serde_json::from_str(&body).unwrap_or_default();
        let detail = crate::key::redact(parsed["error"]["message"].as_str().unwrap_or(&body).trim().into());
        let hint = match status.as_u16() {
            401 | 403 => &self.key_hint,
            300..400 | 404 => "Check the base URL and the model's name.",
            400 | 413 if detail.contains("context") => "Set --context-window to the model's own.",
            _ => "",
        };
        let passes = matches!(status.as_u16(), 408 | 429 | 500..);
        Failure {
            message: format!("{} answered {status}. {detail:.400}\n{hint}", self.place()).trim().into(),
            retryable: passes && parsed["error"]["code"] != "insufficient_quota",
            retry_after,
        }
    }
}

impl Reply {
    fn add(&mut self, data: &str, on_text: impl Fn(&str)) -> Result<(), Failure> {
        let chunk: Value = serde_json::from_str(data).map_err(|error| {
            Failure::passing(format!("The endpoint sent an event that is not JSON: {error}."))
        })?;
        if !chunk["error"].is_null() {
            let detail = chunk["error"]["message"].as_str().map_or(chunk["error"].to_string(), String::from);
            return Err(Failure::passing(format!("The endpoint failed in mid-reply: {detail}")));
        }
        self.usage = Usage::parse(UsageFormat::OpenaiChat, &chunk["usage"]).ok().or(self.usage);
        let choice = &chunk["choices"][0];
        if let Some(reason) = choice["finish_reason"].as_str().filter(|it| !it.is_empty()) {
            self.finish_reason = Some(reason.into());
        }
        for text in ["content", "refusal"].iter().filter_map(|key| choice["delta"][key].as_str()) {
            self.text += text;
            on_text(text);
        }
        for part in choice["delta"]["tool_calls"].as_array().into_iter().flatten() {
            self.add_to_call(part);
        }
        if self.bytes() > MAX_REPLY_BYTES {
            return Err(Failure::lasting("The reply passed 4 MiB, so it was stopped.".into()));
        }
        Ok(())
    }

    /// Some servers number no call, or give every call index 0, so a new id also starts a new call.
    fn add_to_call(&mut self, part: &Value) {
        let text = |value: &Value| value.as_str().unwrap_or("").to_owned();
        let (index, id) = (part["index"].as_u64(), text(&part["id"]));
        let known =
            self.calls.iter().rposition(|call| call.index == index && (id.is_empty() || call.id == id));
        let at = known.unwrap_or_else(|| {
            self.calls.push(Call { index, id, ..Call::default() });
            self.calls.len() - 1
        });
        let call = &mut self.calls[at];
        if call.name.is_empty() {
            call.name = text(&part["function"]["name"]);
        }
        match &part["function"]["arguments"] {
            Value::Object(whole) => call.args = json!(whole).to_string(),
            piece => call.args += &text(piece),
        }
    }

    pub fn bytes(&self) -> usize {
        self.text.len() + self.calls.iter().map(|call| call.name.len() + call.args.len()).sum::<usize>()
    }
}

fn root_cause(error: reqwest::Error) -> String {
    match error.is_timeout() {
        true => "it timed out".into(),
        false => anyhow::Error::new(error.without_url()).root_cause().to_string(),
    }
}

/// `Retry-After` is a number of seconds or a date.
fn wait_for(header: &str) -> Option<Duration> {
    match header.trim().parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => httpdate::parse_http_date(header).ok()?.duration_since(SystemTime::now()).ok(),
    }
}
