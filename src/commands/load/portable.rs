//! Servers in a build that can neither run nginx nor look into another process.

use anyhow::anyhow;
use pqlab_bench::{BuiltinServer, Peer, ServerProcess};
use pqlab_study::Suite;

use crate::exit::Failure;

pub(super) fn check_nginx(_: &Suite) -> Result<(), Failure> {
    Err(only_on_linux("nginx"))
}

pub(super) fn start_nginx(_: &Suite) -> Result<Peer, Failure> {
    Err(only_on_linux("nginx"))
}

pub(super) fn of_builtin(server: BuiltinServer) -> Result<Box<dyn ServerProcess>, Failure> {
    Ok(Box::new(Unwatched(Some(server))))
}

pub(super) fn of_target(pid: Option<u32>) -> Result<Box<dyn ServerProcess>, Failure> {
    match pid {
        Some(_) => Err(only_on_linux("--server-pid")),
        None => Ok(Box::new(Unwatched(None))),
    }
}

pub(super) fn allow_many_connections() {}

#[derive(Debug)]
struct Unwatched(Option<BuiltinServer>);

impl ServerProcess for Unwatched {
    fn ending(&self) -> Option<String> {
        self.0.as_ref()?.ending()
    }
}

fn only_on_linux(what: &str) -> Failure {
    Failure::bad_input(anyhow!(
        "{what} needs pqlab built on Linux with its `kernel` feature"
    ))
}
