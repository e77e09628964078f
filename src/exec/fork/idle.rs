//! The fork servers that no program is using. Some may have forked already, and have a child waiting for its program.

use rustix::event::{PollFd, PollFlags};
use std::time::Duration;

use super::key::ServerKey;
use crate::exec::watch::{ConfinedProcess, poll};

pub struct IdleServer {
    pub key: ServerKey,
    pub process: ConfinedProcess,
    pub has_forked: bool,
}

impl IdleServer {
    /// A server has nothing to say while it is idle, unless its waiting child has died.
    pub fn is_sound(&mut self) -> bool {
        let Some(control) = &self.process.control else { return false };
        let mut news = [PollFd::new(control, PollFlags::IN)];
        let is_silent = poll(&mut news, Duration::ZERO).is_ok() && news[0].revents().is_empty();
        is_silent && matches!(self.process.group.try_reap(), Ok(None))
    }
}

pub struct IdleServers {
    /// Longest idle first.
    servers: Vec<IdleServer>,
    most: usize,
}

impl IdleServers {
    pub fn new(most: usize) -> Self {
        Self { servers: Vec::new(), most }
    }

    /// The one that was used last, whose memory is likeliest to be in the processor's caches.
    pub fn take(&mut self, key: &ServerKey, has_forked: bool) -> Option<IdleServer> {
        let position = self.servers.iter().rposition(|it| it.has_forked == has_forked && it.key == *key)?;
        Some(self.servers.remove(position))
    }

    pub fn forked(&self, key: &ServerKey) -> usize {
        self.servers.iter().filter(|it| it.has_forked && it.key == *key).count()
    }

    /// Gives back the one that makes room for it. Stopping that takes a while, so do it outside any lock.
    #[must_use]
    pub fn put(&mut self, server: IdleServer) -> Option<IdleServer> {
        self.servers.push(server);
        if self.servers.len() > self.most { Some(self.servers.remove(0)) } else { None }
    }
}
