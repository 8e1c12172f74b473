//! Reads an image through a texture, whose sampler wraps coordinates that fall outside it.

use hip_rt::texture::{Addressing, Sampler, Texture};
use hip_rt::{Device, Feature, LaunchConfig};
use hip_rt_examples::{check, flags, skip};

#[hip_rt::kernels(Kernels, built = "texture_management")]
unsafe extern "C" {
    // The sampler keeps every read inside the texture, and 255 / 37 is the last bin.
    #[requires(bins.len() >= 7, threads.y >= width)]
    safe fn histogram(image: &Texture<u8>, width: u32, bins: &mut [u32]);
}

fn main() -> anyhow::Result<()> {
    let [half] = flags([("--half-width", 128)]);
    let width = 2 * half as usize;
    let device = Device::new(0)?;
    if !device.supports(Feature::Textures) {
        skip(format!("{device} has no textures"));
    }
    let (kernels, stream) = (Kernels::load(&device)?, device.stream()?);

    let pixels: Vec<u8> = (0..width * width).map(|i| i as u8).collect();
    let array = stream.upload_array(&pixels, [width, width])?;
    let sampler = Sampler::new().normalized_coordinates();
    let image = Texture::from_array(&array, sampler.addressing(Addressing::Wrap))?;
    let mut bins = stream.zeros(7)?;
    let config = LaunchConfig::cover((width, width), (16, 16));
    kernels.histogram(&stream, config, &image, width as u32, &mut bins)?;

    // The kernel starts from the centre, so only wrapping lets it see each pixel once.
    let mut expected = [0; 7];
    for pixel in pixels {
        expected[usize::from(pixel / 37)] += 1;
    }
    check(&stream.download(&bins)?, &expected)
}
