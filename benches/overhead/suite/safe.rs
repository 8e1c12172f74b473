//! hip-rt's side.

use hip_rt::{Device, DeviceBuffer, LaunchConfig, Stream};

use super::Result;
use super::work::{BLOCK, Runtime};

#[hip_rt::kernels(pub Kernels, built = "overhead")]
unsafe extern "C" {
    #[requires(n <= out.len(), n <= x.len(), n <= y.len())]
    pub safe fn triad(out: &mut [f32], x: &[f32], y: &[f32], n: u32);
}

pub struct Safe {
    pub device: Device,
    pub kernels: Kernels,
}

impl Safe {
    pub fn new(device: &Device) -> Result<Self> {
        Ok(Self {
            device: device.clone(),
            kernels: Kernels::load(device)?,
        })
    }
}

impl Runtime for Safe {
    const NAME: &'static str = "hip-rt";
    type Stream = Stream;
    type Buffer = DeviceBuffer<f32>;

    fn stream(&self) -> Result<Stream> {
        Ok(self.device.stream()?)
    }

    fn synchronize(&self, stream: &Stream) -> Result<()> {
        Ok(stream.synchronize()?)
    }

    fn alloc(&self, stream: &Stream, len: usize) -> Result<Self::Buffer> {
        Ok(stream.alloc(len)?)
    }

    fn upload(&self, stream: &Stream, from: &[f32], to: &mut Self::Buffer) -> Result<()> {
        Ok(stream.upload_into(from, to)?)
    }

    fn download(&self, stream: &Stream, from: &Self::Buffer, to: &mut [f32]) -> Result<()> {
        Ok(stream.download_into(from, to)?)
    }

    fn download_new(&self, stream: &Stream, from: &Self::Buffer) -> Result<Vec<f32>> {
        Ok(stream.download(from)?)
    }

    // Apart from the loop, so that a profiler counts it by name.
    #[inline(never)]
    fn triad(&self, on: &Stream, out: &mut Self::Buffer, [x, y]: [&Self::Buffer; 2]) -> Result<()> {
        let n = out.len() as u32;
        Ok((self.kernels).triad(on, LaunchConfig::cover(n, BLOCK), out, x, y, n)?)
    }
}
