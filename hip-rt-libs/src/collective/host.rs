//! Collectives on the emulator: each rank's stream posts its input to the others, and waits for
//! theirs.

use std::collections::BTreeMap;
use std::process;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use bytemuck::Pod;
use hip_rt::library::{Call, Memory, Resource};
use hip_rt::{Device, Error, LaunchTarget, Result, bf16, f16};

use super::post::Post;
use super::rank::JOIN;
use super::request::{Collective, Intent, Operation, Transfer};
use super::{Id, Reduction};
use crate::element::Type;
use crate::engine::lock;

pub(super) struct Host {
    member: Member,
    /// Puts one rank's calls in order, whichever streams they are on.
    turn: Resource<()>,
}

#[derive(Clone)]
struct Member {
    group: Arc<Group>,
    rank: usize,
    size: usize,
    limit: Duration,
}

#[derive(Default)]
struct Group {
    /// The ranks that are taken.
    joined: Mutex<Vec<usize>>,
    sizes: Post<usize>,
    intents: Post<Intent>,
    /// With an intent again, which catches unchecked calls that disagree.
    data: Post<(Intent, Arc<[u8]>)>,
}

pub(super) fn new_id() -> [u8; 128] {
    static MADE: AtomicU64 = AtomicU64::new(0);
    let mut id = [0u64; 16];
    id[..2].copy_from_slice(&[process::id().into(), MADE.fetch_add(1, Relaxed)]);
    bytemuck::cast(id)
}

impl Host {
    pub fn join(
        device: &Device,
        id: &Id,
        rank: usize,
        size: usize,
        limit: Duration,
    ) -> Result<Self> {
        static GROUPS: Mutex<BTreeMap<u64, Weak<Group>>> = Mutex::new(BTreeMap::new());
        let [maker, number, ..]: [u64; 16] = bytemuck::cast(id.inner);
        if maker != u64::from(process::id()) {
            return Err(device.unsupported("collectives between processes"));
        }
        let group = {
            let mut groups = lock(&GROUPS);
            groups.retain(|_, group| group.strong_count() != 0);
            let group: Arc<Group> = groups
                .get(&number)
                .and_then(Weak::upgrade)
                .unwrap_or_default();
            groups.insert(number, Arc::downgrade(&group));
            let mut joined = lock(&group.joined);
            if joined.contains(&rank) {
                let reason = format!("rank {rank} has joined already; an id serves once");
                return Err(Error::invalid(JOIN, reason));
            }
            joined.push(rank);
            Arc::clone(&group)
        };
        let sizes = (0..size).map(|peer| (peer, size)).collect();
        let sizes = group.sizes.swap(JOIN, rank, sizes, limit)?;
        if let Some(other) = sizes.into_iter().find(|&other| other != size) {
            let reason = format!("this rank says that there are {size}, and another {other}");
            return Err(Error::invalid(JOIN, reason));
        }
        let member = Member {
            group,
            rank,
            size,
            limit,
        };
        let turn = Resource::new(device, ())?;
        Ok(Self { member, turn })
    }

    pub fn intents(&self) -> &Post<Intent> {
        &self.member.group.intents
    }

    pub fn submit<'a, T: LaunchTarget>(
        &'a self,
        target: &T,
        name: &'static str,
        call: Call<'a>,
        transfer: Transfer,
    ) -> Result<T::Output> {
        let member = self.member.clone();
        (call.locks(&self.turn)).emulate(target, move |memory| member.run(name, &transfer, memory))
    }
}

impl Member {
    fn run(&self, name: &'static str, transfer: &Transfer, memory: &Memory<'_>) -> Result<()> {
        // Like the libraries, this leaves out empty messages, for which a peer may queue nothing.
        let transfer = match *transfer {
            Transfer::Messages(messages) => {
                Transfer::Messages(messages.map(|m| m.filter(|m| m.request.len != 0)))
            }
            collective => collective,
        };
        let source = match transfer {
            Transfer::Collective(Collective { request, input, .. }) => Some((input, request))
                .filter(|_| !matches!(request.operation, Operation::Broadcast(root) if root != self.rank)),
            Transfer::Messages([sent, _]) => sent.map(|sent| (sent.address, sent.request)),
        };
        let (address, len) = source.map_or((0, 0), |(address, request)| (address, request.bytes()));
        let mut own = vec![0u8; len];
        memory.read(address, &mut own)?;
        let own: Arc<[u8]> = own.into();

        let peers = transfer.peers(self.size);
        let letter = |&peer: &usize| (peer, (transfer.intent(peer, false), Arc::clone(&own)));
        let letters = peers.iter().map(letter).collect();
        let mut inputs = BTreeMap::new();
        for (&peer, (theirs, data)) in peers
            .iter()
            .zip(self.group.data.swap(name, self.rank, letters, self.limit)?)
        {
            transfer
                .intent(peer, false)
                .check_against(name, peer, &theirs)?;
            inputs.insert(peer, data);
        }

        let Collective {
            request,
            output,
            output_len,
            ..
        } = match transfer {
            Transfer::Collective(collective) => collective,
            Transfer::Messages([_, None]) => return Ok(()),
            Transfer::Messages([_, Some(m)]) => return memory.write(m.address, &inputs[&m.peer]),
        };
        let bytes = output_len * request.element.size();
        let parts = |start: usize| {
            inputs
                .values()
                .map(move |input| &input[start..start + bytes])
        };
        let result = match request.operation {
            Operation::AllReduce(how) => reduce(request.element, how, parts(0)),
            Operation::ReduceScatter(how) => reduce(request.element, how, parts(self.rank * bytes)),
            Operation::Broadcast(root) => inputs[&root].to_vec(),
            _ => inputs.into_values().collect::<Vec<_>>().concat(),
        };
        memory.write(output, &result)
    }
}

fn reduce<'a>(element: Type, how: Reduction, parts: impl Iterator<Item = &'a [u8]>) -> Vec<u8> {
    use std::ops::{Add, Mul};

    macro_rules! by_type {
        ($($variant:pat => $type:ty: $add:ident $multiply:ident,)*) => {
            match element {$(
                $variant => combine::<$type>(parts, match how {
                    Reduction::Sum => <$type>::$add,
                    Reduction::Product => <$type>::$multiply,
                    Reduction::Min => <$type>::min,
                    Reduction::Max => <$type>::max,
                }),
            )*}
        };
    }
    by_type! {
        Type::I8 => i8: wrapping_add wrapping_mul,
        Type::I32 => i32: wrapping_add wrapping_mul,
        Type::U32 => u32: wrapping_add wrapping_mul,
        Type::I64 => i64: wrapping_add wrapping_mul,
        Type::U64 => u64: wrapping_add wrapping_mul,
        Type::F16 => f16: add mul,
        Type::Bf16 => bf16: add mul,
        Type::F32 => f32: add mul,
        Type::F64 => f64: add mul,
        _ => u8: wrapping_add wrapping_mul,
    }
}

fn combine<'a, T: Pod>(parts: impl Iterator<Item = &'a [u8]>, with: fn(T, T) -> T) -> Vec<u8> {
    let numbers = |part: &'a [u8]| {
        part.chunks(size_of::<T>())
            .map(bytemuck::pod_read_unaligned::<T>)
    };
    let result = parts.fold(None, |result: Option<Vec<T>>, part| {
        Some(match result {
            None => numbers(part).collect(),
            Some(result) => result
                .into_iter()
                .zip(numbers(part))
                .map(|(a, b)| with(a, b))
                .collect(),
        })
    });
    bytemuck::cast_slice(&result.unwrap_or_default()).to_vec()
}
