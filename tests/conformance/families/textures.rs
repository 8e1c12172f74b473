//! Arrays, textures and surfaces.
//!
//! The stand-in makes and copies images when asked to, but only a real GPU can sample them.

use std::env;

use hip_rt::texture::{Addressing, Array, Filter, Sampler, Surface, Texture};
use hip_rt::vector::uint2;
use hip_rt::{Declared, Feature, GrowableBuffer, LaunchConfig, PinnedBuffer, Pitched, Result};
use hip_rt_testkit::Stack;

use super::{offered, this_test};
use crate::support::{Rig, assert_refused, cover, delay};

#[hip_rt::kernels(Kernels, built = "textures")]
unsafe extern "C" {
    #[requires(2 * n <= points.len(), n <= out.len())]
    safe fn sample_2d(texture: &Texture<f32>, points: &[f32], out: &mut [f32], n: u32);

    #[requires(out.len() >= 1)]
    safe fn sample_3d(texture: &Texture<i16>, x: f32, y: f32, z: f32, out: &mut [i32]);

    #[requires(out.len() >= 1)]
    safe fn sample_layer(texture: &Texture<f32>, x: f32, y: f32, layer: i32, out: &mut [f32]);

    #[requires(n <= sums.len())]
    safe fn fetch_pairs(texture: &Texture<uint2>, sums: &mut [u32], n: u32);

    fn paint(surface: &mut Surface<f32>);
}

/// `None` if the device has no textures, or if the test has just run in a process where it does.
fn rig_with_textures() -> Result<Option<(Rig, Kernels)>> {
    let rig = Rig::new()?;
    let kernels = Kernels::load(&rig.device)?;
    let array = offered(
        &rig.device,
        Feature::Textures,
        Array::<u8>::new(&rig.device, [1]),
    )?;
    if array.is_none() && Stack::current().is_some() {
        assert!(env::var_os("HSA_STANDIN_IMAGES").is_none());
        assert!(
            this_test()
                .env("HSA_STANDIN_IMAGES", "1")
                .status()
                .unwrap()
                .success()
        );
    }
    Ok(array.map(|_| (rig, kernels)))
}

#[test]
fn arrays_hold_what_is_copied_to_them() -> Result<()> {
    let Some((rig, _)) = rig_with_textures()? else {
        return Ok(());
    };
    let (stream, late) = (&rig.stream, rig.device.stream()?);
    let mut values: Vec<i16> = (0..60).collect();
    assert_eq!(
        stream.download_array(&stream.upload_array(&values, [60])?)?,
        values
    );
    assert_eq!(
        stream.download_array(&stream.upload_array(&values, (12u32, 5))?)?,
        values
    );

    let mut array = stream.upload_array(&values, [5, 4, 3])?;
    let patch = PinnedBuffer::from_slice(&rig.device, &[-1, -2, 0, -3, -4])?;
    delay(&late)?;
    late.copy_to_array(&Pitched::new(&*patch, [2, 2], 3)?, &mut array, [3, 1, 2])?;
    (values[48], values[49], values[53], values[54]) = (-1, -2, -3, -4);
    assert_eq!(stream.download_array(&array)?, values);

    let mut part = stream.zeros_pitched([2, 1, 2])?;
    stream.copy_from_array(&array, [2, 1, 1], &mut part)?;
    assert_eq!(stream.download_pitched(&part)?, [27, 28, 47, -1]);
    assert_refused(
        stream.copy_from_array(&array, [4, 0, 0], &mut part),
        &["out of range"],
    );

    let mut layers = Array::layered(&rig.device, (3, 2, 3))?;
    stream.copy_to_array(&stream.zeros_pitched((3, 2, 3))?, &mut layers, 0)?;
    delay(&late)?;
    late.copy_between_arrays(&array, (2, 1, 1), &mut layers, (1, 1, 0), (2, 1, 2))?;
    let mut expected = [0; 18];
    (expected[4], expected[5], expected[10], expected[11]) = (27, 28, 47, -1);
    assert_eq!(stream.download_array(&layers)?, expected);
    let mut line = stream.upload_array(&[0; 3], 3)?;
    stream.copy_between_arrays(&array, (1, 1), &mut line, 1, 2)?;
    assert_eq!(stream.download_array(&line)?, [0, 6, 7]);
    assert_refused(
        stream.copy_between_arrays(&array, 0, &mut line, 2, 2),
        &["out of range"],
    );
    assert_refused(Array::<f32>::layered(&rig.device, (4, 4, 0)), &["0 layers"]);

    if let Ok(mut grown) = GrowableBuffer::new(&rig.device, 1 << 20) {
        grown.resize(stream, 1, 3u32)?;
        grown.resize(stream, 1 << 20, 4)?;
        let mut large = Array::new(&rig.device, (1024, 1024))?;
        stream.copy_to_array(&Pitched::packed(&*grown, (1024, 1024))?, &mut large, 0)?;
        assert!(stream.download_array(&large)? == stream.download(&grown)?);
    }
    assert_refused(Array::<f32>::new(&rig.device, [4, 0]), &["height is 0"]);
    assert_refused(Array::<f32>::new(&rig.device, (4, 4, -1)), &["depth"]);
    assert_refused(Array::<f32>::new(&rig.device, 1u64 << 32), &["width"]);
    assert_refused(
        stream.upload_array(&values, [7, 7]),
        &["60 elements into 49"],
    );
    drop(array);
    rig.device.trim()
}

