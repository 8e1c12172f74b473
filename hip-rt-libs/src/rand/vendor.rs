//! Random numbers through rocRAND and cuRAND, which differ in little but names.

use std::sync::Mutex;

use hip_rt::library::Lent;
use hip_rt::{Device, Result};

use super::{Distribution, Draw};
use crate::element::Type;
use crate::engine::{Handle, Opened, Vendor, lock, pointer};

impl Draw {
    /// The size of the workspace in which it is made, to be copied from there; 0 if it is made in
    /// place. cuRAND fills only whole pairs, and rocRAND's numbers depend on their alignment.
    fn detour(&self) -> usize {
        match self.distribution.takes(self.bytes) {
            bytes if bytes == self.bytes && self.address.is_multiple_of(16) => 0,
            bytes => bytes,
        }
    }
}

macro_rules! generator {
    (
        $library:ident, $philox:ident, state_on_device: $has_state:literal,
        handle: $create:ident $destroy:ident,
        set: $set_stream:ident $set_seed:ident $set_offset:ident,
        words: $words:ident,
        uniform: $uniform:ident $uniform_double:ident,
        normal: $normal:ident $normal_double:ident,
    ) => {
        struct Generator {
            api: &'static Functions,
            handle: Handle,
            /// The offset from which it would go on, if that is known. This also locks the handle.
            position: Mutex<Option<u64>>,
        }

        pub(in crate::rand) fn open(device: &Device) -> Opened<Draw> {
            let api = crate::bindings::$library.load(device)?;
            // SAFETY: it gets a place for the handle, with the device current.
            let create = || Handle::new(|new| unsafe { api.$create(new, $philox) });
            let (handle, position) = (device.with_current(create)?, Mutex::new(None));
            Ok(Box::new(Generator {
                api,
                handle,
                position,
            }))
        }

        impl Vendor<Draw> for Generator {
            fn is_exclusive(&self) -> bool {
                $has_state
            }

            fn workspace(&self, _: &Device, draw: &Draw) -> Result<usize> {
                Ok(draw.detour())
            }

            unsafe fn queue(&self, draw: &Draw, lent: &Lent<'_>) -> Result<()> {
                let mut position = lock(&self.position);
                let (api, handle, distribution) = (self.api, self.handle.get(), draw.distribution);
                let len = distribution.takes(draw.bytes) / distribution.sizes()[0];
                let to = match draw.detour() {
                    0 => draw.address,
                    _ => lent.workspace().0.addr() as u64,
                };
                // SAFETY: the handle is locked, and `len` numbers fit in what is lent at `to`.
                unsafe {
                    api.$set_stream(handle, lent.stream().cast())?;
                    if position.take() != Some(draw.offset) {
                        api.$set_seed(handle, draw.seed)?;
                        api.$set_offset(handle, draw.offset)?;
                    }
                    match distribution {
                        Distribution::Words => api.$words(handle, pointer(to), len),
                        Distribution::Uniform(Type::F32) => api.$uniform(handle, pointer(to), len),
                        Distribution::Uniform(_) => api.$uniform_double(handle, pointer(to), len),
                        Distribution::Normal(Type::F32, [mean, spread]) => {
                            api.$normal(handle, pointer(to), len, mean as f32, spread as f32)
                        }
                        Distribution::Normal(_, [mean, spread]) => {
                            api.$normal_double(handle, pointer(to), len, mean, spread)
                        }
                    }?;
                }
                // After doubles, cuRAND goes on from a place that no offset names.
                let is_in_step = $has_state && distribution.sizes()[0] == 4;
                *position = is_in_step.then(|| draw.offset + len as u64);
                match to == draw.address {
                    true => Ok(()),
                    false => lent.copy(to, draw.address, draw.bytes),
                }
            }
        }

        impl Drop for Generator {
            fn drop(&mut self) {
                // SAFETY: a resource is dropped after its work.
                _ = unsafe { self.api.$destroy(self.handle.get()) };
            }
        }
    };
}

pub(super) mod rocm {
    use super::*;
    use crate::bindings::rocrand::*;

    generator! {
        ROCRAND, ROCRAND_RNG_PSEUDO_PHILOX4_32_10, state_on_device: false,
        handle: rocrand_create_generator rocrand_destroy_generator,
        set: rocrand_set_stream rocrand_set_seed rocrand_set_offset,
        words: rocrand_generate,
        uniform: rocrand_generate_uniform rocrand_generate_uniform_double,
        normal: rocrand_generate_normal rocrand_generate_normal_double,
    }
}

pub(super) mod cuda {
    use super::*;
    use crate::bindings::curand::*;

    // It waits for the whole device whenever it is given an offset.
    generator! {
        CURAND, CURAND_RNG_PSEUDO_PHILOX4_32_10, state_on_device: true,
        handle: curandCreateGenerator curandDestroyGenerator,
        set: curandSetStream curandSetPseudoRandomGeneratorSeed curandSetGeneratorOffset,
        words: curandGenerate,
        uniform: curandGenerateUniform curandGenerateUniformDouble,
        normal: curandGenerateNormal curandGenerateNormalDouble,
    }
}
