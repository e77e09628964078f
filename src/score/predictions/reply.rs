//! One reply of a model, and the values that hold replies: texts, lists of them, and conversations.

use anyhow::Result;
use serde::Serialize;

use crate::error::hinted;
use crate::pyjson::Value;
use crate::text::excerpt;

/// The hint for a row that holds no reply.
pub const LAYOUT: &str = r#"each line needs an id and an answer, as in {"id": "TOLL-1", "completion": "def solve(...): ..."}; name other keys with --map id=KEY,answer=KEY"#;

const FENCE: &str = "```";
/// Enough for an API's message, and too little for a traceback.
const DETAIL_CHARS: usize = 200;

/// Why a reply is not all that the model might have said.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Mishap {
    RequestFailed,
    Refused,
    TokenLimit,
    Empty,
}

impl Mishap {
    pub const ALL: [Self; 4] = [Self::RequestFailed, Self::Refused, Self::TokenLimit, Self::Empty];

    pub fn cause(self) -> &'static str {
        match self {
            Self::RequestFailed => "the request failed",
            Self::Refused => "the model or its filter refused",
            Self::TokenLimit => "the reply reached the token limit",
            Self::Empty => "the reply is empty",
        }
    }

    pub fn effect(self) -> &'static str {
        match self {
            Self::RequestFailed | Self::Empty => "counted as failed",
            Self::Refused | Self::TokenLimit => "graded on whatever text came",
        }
    }
}

pub struct Reply {
    pub text: String,
    pub mishap: Option<Mishap>,
    /// What the file says of the mishap, if anything.
    detail: String,
}

impl Reply {
    pub fn new(text: String) -> Self {
        let mishap = if text.trim().is_empty() { Some(Mishap::Empty) } else { None };
        Self { text, mishap, detail: String::new() }
    }

    pub fn failed(detail: &str) -> Self {
        Self::new(String::new()).with(Mishap::RequestFailed, detail)
    }

    /// A chat message of OpenAI, Anthropic or Inspect. Reasoning and tool calls are no part of the reply.
    pub fn of_message(message: &Value) -> Self {
        let mut refusal = text_at(message, "refusal");
        let mut text = text_at(message, "content");
        for part in items_at(message, "content") {
            match text_at(part, "type").as_str() {
                "text" | "output_text" => append(&mut text, &text_at(part, "text")),
                "refusal" => refusal = text_at(part, "refusal"),
                "" => append(&mut text, part.as_str().unwrap_or_default()),
                // What follows a tool call or a thought starts anew.
                _ if !text.is_empty() && !text.ends_with('\n') => text.push('\n'),
                _ => {}
            }
        }
        let reply = Self::new(text);
        if refusal.is_empty() { reply } else { reply.with(Mishap::Refused, &refusal) }
    }

    /// Takes in why the model stopped, in the words of any of the APIs.
    pub fn stopped_by(self, reason: &str) -> Self {
        match reason {
            _ if self.mishap == Some(Mishap::Refused) => self,
            "refusal" | "content_filter" => self.with(Mishap::Refused, ""),
            "length" | "max_tokens" | "max_output_tokens" | "model_length" | "model_context_window_exceeded" => {
                self.with(Mishap::TokenLimit, "")
            }
            _ => self,
        }
    }

    pub fn is_blank(&self) -> bool {
        self.text.trim().is_empty()
    }

    pub fn describe(&self, mishap: Mishap) -> String {
        if self.detail.is_empty() { mishap.cause().to_owned() } else { format!("{}: {}", mishap.cause(), self.detail) }
    }

    fn with(self, mishap: Mishap, detail: &str) -> Self {
        Self { mishap: Some(mishap), detail: excerpt(detail.trim(), DETAIL_CHARS).into_owned(), ..self }
    }
}

/// An API may cut a text anywhere, so parts join as they are. A fence, though, needs a line of its own.
fn append(text: &mut String, part: &str) {
    if !text.is_empty() && !text.ends_with('\n') && part.starts_with(FENCE) {
        text.push('\n');
    }
    text.push_str(part);
}

/// The replies in the value of the field `name`.
pub fn replies_in(name: &str, value: &Value) -> Result<Vec<Reply>> {
    let has_role = |message: &Value| message.get("role").is_some();
    let is_part = |part: &Value| part.get("type").is_some();
    let reply = match value {
        Value::Text(text) => Reply::new(text.escaped().into_owned()),
        // A request that gave nothing is still a sample.
        Value::Null => Reply::new(String::new()),
        Value::Object(_) if has_role(value) => last_reply(std::slice::from_ref(value)),
        Value::Array(messages) if messages.iter().any(has_role) => last_reply(messages),
        Value::Array(parts) if parts.iter().any(is_part) => {
            Reply::of_message(&Value::Object([("content", value.clone())].into()))
        }
        Value::Array(items) => {
            let mut replies = Vec::new();
            for item in items {
                replies.extend(replies_in(name, item)?);
            }
            return Ok(replies);
        }
        other => return Err(hinted(format!("`{name}` holds {}, not text or a list of texts", other.kind()), LAYOUT)),
    };
    Ok(vec![reply])
}

fn last_reply(messages: &[Value]) -> Reply {
    let is_models = |message: &&Value| matches!(text_at(message, "role").as_str(), "assistant" | "model");
    match messages.iter().rfind(is_models) {
        Some(message) => Reply::of_message(message),
        None => Reply::new(String::new()).with(Mishap::Empty, "no message has the role `assistant`"),
    }
}

/// Empty unless the field holds text.
pub fn text_at(holder: &Value, key: &str) -> String {
    match holder.get(key) {
        Some(Value::Text(text)) => text.escaped().into_owned(),
        _ => String::new(),
    }
}

/// Empty unless the field holds a list.
pub fn items_at<'v>(holder: &'v Value, key: &str) -> &'v [Value] {
    holder.get(key).and_then(Value::as_array).unwrap_or_default()
}
