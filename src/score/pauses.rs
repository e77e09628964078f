//! Uses the pauses between requests. A training loop sends a burst of answers, and then none while its model writes.

use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use crate::exec::{Executor, Interpreter};

/// A client that sends its next request at once has left no time to use.
const SHORTEST_PAUSE: Duration = Duration::from_millis(10);

#[derive(Default)]
pub struct Pauses {
    state: Mutex<State>,
    has_changed: Condvar,
}

#[derive(Default)]
struct State {
    requests: u64,
    responses: u64,
    has_ended: bool,
    /// That of the last answer, until a pause has been used for it.
    python: Option<Arc<Interpreter>>,
}

impl Pauses {
    pub fn note_request(&self) {
        self.state().requests += 1;
    }

    pub fn note_interpreter(&self, python: &Arc<Interpreter>) {
        self.state().python = Some(python.clone());
    }

    pub fn note_response(&self) {
        let mut state = self.state();
        state.responses += 1;
        if state.responses == state.requests {
            self.has_changed.notify_one();
        }
    }

    pub fn end(&self) {
        self.state().has_ended = true;
        self.has_changed.notify_one();
    }

    /// Has the executor prepare for the next burst in each pause. Returns after [`Self::end`].
    pub fn use_each(&self, executor: &Executor) {
        loop {
            let is_busy = |it: &mut State| !it.has_ended && (it.responses < it.requests || it.python.is_none());
            let state = self.has_changed.wait_while(self.state(), is_busy).unwrap_or_else(PoisonError::into_inner);
            if state.has_ended {
                return;
            }
            let requests = state.requests;
            drop(state);
            std::thread::sleep(SHORTEST_PAUSE);
            let is_paused = || {
                let state = self.state();
                state.requests == requests && !state.has_ended
            };
            if is_paused() {
                let python = self.state().python.take();
                if let Some(python) = python {
                    executor.use_pause(&python, &is_paused);
                }
            }
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
