//! Finds the motion between two frames by Horn and Schunck's method, from coarse to fine.
//!
//! Several kernels hand buffers on to each other, and nothing returns to the host until the end.

use std::mem;

use hip_rt::vector::{float2, float3};
use hip_rt::{Device, DeviceBuffer, DeviceSlice, LaunchConfig, Result, Stream};
use hip_rt_examples::flags;

// The flow is data, so no contract can bound it: the kernels clamp what they compute from it.
#[hip_rt::kernels(Kernels, built = "optical_flow")]
unsafe extern "C" {
    #[requires(coarse.len() == width * width, fine.len() == 4 * coarse.len(), threads.y >= width)]
    safe fn halve(fine: &[f32], coarse: &mut [f32], width: u32);

    #[requires(coarse.len() == width * width, fine.len() == 4 * coarse.len(), threads.y >= width)]
    safe fn enlarge(coarse: &[float2], fine: &mut [float2], width: u32);

    #[requires(flow.len() == width * width, lines.len() == flow.len(), threads.y >= width)]
    #[requires(before.len() == flow.len(), after.len() == flow.len())]
    safe fn linearise(
        before: &[f32],
        after: &[f32],
        flow: &[float2],
        lines: &mut [float3],
        width: u32,
    );

    #[requires(flow.len() == width * width, lines.len() == flow.len(), threads.y >= width)]
    #[requires(next.len() == flow.len())]
    safe fn sweep(
        lines: &[float3],
        flow: &[float2],
        next: &mut [float2],
        width: u32,
        smoothness: f32,
    );
}

const MOTION: float2 = float2::new(3.5, -2.25);
const SMOOTHNESS: f32 = 0.2;

struct Solver {
    kernels: Kernels,
    stream: Stream,
    warps: u32,
    sweeps: u32,
}

impl Solver {
    fn flow(
        &self,
        before: &DeviceSlice<f32>,
        after: &DeviceSlice<f32>,
    ) -> Result<DeviceBuffer<float2>> {
        let Self {
            kernels, stream, ..
        } = self;
        let (pixels, width) = (before.len(), before.len().isqrt() as u32);
        let config = LaunchConfig::cover((width, width), (32, 6));

        let mut flow = stream.zeros(pixels)?;
        if width >= 32 && width.is_multiple_of(2) {
            let coarse = self.flow(&self.halved(before)?, &self.halved(after)?)?;
            kernels.enlarge(stream, config, &coarse, &mut flow, width / 2)?;
        }
        let (mut lines, mut next) = (stream.alloc(pixels)?, stream.alloc(pixels)?);
        for _ in 0..self.warps {
            kernels.linearise(stream, config, before, after, &flow, &mut lines, width)?;
            for _ in 0..self.sweeps {
                kernels.sweep(stream, config, &lines, &flow, &mut next, width, SMOOTHNESS)?;
                mem::swap(&mut flow, &mut next);
            }
        }
        Ok(flow)
    }

    fn halved(&self, fine: &DeviceSlice<f32>) -> Result<DeviceBuffer<f32>> {
        let Self {
            kernels, stream, ..
        } = self;
        let (mut coarse, width) = (stream.alloc(fine.len() / 4)?, fine.len().isqrt() as u32 / 2);
        let config = LaunchConfig::cover((width, width), (32, 6));
        kernels.halve(stream, config, fine, &mut coarse, width)?;
        Ok(coarse)
    }
}

fn main() -> anyhow::Result<()> {
    let [width, warps, sweeps] = flags([("--width", 64), ("--warps", 3), ("--sweeps", 20)]);
    let width = width as usize;
    let device = Device::new(0)?;
    let (kernels, stream) = (Kernels::load(&device)?, device.stream()?);

    // The second frame is the first, moved by a known amount.
    let frame = |time: f32| {
        let pixel = |i: usize| {
            let x = ((i % width) as f32 - time * MOTION.x) * 20.0 / width as f32;
            let y = ((i / width) as f32 - time * MOTION.y) * 20.0 / width as f32;
            width as f32 / 64.0 * ((x + 0.3 * y).sin() + (0.8 * y - 0.4 * x).cos())
        };
        stream.upload(&Vec::from_iter((0..width * width).map(pixel)))
    };
    let (before, after) = (frame(0.0)?, frame(1.0)?);
    let solver = Solver {
        kernels,
        stream,
        warps,
        sweeps,
    };
    let flow = solver.stream.download(&solver.flow(&before, &after)?)?;

    let miss = |found: &float2| f64::from((found.x - MOTION.x).abs() + (found.y - MOTION.y).abs());
    let error = flow.iter().map(miss).sum::<f64>() / flow.len() as f64;
    println!("The motion is off by {error:.3} pixels on average.");
    anyhow::ensure!(error < 0.05, "the limit is 0.05");
    println!("Validation passed.");
    Ok(())
}
