//! Sums a gradient over the devices of all MPI ranks, on one machine or many. MPI only starts the
//! ranks and hands round an id; RCCL or NCCL moves the data from device to device.
//!
//! ```sh
//! cargo build && mpirun -n 2 target/debug/collectives
//! ```

use std::error::Error;
use std::time::Duration;

use hip_rt::Device;
use hip_rt_libs::collective::{Communicator, Id, Reduction};
use mpi::traits::{Communicator as _, Root};

fn main() -> Result<(), Box<dyn Error>> {
    let universe = mpi::initialize().ok_or("MPI was initialised twice")?;
    let world = universe.world();
    let (rank, ranks) = (world.rank() as usize, world.size() as usize);
    // Each rank on a machine needs a device of its own.
    let device = Device::new(world.split_shared(world.rank()).rank() as usize)?;

    let mut id = [0; Id::BYTES];
    if rank == 0 {
        id = Id::new(&device)?.to_bytes();
    }
    world.process_at_rank(0).broadcast_into(&mut id[..]);
    let (id, time_limit) = (Id::from_bytes(&id)?, Duration::from_secs(100));
    let group = Communicator::join(&device, &id, rank, ranks, time_limit)?;

    let stream = device.stream()?;
    let mut gradient = stream.upload(&[rank as f32 + 1.0; 1000])?;
    group.all_reduce_in_place(&stream, Reduction::Sum, &mut gradient)?;

    let total = (1..=ranks).sum::<usize>() as f32;
    if stream.download(&gradient)? != [total; 1000] {
        return Err(format!("rank {rank} has a wrong sum").into());
    }
    println!("{group:?}: every sum is {total}");
    Ok(())
}
