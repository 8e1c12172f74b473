//! Finds the shortest paths between all pairs of nodes, with one launch for each node.

use hip_rt::{Device, LaunchConfig};
use hip_rt_examples::{check, flags};

#[hip_rt::kernels(Kernels, built = "floyd_warshall")]
unsafe extern "C" {
    // `k` is an index too, so it needs a bound as much as the lengths do.
    #[requires(k < nodes, nodes * nodes <= distance.len(), nodes * nodes <= via.len())]
    #[requires(threads.y >= nodes)]
    safe fn relax(distance: &mut [u32], via: &mut [u32], nodes: u32, k: u32);
}

/// In `via`, for a path that is one edge.
const DIRECT: u32 = u32::MAX;

fn main() -> anyhow::Result<()> {
    let [nodes] = flags([("--nodes", 48)]);
    let n = nodes as usize;
    let device = Device::new(0)?;
    let (kernels, stream) = (Kernels::load(&device)?, device.stream()?);

    let mut random = fastrand::Rng::with_seed(1);
    let weight = |i| {
        if i / n == i % n {
            0
        } else {
            random.u32(1..1000)
        }
    };
    let mut host_distance: Vec<u32> = (0..n * n).map(weight).collect();
    let mut host_via = vec![DIRECT; n * n];

    let (mut distance, mut via) = (stream.upload(&host_distance)?, stream.upload(&host_via)?);
    let config = LaunchConfig::cover((n, n), (16, 16));
    for k in 0..nodes {
        kernels.relax(&stream, config, &mut distance, &mut via, nodes, k)?;
    }

    // The host does the same while the device works.
    for k in 0..n {
        for path in 0..n * n {
            let (from, to) = (path / n, path % n);
            let detour = host_distance[from * n + k] + host_distance[k * n + to];
            if detour < host_distance[path] {
                (host_distance[path], host_via[path]) = (detour, k as u32);
            }
        }
    }
    check(&stream.download(&distance)?, &host_distance)?;
    check(&stream.download(&via)?, &host_via)
}