#[test]
fn textures_are_made_only_of_what_suits_them() -> Result<()> {
    let Some((rig, kernels)) = rig_with_textures()? else {
        return Ok(());
    };
    let (stream, plain) = (&rig.stream, Sampler::new());
    let (mut bytes, image) = (
        stream.upload_array(&[1u8; 4], [2, 2])?,
        stream.zeros_pitched::<f32>([3, 3])?,
    );
    drop(Texture::from_array(&bytes, plain)?);
    rig.device.trim()?;
    assert_eq!(stream.download_array(&bytes)?, [1; 4]);
    let texture = Texture::from_pitched(&image, plain.filter(Filter::Linear))?;
    Texture::from_array(&bytes, plain.normalized_values().filter(Filter::Linear))?;
    Texture::from_slice(image.as_slice())?;
    if Stack::current() == Some(Stack::Hip5_2) {
        assert_refused(Surface::new(&mut bytes), &["newer release"]);
    } else {
        Surface::new(&mut bytes)?;
    }

    assert_refused(
        Texture::from_array(&bytes, plain.filter(Filter::Linear)),
        &["floats"],
    );
    assert_refused(
        Texture::from_array(&bytes, plain.addressing(Addressing::Wrap)),
        &["normalized_coordinates"],
    );
    assert_refused(
        Texture::from_pitched(&image, plain.normalized_values()),
        &["8 or 16 bits"],
    );
    assert_refused(
        Texture::from_pitched(&image.window([1, 0], [2, 2]), plain),
        &["address"],
    );
    assert_refused(
        Texture::from_pitched(&Pitched::packed(image.as_slice(), [3, 3])?, plain),
        &["pitch"],
    );
    assert_refused(
        Texture::from_slice(&PinnedBuffer::<f32>::zeros(&rig.device, 4)?),
        &["own memory"],
    );

    // This launch samples nothing, so it runs on the stand-in too.
    let (points, mut out) = (stream.zeros(2)?, stream.zeros(1)?);
    kernels.sample_2d(stream, cover(1), &texture, &points, &mut out, 0)?;
    if let Some(other) = rig.second_device()? {
        let (stream, kernels) = (other.stream()?, Kernels::load(&other)?);
        assert_refused(
            kernels.sample_2d(
                &stream,
                cover(1),
                &texture,
                &stream.zeros(2)?,
                &mut stream.zeros(1)?,
                0,
            ),
            &["argument 0"],
        );
    }
    if rig.is_amd() {
        let swapped = (&texture, &texture, &mut out, 0u32);
        // SAFETY: the kernel would touch nothing.
        let refusal = unsafe {
            kernels
                .function("sample_2d")?
                .launch(stream, cover(1), swapped)
        };
        assert_refused(refusal, &["argument 1"]);
    }
    drop((texture, bytes, image));
    rig.device.trim()
}

fn rig_that_samples() -> Result<Option<(Rig, Kernels)>> {
    let rig = if Stack::current().is_none() {
        rig_with_textures()?
    } else {
        None
    };
    if rig.is_none() {
        hip_rt_testkit::skip_gpu("only a real GPU samples textures");
    }
    Ok(rig)
}

