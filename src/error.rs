//! Errors that carry the user's next step. Any `Err` means that we could not run (exit code 2).

use std::cell::Cell;
use std::panic;
use std::sync::Once;

/// A cause together with what to do about it.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
struct Hinted {
    message: String,
    hint: String,
}

/// An error that is shown as `error: <message>` and `hint: <hint>`.
pub fn hinted(message: impl Into<String>, hint: impl Into<String>) -> anyhow::Error {
    Hinted { message: message.into(), hint: hint.into() }.into()
}

/// The hint that `error` or one of its causes carries.
pub fn hint_of(error: &anyhow::Error) -> Option<&str> {
    error.chain().find_map(|cause| cause.downcast_ref::<Hinted>()).map(|hinted| hinted.hint.as_str())
}

thread_local! {
    static IS_CATCHING: Cell<bool> = const { Cell::new(false) };
}

/// Runs a library call that may panic on bad input, without the panic's message. `None` if it did.
pub fn catch_panic<T>(call: impl FnOnce() -> T) -> Option<T> {
    static QUIETEN: Once = Once::new();
    QUIETEN.call_once(|| {
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            if !IS_CATCHING.get() {
                report(info);
            }
        }));
    });
    let was_catching = IS_CATCHING.replace(true);
    let result = panic::catch_unwind(panic::AssertUnwindSafe(call));
    IS_CATCHING.set(was_catching);
    result.ok()
}
