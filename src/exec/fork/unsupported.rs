//! Stands in for the fork engine outside Linux, where forking without exec is not safe. Every program is spawned.

use std::os::fd::BorrowedFd;

use anyhow::Result;

use super::local::Host;
use super::watch::{Running, Worker};
use super::{Interpreter, Program, Warn};

pub const HELPERS: [&str; 2] = [include_str!("server.py"), include_str!("compiler.py")];

pub struct Fork;

pub enum Plan {}

impl Fork {
    pub fn new(_: usize, _: Warn) -> Fork {
        Fork
    }

    pub fn plan(&self, _: &Host, _: &Interpreter, _: &Program, _: bool) -> Option<Plan> {
        None
    }

    pub fn start(
        &self,
        _: &Host,
        _: &Interpreter,
        plan: &Plan,
        _: &str,
        _: Option<BorrowedFd>,
    ) -> Result<Option<Running>> {
        match *plan {}
    }

    pub fn release(&self, plan: &Plan, _: Worker) {
        match *plan {}
    }
}
