//! The driver for devices behind a `hip-rt serve`.
//!
//! Queued work is only sent, and the server reports progress by itself, so neither launches nor
//! queries cost a round trip. Allocations, loads and waits cost one.

mod connection;
pub(crate) mod frame;
mod memory;
mod mirrors;
mod module;
mod peer;
pub(crate) mod protocol;
mod state;
mod stream;

use std::process::Command;
use std::sync::Arc;

use connection::Connection;
pub(crate) use peer::Peer;

use super::{Driver, Opened};
use crate::base::variables::enabling_variable;
use crate::driver::remote::protocol::{Answer, Question};
use crate::types::{Backend, Error, Properties, Result};

/// One of the server's devices.
struct Remote {
    connection: Arc<Connection>,
    ordinal: usize,
    properties: Properties,
}

/// Starts the command in `HIP_RT_REMOTE`.
pub(crate) fn open() -> Result<Opened> {
    let Some(line) = enabling_variable("HIP_RT_REMOTE") else {
        return Err(Backend::Remote
            .unavailable("set HIP_RT_REMOTE to a command such as `ssh gpu-box hip-rt serve`"));
    };
    let name = line.to_string_lossy().into_owned();
    connect(Peer::spawn(&mut peer::in_shell(line), name)?)
}

pub(crate) fn start(command: &mut Command) -> Result<Opened> {
    let words = [command.get_program()]
        .into_iter()
        .chain(command.get_args());
    let name = words
        .map(|word| word.to_string_lossy())
        .collect::<Vec<_>>()
        .join(" ");
    connect(Peer::spawn(command, name)?)
}

pub(crate) fn connect(peer: Peer) -> Result<Opened> {
    let name = peer.name.clone();
    let (connection, description, devices) = Connection::open(peer)?;
    let driver = |(ordinal, properties)| {
        Box::new(Remote {
            connection: Arc::clone(&connection),
            ordinal,
            properties,
        }) as _
    };
    Ok(Opened {
        backend: Backend::Remote,
        description: format!("`{name}`, which serves {description}"),
        drivers: devices.into_iter().enumerate().map(driver).collect(),
    })
}

impl Remote {
    fn ask_number(&self, question: Question<'_>) -> Result<u64> {
        match self.connection.ask(self.ordinal, question)? {
            Answer::Number(number) => Ok(number),
            _ => Err(unexpected_answer()),
        }
    }
}

fn unexpected_answer() -> crate::types::Error {
    error("the server's answer does not fit the question")
}

impl Driver for Remote {
    fn properties(&self) -> Result<Properties> {
        Ok(self.properties.clone())
    }

    fn free_memory(&self) -> Result<u64> {
        self.ask_number(Question::FreeMemory)
    }

    fn can_access_peer(&self, peer: usize) -> Result<bool> {
        let known = self
            .connection
            .lock()
            .peer_paths
            .get(&(self.ordinal, peer))
            .copied();
        if let Some(can) = known {
            return Ok(can);
        }
        let can = self.ask_number(Question::CanAccessPeer { peer })? != 0;
        self.connection
            .lock()
            .peer_paths
            .insert((self.ordinal, peer), can);
        Ok(can)
    }

    fn enable_peer_access(&self, peer: usize) -> Result<()> {
        self.ask_number(Question::EnablePeerAccess { peer })
            .map(drop)
    }
}

pub(crate) fn error(reason: impl ToString) -> Error {
    Error::Remote {
        reason: reason.to_string(),
    }
}

pub(crate) fn spawn(name: &str, work: impl FnOnce() + Send + 'static) -> Result<()> {
    let started = std::thread::Builder::new()
        .name(name.to_owned())
        .spawn(work);
    started
        .map(drop)
        .map_err(|cause| error(format_args!("cannot start a thread: {cause}")))
}
