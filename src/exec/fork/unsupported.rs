//! Stands in for the fork servers outside Linux, where forking without exec is not safe. Every program is spawned.

use std::os::fd::BorrowedFd;

use anyhow::Result;

use crate::exec::launch::Launcher;
use crate::exec::python::interpreter::Interpreter;
use crate::exec::run::CheckedRun;
use crate::exec::settings::Warn;
use crate::exec::watch::{ConfinedProcess, RunningProgram};

pub struct ForkServers;

pub enum ForkPlan {}

impl ForkServers {
    pub fn new(_: usize, _: Warn) -> ForkServers {
        ForkServers
    }

    pub fn plan(&self, _: &Launcher, _: &Interpreter, _: &CheckedRun, _: bool) -> Result<ForkPlan, &'static str> {
        Err("forking needs Linux")
    }

    pub fn start<'a>(
        &self,
        _: &Launcher,
        _: &Interpreter,
        plan: &ForkPlan,
        _: &CheckedRun<'a>,
        _: Option<BorrowedFd>,
    ) -> Result<Option<RunningProgram<'a>>> {
        match *plan {}
    }

    pub fn fork_ahead(&self, _: &Launcher, _: &Interpreter, _: &dyn Fn() -> bool) {}

    pub fn release(&self, plan: &ForkPlan, _: ConfinedProcess) {
        match *plan {}
    }
}
