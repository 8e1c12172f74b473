//! What a rank asks for, and whether another's request goes with it.

use std::fmt;

use hip_rt::{DeviceSlice, Error, Result};

use super::Reduction;
use crate::Element;
use crate::element::Type;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Operation {
    AllReduce(Reduction),
    Broadcast(usize),
    AllGather,
    ReduceScatter(Reduction),
    Message,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Request {
    pub operation: Operation,
    pub element: Type,
    /// That of the input.
    pub len: usize,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Transfer {
    Collective(Collective),
    /// What is sent, and what is received.
    Messages([Option<Message>; 2]),
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Collective {
    pub request: Request,
    pub input: u64,
    pub output: u64,
    pub output_len: usize,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Message {
    pub request: Request,
    pub peer: usize,
    pub address: u64,
}

/// What one rank tells another before a call, as it goes between processes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Intent {
    /// What it gives to that rank, and what it takes from it.
    parts: [Option<Request>; 2],
    /// Whether its own arguments are wrong, so that it will queue nothing.
    is_refused: bool,
}

pub(super) type Wire = [u64; 9];

impl Operation {
    pub fn name(self) -> &'static str {
        match self {
            Self::AllReduce(_) => "all_reduce",
            Self::Broadcast(_) => "broadcast",
            Self::AllGather => "all_gather",
            Self::ReduceScatter(_) => "reduce_scatter",
            Self::Message => "message",
        }
    }
}

impl Request {
    pub fn new<E: Element>(operation: Operation, input: &DeviceSlice<E>) -> Self {
        Self {
            operation,
            element: E::TYPE,
            len: input.len(),
        }
    }

    pub fn bytes(&self) -> usize {
        self.len * self.element.size()
    }

    fn encode(self) -> [u64; 4] {
        let (kind, detail) = match self.operation {
            Operation::AllReduce(reduction) => (1, reduction as u64),
            Operation::Broadcast(root) => (2, root as u64),
            Operation::AllGather => (3, 0),
            Operation::ReduceScatter(reduction) => (4, reduction as u64),
            Operation::Message => (5, 0),
        };
        [kind, detail, self.element as u64, self.len as u64]
    }

    fn decode([kind, detail, element, len]: [u64; 4]) -> Option<Self> {
        let reductions = [
            Reduction::Sum,
            Reduction::Product,
            Reduction::Min,
            Reduction::Max,
        ];
        let reduction = reductions.into_iter().find(|&known| known as u64 == detail);
        let operation = match kind {
            1 => Operation::AllReduce(reduction?),
            2 => Operation::Broadcast(detail as usize),
            3 => Operation::AllGather,
            4 => Operation::ReduceScatter(reduction?),
            5 => Operation::Message,
            _ => return None,
        };
        Some(Self {
            operation,
            element: *Type::ALL.get(element as usize)?,
            len: len as usize,
        })
    }
}

impl Message {
    pub fn new<E: Element>(peer: usize, data: &DeviceSlice<E>) -> Self {
        Self {
            request: Request::new(Operation::Message, data),
            peer,
            address: data.address(),
        }
    }
}

impl Transfer {
    /// Checks what a rank can tell by itself.
    pub fn check(&self, call: &'static str, size: usize) -> Result<()> {
        let exists = |rank: usize| match rank < size {
            true => Ok(()),
            false => Err(format!(
                "there is no rank {rank}: there are {size}, numbered from 0"
            )),
        };
        let checked = match *self {
            Self::Messages(messages) => messages.iter().flatten().try_for_each(|m| exists(m.peer)),
            Self::Collective(Collective {
                request,
                output_len,
                ..
            }) => {
                let [input, output, size] = [request.len, output_len, size].map(|n| n as u128);
                let lengths = |are_right: bool, rule: &str| match are_right {
                    true => Ok(()),
                    false => Err(format!(
                        "the input has {input} elements and the output {output}; with {size} \
                         ranks, {rule}"
                    )),
                };
                match request.operation {
                    Operation::Broadcast(root) => exists(root),
                    Operation::AllGather => {
                        lengths(output == input * size, "the output holds an input for each")
                    }
                    Operation::ReduceScatter(_) => {
                        lengths(input == output * size, "the input holds an output for each")
                    }
                    _ => lengths(input == output, "they are equal as with any"),
                }
            }
        };
        checked.map_err(|reason| Error::invalid(call, reason))
    }

    /// The ranks that take part in it. All of them exist.
    pub fn peers(&self, size: usize) -> Vec<usize> {
        let mut peers: Vec<_> = match self {
            Self::Collective(_) => (0..size).collect(),
            Self::Messages(messages) => messages.iter().flatten().map(|m| m.peer).collect(),
        };
        peers.dedup();
        peers.retain(|&peer| peer < size);
        peers
    }

    pub fn intent(&self, peer: usize, is_refused: bool) -> Intent {
        let parts = match self {
            Self::Collective(collective) => [Some(collective.request); 2],
            Self::Messages(messages) => {
                messages.map(|m| Some(m.filter(|m| m.peer == peer)?.request))
            }
        };
        Intent { parts, is_refused }
    }

    /// What is left of it if `peer` does not take part.
    pub fn without(self, peer: usize) -> Self {
        match self {
            Self::Collective(_) => Self::Messages([None; 2]),
            Self::Messages(messages) => {
                Self::Messages(messages.map(|m| m.filter(|m| m.peer != peer)))
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        match self {
            Self::Collective(collective) => collective.request.len == 0,
            Self::Messages(messages) => messages.iter().flatten().all(|m| m.request.len == 0),
        }
    }
}

impl Intent {
    pub fn is_collective(&self) -> bool {
        self.parts[0].is_some_and(|request| request.operation != Operation::Message)
    }

    /// Fails unless `theirs`, which is `peer`'s, is the counterpart of this.
    pub fn check_against(&self, call: &'static str, peer: usize, theirs: &Self) -> Result<()> {
        let reason = if theirs.is_refused {
            format!("rank {peer} was given wrong arguments, and has an error that says which")
        } else if self.parts != [theirs.parts[1], theirs.parts[0]] {
            format!("this rank {self}, but rank {peer} {theirs}; make the calls match")
        } else {
            return Ok(());
        };
        Err(Error::invalid(call, reason))
    }

    pub fn encode(self) -> Wire {
        let mut wire = [u64::from(self.is_refused); 9];
        let parts = self.parts.map(|part| part.map_or([0; 4], Request::encode));
        wire[1..].copy_from_slice(parts.as_flattened());
        wire
    }

    /// What this release does not know becomes nothing, which goes with no request.
    pub fn decode([is_refused, a, b, c, d, e, f, g, h]: Wire) -> Self {
        Self {
            parts: [[a, b, c, d], [e, f, g, h]].map(Request::decode),
            is_refused: is_refused != 0,
        }
    }
}

/// As in `f32 [8], Sum`.
impl fmt::Display for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} [{}]", self.element, self.len)?;
        match self.operation {
            Operation::AllReduce(how) | Operation::ReduceScatter(how) => write!(f, ", {how:?}"),
            Operation::Broadcast(root) => write!(f, " from rank {root}"),
            Operation::AllGather | Operation::Message => Ok(()),
        }
    }
}

impl fmt::Display for Transfer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [sent, received] = match self {
            Self::Collective(collective) => return collective.request.fmt(f),
            Self::Messages(messages) => messages,
        };
        if let Some(Message { request, peer, .. }) = sent {
            let more = if received.is_some() { ", " } else { "" };
            write!(f, "{request} to rank {peer}{more}")?;
        }
        received.map_or(Ok(()), |m| write!(f, "{} from rank {}", m.request, m.peer))
    }
}

/// As in `sends f32 [8]`.
impl fmt::Display for Intent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.parts {
            [Some(own), _] if self.is_collective() => {
                write!(f, "calls `{}` with {own}", own.operation.name())
            }
            [Some(sent), Some(received)] => write!(f, "sends {sent} and receives {received}"),
            [Some(sent), None] => write!(f, "sends {sent}"),
            [None, Some(received)] => write!(f, "receives {received}"),
            [None, None] => f.write_str("makes a call that this release does not know"),
        }
    }
}
