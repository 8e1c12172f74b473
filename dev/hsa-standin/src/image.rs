//! Images and samplers. They can be made and copied, but the emulator cannot sample them, so GPUs
//! claim to have them only if `HSA_STANDIN_IMAGES` is set.

use std::collections::BTreeMap;
use std::env;
use std::sync::Mutex;

use crate::abi::{Out, Status, give};
use crate::agent::Agent;
use crate::copy::Pitched;
use crate::sync::lock;

/// Images and samplers by handle, which is the address of their hardware descriptor.
static OBJECTS: Mutex<BTreeMap<u64, Object>> = Mutex::new(BTreeMap::new());

struct Object {
    /// libamdhip64 copies it from the handle into its own objects.
    _descriptor: Box<[u32; 16]>,
    layout: Layout,
}

#[derive(Clone, Copy, Default)]
struct Layout {
    data: u64,
    element: u64,
    row_pitch: u64,
    slice_pitch: u64,
}

/// `hsa_ext_image_descriptor_t`.
#[repr(C)]
struct Description {
    geometry: u32,
    extent: [u64; 3],
    layers: u64,
    channel_type: u32,
    channel_order: u32,
}

impl Description {
    /// Rows and slices are packed, unless a pitch is given.
    fn layout(&self, data: u64, row_pitch: u64, slice_pitch: u64) -> Layout {
        let channel = match self.channel_type {
            0 | 2 | 8 | 11 => 1,
            1 | 3 | 9 | 12 | 14 => 2,
            _ => 4,
        };
        let channels = match self.channel_order {
            0..=2 => 1,
            3..=5 => 2,
            _ => 4,
        };
        let [width, height, _] = self.extent.map(|size| size.max(1));
        let row_pitch = row_pitch.max(width * channel * channels);
        Layout {
            data,
            element: channel * channels,
            row_pitch,
            slice_pitch: slice_pitch.max(row_pitch * height),
        }
    }
}

pub fn is_enabled() -> bool {
    env::var_os("HSA_STANDIN_IMAGES").is_some()
}

/// The part of an image that starts at a position, and the size of its elements.
pub fn at(handle: u64, [x, y, z]: [u64; 3]) -> (Pitched, u64) {
    let Layout {
        data,
        element,
        row_pitch,
        slice_pitch,
    } = lock(&OBJECTS)[&handle].layout;
    let address = data + x * element + y * row_pitch + z * slice_pitch;
    (
        Pitched {
            address,
            row_pitch,
            slice_pitch,
        },
        element,
    )
}

fn create(layout: Layout, out: Out<u64>) -> Status {
    let _descriptor = Box::new([0; 16]);
    let handle = _descriptor.as_ptr().expose_provenance() as u64;
    lock(&OBJECTS).insert(
        handle,
        Object {
            _descriptor,
            layout,
        },
    );
    give(out, handle)
}

#[unsafe(no_mangle)]
extern "C" fn hsa_ext_image_data_get_info(
    _agent: Agent,
    image: &Description,
    _access: u32,
    size_and_alignment: Out<[u64; 2]>,
) -> Status {
    let slices = image.extent[2].max(image.layers).max(1);
    give(
        size_and_alignment,
        [image.layout(0, 0, 0).slice_pitch * slices, 256],
    )
}

#[unsafe(no_mangle)]
extern "C" fn hsa_ext_image_create(
    _agent: Agent,
    image: &Description,
    data: u64,
    _access: u32,
    out: Out<u64>,
) -> Status {
    create(image.layout(data, 0, 0), out)
}

#[unsafe(no_mangle)]
extern "C" fn hsa_ext_image_create_with_layout(
    _agent: Agent,
    image: &Description,
    data: u64,
    _access: u32,
    _layout: u32,
    row_pitch: u64,
    slice_pitch: u64,
    out: Out<u64>,
) -> Status {
    create(image.layout(data, row_pitch, slice_pitch), out)
}

#[unsafe(no_mangle)]
extern "C" fn hsa_ext_image_destroy(_agent: Agent, handle: u64) -> Status {
    lock(&OBJECTS)
        .remove(&handle)
        .map_or(Status::INVALID_ARGUMENT, |_| Status::SUCCESS)
}

#[unsafe(no_mangle)]
extern "C" fn hsa_ext_sampler_create(_agent: Agent, _sampler: u64, out: Out<u64>) -> Status {
    create(Layout::default(), out)
}

#[unsafe(no_mangle)]
extern "C" fn hsa_ext_sampler_create_v2(_agent: Agent, _sampler: u64, out: Out<u64>) -> Status {
    create(Layout::default(), out)
}

#[unsafe(no_mangle)]
extern "C" fn hsa_ext_sampler_destroy(agent: Agent, handle: u64) -> Status {
    hsa_ext_image_destroy(agent, handle)
}
