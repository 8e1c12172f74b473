//! Textures and surfaces: what kernels are given.

use std::marker::PhantomData;
use std::ops::Deref;

use super::{Array, Texel, create};
use crate::api::{Device, DeviceSlice, Pitched};
use crate::driver::{Backing, MemoryKind, TextureDriver};
use crate::order::{Handle, OwnedUse, Use};
use crate::types::{Attribute, Error, Feature, Mode, Result, Sampler};

/// An array or device memory, as kernels read it with `tex2D` and the like.
///
/// A kernel's `hipTextureObject_t` is declared as `&Texture<T>`. A texture keeps its memory alive
/// but does not borrow it: each launch counts as reading that memory, and so sees earlier writes.
/// It is unspecified what a kernel reads of memory that it also writes.
#[derive(Debug)]
#[doc(alias(
    "hipTextureObject_t",
    "hipCreateTextureObject",
    "hipDestroyTextureObject"
))]
pub struct Texture<T> {
    pub(crate) object: Object,
    element: PhantomData<T>,
}

/// An array, as kernels read and write it with `surf2Dwrite` and the like.
///
/// A kernel's `hipSurfaceObject_t` is declared as `&mut Surface<T>`, or as `&Surface<T>` if it only
/// reads. A surface keeps its array alive, and launches are ordered with other work on that array.
#[derive(Debug)]
#[doc(alias(
    "hipSurfaceObject_t",
    "hipCreateSurfaceObject",
    "hipDestroySurfaceObject"
))]
pub struct Surface<T> {
    pub(crate) object: Object,
    element: PhantomData<T>,
}

#[derive(Debug)]
pub(crate) struct Object {
    /// What the kernel is given.
    pub raw: u64,
    handle: Handle,
    memory: OwnedUse,
}

impl Object {
    fn new(
        device: &Device,
        name: &'static str,
        memory: Use<'_>,
        make: impl Fn(&dyn TextureDriver) -> Result<u64>,
        destroy: impl FnOnce(&dyn TextureDriver, u64) -> Result<()> + Send + 'static,
    ) -> Result<Self> {
        let kept = memory.retain();
        let (raw, handle) = create(device, name, make, move |driver, raw| {
            let _outlives_the_object = kept;
            destroy(driver, raw)
        })?;
        Ok(Self {
            raw,
            handle,
            memory: memory.retain(),
        })
    }

    /// What a launch uses: the memory, and the object itself.
    pub(crate) fn uses(&self, mode: Mode) -> [Use<'_>; 2] {
        [
            self.memory.as_use().with_mode(mode),
            self.handle.usage(Mode::Read),
        ]
    }
}

impl<T: Texel> Texture<T> {
    /// A texture with the dimensions of `array`.
    ///
    /// # Errors
    /// Fails if `sampler` contradicts itself, or does not suit `T`.
    pub fn from_array(array: &Array<T>, sampler: Sampler) -> Result<Self> {
        let memory = array.handle.usage(Mode::Read);
        Self::new(
            array.device(),
            "Texture::from_array",
            memory,
            Backing::Array(array.raw),
            sampler,
        )
    }

    /// A 2D texture over device memory, such as that of
    /// [`Stream::zeros_pitched`](crate::Stream::zeros_pitched).
    ///
    /// # Errors
    /// Fails as [`Texture::from_slice`] and [`Texture::from_array`] do, if there are several
    /// layers, or if the pitch is not [aligned](Attribute::TexturePitchAlignment).
    pub fn from_pitched(
        image: &Pitched<impl Deref<Target = DeviceSlice<T>>>,
        sampler: Sampler,
    ) -> Result<Self> {
        const NAME: &str = "Texture::from_pitched";
        let image = image.view();
        let (slice, [width, height, depth]) = (image.as_slice(), image.extent());
        check_memory(NAME, slice)?;
        if depth != 1 {
            return Err(Error::invalid(
                NAME,
                format!("the depth is {depth}; use an `Array` for 3D"),
            ));
        }
        let pitch = image.pitch().saturating_mul(size_of::<T>());
        check_aligned(
            NAME,
            slice.device(),
            "pitch",
            pitch as u64,
            Attribute::TexturePitchAlignment,
        )?;
        if i32::try_from(pitch).is_err() {
            return Err(Error::invalid(NAME, "the pitch must be below 2 GiB"));
        }
        let backing = Backing::Rows {
            address: slice.address(),
            width,
            height,
            pitch,
        };
        Self::new(slice.device(), NAME, Use::read(slice), backing, sampler)
    }

