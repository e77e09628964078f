//! The replies in a line of OpenAI's or Anthropic's batch output.

use anyhow::Result;

use super::reply::{Mishap, Reply, items_at, text_at};
use crate::error::hinted;
use crate::pyjson::{Object, Value};

/// Whether the row is a line of a batch, be it of the output or, by mistake, of the input.
pub fn is_batch(row: &Object) -> bool {
    let holds_object = |key: &str| row.get(key).and_then(Value::as_object).is_some();
    row.has_key("custom_id")
        && (["response", "result", "body", "params"].into_iter().any(holds_object) || row.get("error").is_some())
}

/// The reply of a row that says that its request failed, in any layout.
pub fn failure(row: &Object) -> Option<Reply> {
    let error = row.get("error").filter(|error| error.as_str() != Some("") && error.as_bool() != Some(false));
    if let Some(error) = error {
        return Some(Reply::failed(&describe(error)));
    }
    let replies = if is_batch(row) { replies(row).ok()? } else { Vec::new() };
    replies.into_iter().find(|reply| reply.mishap == Some(Mishap::RequestFailed))
}

pub fn replies(row: &Object) -> Result<Vec<Reply>> {
    if let Some(error) = row.get("error") {
        return Ok(vec![Reply::failed(&describe(error))]);
    }
    if let Some(result) = row.get("result") {
        return Ok(vec![of_anthropic(result)?]);
    }
    match row.get("response") {
        Some(response) => of_openai(response),
        None => {
            Err(hinted("this is a request of a batch, not its result", "download the batch's output, and score that"))
        }
    }
}

fn of_anthropic(result: &Value) -> Result<Reply> {
    match (text_at(result, "type").as_str(), result.get("message")) {
        ("succeeded", Some(message)) => Ok(Reply::of_message(message).stopped_by(&text_at(message, "stop_reason"))),
        ("errored", _) => Ok(Reply::failed(&result.get("error").map(describe).unwrap_or_default())),
        (ending @ ("canceled" | "expired"), _) => Ok(Reply::failed(ending)),
        _ => Err(unknown_shape("result")),
    }
}

fn of_openai(response: &Value) -> Result<Vec<Reply>> {
    let body = response.get("body").unwrap_or(response);
    if let Some(error) = body.get("error") {
        return Ok(vec![Reply::failed(&describe(error))]);
    }
    if let Some(status) = response.get("status_code").and_then(Value::as_int)
        && status != 200
    {
        return Ok(vec![Reply::failed(&format!("status {status}"))]);
    }
    if let Some(choices) = body.get("choices").and_then(Value::as_array) {
        if choices.is_empty() {
            return Ok(vec![Reply::new(String::new())]);
        }
        return Ok(choices.iter().map(of_choice).collect());
    }
    if body.get("output").and_then(Value::as_array).is_none() {
        return Err(unknown_shape("response"));
    }
    // The Responses API lists reasoning, tool calls and commentary before the answer.
    let message = items_at(body, "output").iter().rfind(|item| text_at(item, "type") == "message");
    let reason = body.get("incomplete_details").map(|details| text_at(details, "reason")).unwrap_or_default();
    Ok(vec![Reply::of_message(message.unwrap_or(&Value::Null)).stopped_by(&reason)])
}

fn of_choice(choice: &Value) -> Reply {
    let reply = match choice.get("message") {
        Some(message) => Reply::of_message(message),
        None => Reply::new(text_at(choice, "text")),
    };
    reply.stopped_by(&text_at(choice, "finish_reason"))
}

fn describe(error: &Value) -> String {
    // Anthropic puts the error in an envelope.
    let error = error.get("error").unwrap_or(error);
    if let Some(text) = error.as_str() {
        return text.to_owned();
    }
    let kind = error.get("code").or(error.get("type")).and_then(Value::as_str).unwrap_or_default();
    let message = text_at(error, "message");
    if kind.is_empty() || message.is_empty() { message + kind } else { format!("{message} ({kind})") }
}

fn unknown_shape(key: &str) -> anyhow::Error {
    hinted(
        format!("`{key}` is not as the batch output of OpenAI or Anthropic has it"),
        format!("say where the reply is, as in --map answer={key}.text"),
    )
}
