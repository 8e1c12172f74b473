//! Solves Maxwell's equations on a Yee grid, with a stream for each of the three components.
//!
//! Each update reads what the other two streams wrote, yet there is no event here: `&` and `&mut`
//! order the work, inside struct arguments too.

use std::f32::consts::TAU;

use hip_rt::{Device, DeviceSlice, KernelArg, LaunchConfig};
use hip_rt_examples::{check_close, flags};

#[derive(Clone, Copy, KernelArg)]
#[repr(u8)]
enum Axis {
    X,
    Y,
    Z,
}

#[derive(KernelArg)]
struct Difference<'a> {
    field: &'a DeviceSlice<f32>,
    axis: Axis,
}

#[derive(Clone, Copy, KernelArg)]
struct Step {
    width: u32,
    courant: f32,
    forward: bool,
}

#[hip_rt::kernels(Kernels, built = "fdtd")]
unsafe extern "C" {
    #[requires(field.len() == step.width.pow(3), decay.is_none() || decay.len() == field.len())]
    #[requires(plus.field.len() == field.len(), minus.field.len() == field.len())]
    #[requires(threads.y >= step.width, threads.z >= step.width)]
    safe fn advance(
        field: &mut [f32],
        decay: Option<&[f32]>,
        plus: Difference<'_>,
        minus: Difference<'_>,
        step: Step,
    );
}

/// The time step, in cells that light crosses: 0.99 of the limit, 1/√3.
const COURANT: f32 = 0.5716;

fn main() -> anyhow::Result<()> {
    let [width, steps] = flags([("--width", 16), ("--steps", 20)]);
    let (n, cells) = (width as usize, (width as usize).pow(3));
    let device = Device::new(0)?;
    let kernels = Kernels::load(&device)?;
    let streams = [device.stream()?, device.stream()?, device.stream()?];

    let source = n / 4 * (1 + n + n * n);
    let host_decay: Vec<f32> = (0..cells).map(|i| decay_at(i, n)).collect();
    let decay = streams[0].upload(&host_decay)?;
    let zeros = || streams[0].zeros::<f32>(cells);
    let (mut e, mut h) = (
        [zeros()?, zeros()?, zeros()?],
        [zeros()?, zeros()?, zeros()?],
    );
    let config = LaunchConfig::cover((n, n, n), (16, 4, 4));

    for time in 0..steps {
        streams[2].fill(&mut e[2].slice_mut(source..=source), signal(time))?;
        for forward in [true, false] {
            let (to, from, decay) = match forward {
                true => (&mut h, &e, None),
                false => (&mut e, &h, Some(&*decay)),
            };
            let difference = |component: usize, axis: usize| Difference {
                field: &from[component % 3],
                axis: [Axis::X, Axis::Y, Axis::Z][axis % 3],
            };
            let step = Step {
                width,
                courant: COURANT,
                forward,
            };
            for (c, stream) in streams.iter().enumerate() {
                let (plus, minus) = (difference(c + 2, c + 1), difference(c + 1, c + 2));
                kernels.advance(stream, config, &mut to[c], decay, plus, minus, step)?;
            }
        }
    }

    let expected = on_the_host(n, steps, source, &host_decay);
    for (component, expected) in e.iter().zip(expected) {
        check_close(&streams[0].download(component)?, &expected, 1e-4)?;
    }
    Ok(())
}

/// A wave 15 cells long, which is 2 GHz for cells of 1 cm.
fn signal(time: u32) -> f32 {
    (TAU * time as f32 * COURANT / 15.0).sin()
}

/// How much of the electric field survives a step: none in a metal cube, and less near the walls.
fn decay_at(i: usize, n: usize) -> f32 {
    let position = [i % n, i / n % n, i / n / n].map(|x| (x as f32 + 0.5) / n as f32);
    if position.iter().all(|x| (0.47..0.63).contains(x)) {
        return 0.0;
    }
    let depth = position.map(|x| ((x - 0.5).abs() - 0.375).max(0.0) * 8.0);
    (-depth.iter().map(|d| d.powi(3)).sum::<f32>()).exp()
}

/// The electric field at the end.
fn on_the_host(n: usize, steps: u32, source: usize, decay: &[f32]) -> [Vec<f32>; 3] {
    let [mut e, mut h] = [(); 2].map(|()| [(); 3].map(|()| vec![0.0; decay.len()]));
    let strides = [1, n, n * n];
    let ahead =
        |f: &[f32], i: usize, s: usize| if i / s % n < n - 1 { f[i + s] } else { 0.0 } - f[i];
    let behind =
        |f: &[f32], i: usize, s: usize| f[i] - if i % (s * n) >= s { f[i - s] } else { 0.0 };
    let rotations = [(0, 1, 2), (1, 2, 0), (2, 0, 1)];
    for time in 0..steps {
        e[2][source] = signal(time);
        for (x, y, z) in rotations {
            for (i, h) in h[x].iter_mut().enumerate() {
                *h -= COURANT * (ahead(&e[z], i, strides[y]) - ahead(&e[y], i, strides[z]));
            }
        }
        for (x, y, z) in rotations {
            for (i, e) in e[x].iter_mut().enumerate() {
                *e += COURANT * (behind(&h[z], i, strides[y]) - behind(&h[y], i, strides[z]));
                *e *= decay[i];
            }
        }
    }
    e
}
