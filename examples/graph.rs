//! Describes some work once as a graph, replays it, and changes one node between replays.

use hip_rt::{Device, LaunchConfig};
use hip_rt_examples::{check, flags};

#[hip_rt::kernels(Blas, built = "saxpy")]
unsafe extern "C" {
    #[requires(n <= x.len(), n <= y.len())]
    safe fn saxpy(a: f32, x: &[f32], y: &mut [f32], n: u32);
}

fn main() -> anyhow::Result<()> {
    let [n] = flags([("--size", 10_000)]);
    let device = Device::new(0)?;
    let (blas, stream) = (Blas::load(&device)?, device.stream()?);
    let len = n as usize;
    let (mut x, mut y, mut total) = (stream.alloc(len)?, stream.alloc(len)?, stream.zeros(len)?);
    let config = LaunchConfig::cover(n, 256);

    // The same launchers add nodes. Edges follow from what each reads and writes, so the two fills
    // may run together.
    let builder = device.graph();
    builder.fill(&mut x, 1.0)?;
    builder.fill(&mut y, 5.0)?;
    let scale = blas.saxpy(&builder, config, 2.0, &x, &mut y, n)?;
    blas.saxpy(&builder, config, 1.0, &y, &mut total, n)?;
    let mut graph = builder.build()?;
    println!("{}", graph.to_dot());

    for _ in 0..10 {
        graph.launch(&stream)?;
    }
    check(&stream.download(&total)?, &vec![70.0; len])?;

    blas.saxpy(&graph.update(scale), config, 25.0, &x, &mut y, n)?;
    graph.launch(&stream)?;
    check(&stream.download(&total)?, &vec![100.0; len])
}
