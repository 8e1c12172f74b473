//! Heat spreads over a torus whose rows are shared out among MPI ranks, one for each device.
//!
//! In every step a rank sends its first and last row to its neighbours through pinned memory,
//! while its device works on the rows that need neither. Nothing here synchronises a stream.
//!
//! ```sh
//! cargo build && mpirun -n 2 target/debug/hip-rt-mpi-example
//! ```

use std::error::Error;
use std::mem;
use std::ops::Range;

use hip_rt::{Device, DeviceSlice, LaunchConfig, PinnedBuffer, Stream};
use mpi::point_to_point::send_receive_into;
use mpi::traits::Communicator;

#[hip_rt::kernels(Heat, image = ["../kernels/prebuilt/diffuse.co", "../kernels/prebuilt/diffuse.ptx"])]
unsafe extern "C" {
    #[requires(width > 0, n % width == 0, n <= to.len(), n + 2 * width <= from.len())]
    safe fn diffuse(from: &[f32], to: &mut [f32], width: u32, n: u32);
}

const WIDTH: usize = 64;
const ROWS_PER_RANK: usize = 8;
const CELLS_PER_RANK: usize = ROWS_PER_RANK * WIDTH;
const STEPS: usize = 12;

fn main() -> Result<(), Box<dyn Error>> {
    let universe = mpi::initialize().ok_or("MPI was initialised twice")?;
    let world = universe.world();
    let (rank, ranks) = (world.rank(), world.size());
    let above = world.process_at_rank((rank + ranks - 1) % ranks);
    let below = world.process_at_rank((rank + 1) % ranks);

    // The ranks on one machine share out its devices.
    let local_rank = world.split_shared(rank).rank() as usize;
    let device = Device::new(local_rank % Device::count()?)?;
    let (interior, edges, heat) = (device.stream()?, device.stream()?, Heat::load(&device)?);

    let whole = initial_heat(ranks as usize * CELLS_PER_RANK);
    let own = rank as usize * CELLS_PER_RANK..(rank as usize + 1) * CELLS_PER_RANK;
    // Row 0 and the last row are the halo.
    let (first, last, halo) = (WIDTH, CELLS_PER_RANK, CELLS_PER_RANK + WIDTH);
    let mut now = edges.zeros(halo + WIDTH)?;
    let mut next = edges.zeros(halo + WIDTH)?;
    edges.upload_into(&whole[own.clone()], &mut now.slice_mut(first..halo))?;
    let mut sent = PinnedBuffer::<f32>::zeros(&device, 2 * WIDTH)?;
    let mut received = PinnedBuffer::<f32>::zeros(&device, 2 * WIDTH)?;

    for _ in 0..STEPS {
        edges.copy(
            &now.slice(first..first + WIDTH),
            &mut sent.slice_mut(..WIDTH),
        )?;
        edges.copy(&now.slice(last..halo), &mut sent.slice_mut(WIDTH..))?;
        step(&heat, &interior, &now, &mut next, first + WIDTH..last)?;
        {
            // Each guard waits for the copies of its own buffer, and not for the kernel.
            let (sent, mut received) = (sent.read()?, received.write()?);
            send_receive_into(&sent[..WIDTH], &above, &mut received[WIDTH..], &below);
            send_receive_into(&sent[WIDTH..], &below, &mut received[..WIDTH], &above);
        }
        edges.copy(&received.slice(..WIDTH), &mut now.slice_mut(..first))?;
        edges.copy(&received.slice(WIDTH..), &mut now.slice_mut(halo..))?;
        step(&heat, &edges, &now, &mut next, first..first + WIDTH)?;
        step(&heat, &edges, &now, &mut next, last..halo)?;
        mem::swap(&mut now, &mut next);
    }

    let expected = (0..STEPS).fold(whole, |heat, _| step_on_host(&heat));
    if edges.download(&now.slice(first..halo))? != expected[own] {
        return Err(format!("rank {rank} differs from the host's result").into());
    }
    println!("rank {rank} of {ranks} on {device}: {STEPS} steps match the host's");
    Ok(())
}

/// Computes some whole rows of `next`.
fn step(
    heat: &Heat,
    stream: &Stream,
    now: &DeviceSlice<f32>,
    next: &mut DeviceSlice<f32>,
    cells: Range<usize>,
) -> hip_rt::Result<()> {
    let (from, n) = (
        now.slice(cells.start - WIDTH..cells.end + WIDTH),
        cells.len(),
    );
    let (config, to) = (LaunchConfig::cover(n, 256), &mut next.slice_mut(cells));
    heat.diffuse(stream, config, &from, to, WIDTH as u32, n as u32)
}

fn initial_heat(cells: usize) -> Vec<f32> {
    (0..cells).map(|cell| (cell * cell % 1009) as f32).collect()
}

fn step_on_host(heat: &[f32]) -> Vec<f32> {
    let cell = |index: usize| {
        let row = index - index % WIDTH;
        let sideways = heat[row + (index + WIDTH - 1) % WIDTH] + heat[row + (index + 1) % WIDTH];
        let (up, down) = (index + heat.len() - WIDTH, index + WIDTH);
        (sideways + (heat[up % heat.len()] + heat[down % heat.len()])) / 4.0
    };
    (0..heat.len()).map(cell).collect()
}
