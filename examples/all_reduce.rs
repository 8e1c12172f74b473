//! Sums a gradient over all the devices of this process, each of which has a thread.
//!
//! `examples/mpi` does the same between processes.

use std::thread;
use std::time::Duration;

use hip_rt::Backend;
use hip_rt_examples::{check, flags, or_skip};
use hip_rt_libs::collective::{Communicator, Reduction};

fn main() -> anyhow::Result<()> {
    let [len] = flags([("--size", 1000)]).map(|len| len as usize);
    let devices = Backend::selected()?.devices()?;
    let ranks = or_skip(Communicator::of_devices(&devices, Duration::from_secs(100)))?;

    let work = |rank: &Communicator| {
        let stream = rank.device().stream()?;
        let mut gradient = stream.upload(&vec![rank.rank() as f32 + 1.0; len])?;
        // If a rank asked for another length, type or operation, each would get an error.
        rank.all_reduce_in_place(&stream, Reduction::Sum, &mut gradient)?;
        stream.download(&gradient)
    };
    let sums = thread::scope(|scope| {
        let threads: Vec<_> = ranks
            .iter()
            .map(|rank| scope.spawn(|| work(rank)))
            .collect();
        let results = threads.into_iter().map(|thread| thread.join().unwrap());
        results.collect::<hip_rt::Result<Vec<_>>>()
    })?;

    let total = (1..=ranks.len()).sum::<usize>() as f32;
    check(&sums.concat(), &vec![total; len * ranks.len()])
}