#[test]
fn samplers_address_and_filter() -> Result<()> {
    let Some((rig, kernels)) = rig_that_samples()? else {
        return Ok(());
    };
    let (stream, values) = (&rig.stream, [1.0f32, 2.0, 3.0, 4.0, 10.0, 20.0, 30.0, 40.0]);
    let array = stream.upload_array(&values, [4, 2])?;
    let mut image = stream.zeros_pitched([4, 2])?;
    stream.upload_pitched(&values, &mut image)?;
    let (plain, unit) = (Sampler::new(), Sampler::new().normalized_coordinates());
    for (sampler, points, expected) in [
        (plain, [2.5, 1.5, 9.0, -3.0], [30.0, 4.0]),
        (
            plain.addressing(Addressing::Border),
            [0.5, 0.5, 4.5, 0.5],
            [1.0, 0.0],
        ),
        (
            plain.filter(Filter::Linear),
            [1.0, 0.5, 0.75, 1.0],
            [1.5, 6.875],
        ),
        (
            unit.addressing(Addressing::Wrap),
            [1.125, 0.25, -0.125, 1.75],
            [1.0, 40.0],
        ),
        (
            unit.addressing(Addressing::Mirror),
            [1.125, 0.25, -0.125, 1.75],
            [4.0, 1.0],
        ),
    ] {
        for texture in [
            Texture::from_array(&array, sampler)?,
            Texture::from_pitched(&image, sampler)?,
        ] {
            let mut out = stream.zeros(2)?;
            kernels.sample_2d(
                stream,
                cover(2),
                &texture,
                &stream.upload(&points)?,
                &mut out,
                2,
            )?;
            assert_eq!(stream.download(&out)?, expected, "{sampler:?}");
        }
    }

    let bytes = stream.upload_array(&[0u8, 255], [2, 1])?;
    let (texture, mut out) = (
        Texture::from_array(&bytes, plain.normalized_values())?,
        stream.zeros::<f32>(1)?,
    );
    let arguments = (&texture, &stream.upload(&[1.5f32, 0.5])?, &mut out, 1u32);
    // SAFETY: there is one point, and room for its value.
    unsafe {
        kernels
            .function("sample_2d")?
            .launch(stream, cover(1), arguments)
    }?;
    assert_eq!(stream.download(&out)?, [1.0]);

    let volume = stream.upload_array(&(-24..0).collect::<Vec<i16>>(), [4, 3, 2])?;
    let (texture, mut out) = (Texture::from_array(&volume, plain)?, stream.zeros(1)?);
    kernels.sample_3d(
        stream,
        LaunchConfig::new(1, 1),
        &texture,
        1.5,
        2.5,
        1.5,
        &mut out,
    )?;
    assert_eq!(stream.download(&out)?, [-3]);

    let mut layers = Array::layered(&rig.device, (4, 1, 2))?;
    stream.copy_to_array(
        &Pitched::packed(stream.upload(&values)?, (4, 1, 2))?,
        &mut layers,
        0,
    )?;
    let (texture, mut out) = (
        Texture::from_array(&layers, plain.filter(Filter::Linear))?,
        stream.zeros(1)?,
    );
    kernels.sample_layer(
        stream,
        LaunchConfig::new(1, 1),
        &texture,
        2.0,
        0.5,
        1,
        &mut out,
    )?;
    assert_eq!(stream.download(&out)?, [25.0]);
    Ok(())
}

#[test]
fn a_graph_keeps_a_texture_and_sees_later_writes_to_its_memory() -> Result<()> {
    let Some((rig, kernels)) = rig_that_samples()? else {
        return Ok(());
    };
    let (stream, late) = (&rig.stream, rig.device.stream()?);
    let (mut pairs, mut sums) = (stream.zeros::<uint2>(100)?, stream.zeros(100)?);
    let builder = rig.device.graph();
    kernels.fetch_pairs(
        &builder,
        cover(100),
        &Texture::from_slice(&pairs)?,
        &mut sums,
        100,
    )?;
    let graph = &mut builder.build()?;
    rig.device.trim()?;
    delay(&late)?;
    late.fill(&mut pairs, uint2::new(3, 4))?;
    drop(pairs);
    graph.launch(stream)?;
    assert_eq!(stream.download(&sums)?, [7; 100]);
    Ok(())
}

#[test]
fn a_surface_is_ordered_with_its_array() -> Result<()> {
    let Some((rig, kernels)) = rig_that_samples()? else {
        return Ok(());
    };
    let late = rig.device.stream()?;
    let mut array = rig.stream.upload_array(&[0.5f32; 6], [3, 2])?;
    let mut surface = Surface::new(&mut array)?;
    delay(&late)?;
    // SAFETY: there is one thread for each element.
    unsafe { kernels.paint(&late, LaunchConfig::new(1, (3, 2)), &mut surface) }?;
    drop(surface);
    assert_eq!(
        rig.stream.download_array(&array)?,
        [0.5, 1.5, 2.5, 100.5, 101.5, 102.5]
    );
    Ok(())
}
