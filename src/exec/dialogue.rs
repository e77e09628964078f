//! Plays a harness's side of a recorded conversation, so that the harness need not run while its candidate says
//! exactly what was recorded. Each request waits for the reply before it, so the candidate learns nothing early.

use std::io;
use std::net::Shutdown;
use std::os::unix::net::UnixStream;

use rustix::event::{PollFd, PollFlags};
use rustix::io::Errno;
use rustix::net::{RecvFlags, SendFlags, recv, send};

/// What a harness and its candidate said in turn, the harness first.
pub type Transcript = [Vec<u8>];

pub struct Dialogue<'a> {
    /// The harness's end of the pair's socket.
    pub socket: UnixStream,
    /// From the turn that is not over yet.
    turns: &'a Transcript,
    /// How much of that turn has been said.
    offset: usize,
    is_our_turn: bool,
    has_diverged: bool,
    said: Vec<u8>,
    heard: Vec<u8>,
}

impl<'a> Dialogue<'a> {
    pub fn new(socket: UnixStream, turns: &'a Transcript) -> Self {
        Self { socket, turns, offset: 0, is_our_turn: true, has_diverged: false, said: Vec::new(), heard: Vec::new() }
    }

    /// Whether the candidate has said all that was recorded.
    pub fn is_complete(&self) -> bool {
        self.turns.is_empty()
    }

    /// Whether only the real harness can go on.
    pub fn has_diverged(&self) -> bool {
        self.has_diverged
    }

    /// Goes as far as it can without waiting.
    pub fn advance(&mut self) -> io::Result<()> {
        while !self.has_diverged
            && let Some(turn) = self.turns.first()
        {
            let rest = &turn[self.offset..];
            match if self.is_our_turn { self.say(rest) } else { self.hear(rest) } {
                Err(Errno::AGAIN | Errno::INTR) => return Ok(()),
                Ok(0) | Err(Errno::PIPE | Errno::CONNRESET) => self.has_diverged = true,
                Ok(count) => self.offset += count,
                Err(error) => return Err(error.into()),
            }
            if self.offset == turn.len() && !self.has_diverged {
                (self.turns, self.offset, self.is_our_turn) = (&self.turns[1..], 0, !self.is_our_turn);
                if self.is_complete() {
                    // The candidate ends when it finds that its harness has. It may be gone already.
                    _ = self.socket.shutdown(Shutdown::Write);
                }
            }
        }
        Ok(())
    }

    fn say(&mut self, rest: &[u8]) -> Result<usize, Errno> {
        let count = send(&self.socket, rest, SendFlags::DONTWAIT)?;
        self.said.extend(&rest[..count]);
        Ok(count)
    }

    fn hear(&mut self, expected: &[u8]) -> Result<usize, Errno> {
        let mut buffer = vec![0; expected.len()];
        let (count, _) = recv(&self.socket, &mut buffer[..], RecvFlags::DONTWAIT)?;
        self.heard.extend(&buffer[..count]);
        self.has_diverged = buffer[..count] != expected[..count];
        Ok(count)
    }

    pub fn poll_fd(&self) -> Option<PollFd<'_>> {
        let event = if self.is_our_turn { PollFlags::OUT } else { PollFlags::IN };
        if self.is_complete() || self.has_diverged { None } else { Some(PollFd::new(&self.socket, event)) }
    }

    /// What a harness that starts late gets on standard input: the length of what was said for it, that, and the replies.
    pub fn so_far(&self) -> Vec<u8> {
        [&(self.said.len() as u64).to_le_bytes()[..], &self.said, &self.heard].concat()
    }
}