    /// A texture for `tex1Dfetch`, over device memory.
    ///
    /// # Errors
    /// Fails if the device lacks [`Feature::Textures`], or if `slice` is empty, too long, host
    /// memory or not [aligned](Attribute::TextureAlignment).
    pub fn from_slice(slice: &DeviceSlice<T>) -> Result<Self> {
        const NAME: &str = "Texture::from_slice";
        check_memory(NAME, slice)?;
        let backing = Backing::Linear {
            address: slice.address(),
            len: slice.len(),
        };
        Self::new(
            slice.device(),
            NAME,
            Use::read(slice),
            backing,
            Sampler::new(),
        )
    }

    /// The device that it belongs to.
    pub fn device(&self) -> &Device {
        Device::of(self.object.handle.core())
    }

    fn new(
        device: &Device,
        name: &'static str,
        memory: Use<'_>,
        backing: Backing,
        sampler: Sampler,
    ) -> Result<Self> {
        sampler.check(name, T::FORMAT)?;
        let object = Object::new(
            device,
            name,
            memory,
            // SAFETY: `memory` is the backing, of this device and format, and the object keeps it.
            |driver| unsafe { driver.create_texture(backing, T::FORMAT, sampler) },
            // SAFETY: every launch that is given the texture uses its handle.
            move |driver, raw| unsafe { driver.destroy_texture(raw, backing, sampler) },
        )?;
        Ok(Self {
            object,
            element: PhantomData,
        })
    }
}

impl<T: Texel> Surface<T> {
    /// A surface with the dimensions of `array`.
    ///
    /// # Errors
    /// Fails on HIP 5.2, which has arrays and textures but no surfaces.
    pub fn new(array: &mut Array<T>) -> Result<Self> {
        let object = Object::new(
            array.device(),
            "Surface::new",
            array.handle.usage(Mode::Read),
            // SAFETY: the object keeps the array.
            |driver| unsafe { driver.create_surface(array.raw) },
            // SAFETY: every launch that is given the surface uses its handle.
            |driver, raw| unsafe { driver.destroy_surface(raw) },
        )?;
        Ok(Self {
            object,
            element: PhantomData,
        })
    }

    /// The device that it belongs to.
    pub fn device(&self) -> &Device {
        Device::of(self.object.handle.core())
    }
}

fn check_memory<T>(call: &'static str, slice: &DeviceSlice<T>) -> Result<()> {
    slice.device().require(Feature::Textures)?;
    if slice.is_empty() || Use::read(slice).place().kind != MemoryKind::Device {
        return Err(Error::invalid(
            call,
            "it takes at least one element of a device's own memory",
        ));
    }
    check_aligned(
        call,
        slice.device(),
        "address",
        slice.address(),
        Attribute::TextureAlignment,
    )
}

fn check_aligned(
    call: &'static str,
    device: &Device,
    what: &str,
    bytes: u64,
    alignment: Attribute,
) -> Result<()> {
    let alignment = device.attribute(alignment)?.max(1);
    if bytes.is_multiple_of(alignment) {
        return Ok(());
    }
    let reason = format!(
        "the {what} is not a multiple of {alignment} bytes; use a whole buffer from `Stream::zeros_pitched`"
    );
    Err(Error::invalid(call, reason))
}
