//! Graphs, and launches that cooperate or span devices.

mod cooperative;
mod copies;
mod edges;
mod from_fn;
mod lifetimes;
mod multi_launch;
mod nodes;
mod temporaries;
mod updates;

use std::fmt::Debug;

use hip_rt::{Device, Feature, LaunchConfig, Module, Result};

use crate::support::{Rig, assert_refused};

#[hip_rt::kernels(pub Nodes)]
unsafe extern "C" {
    #[requires(threads.x == 1, a.len() <= 1, b.len() <= 1, c.len() <= 1, out.len() == 1)]
    pub safe fn gather(
        a: Option<&[u32]>,
        b: Option<&[u32]>,
        c: Option<&[u32]>,
        out: &mut [u32],
        salt: u32,
        delay: u32,
    );

    /// It must be launched cooperatively.
    #[requires(threads.x == data.len())]
    pub fn rotate_blocks(data: &mut [u32], rounds: u32);

    pub fn sum_across_devices(slots: *mut u32, sum: &mut [u32], rank: u32, ranks: u32, value: u32);
}

#[hip_rt::kernels(pub Mailbox)]
unsafe extern "C" {
    static mut mailbox: u32;

    pub safe fn post(value: u32);

    #[requires(out.len() == 1)]
    pub safe fn collect(out: &mut [u32]);
}

/// Gives a declared type an `on`, which loads a new instance of the image of that name.
macro_rules! instances {
    ($type:ty, $name:literal) => {
        impl $type {
            pub fn on(device: &Device) -> Result<Self> {
                let image: &[u8] = match device.properties().target.starts_with("gfx") {
                    true => include_bytes!(concat!(env!("OUT_DIR"), "/hip-rt/", $name, ".co")),
                    false => include_bytes!(concat!(env!("OUT_DIR"), "/hip-rt/", $name, ".ptx")),
                };
                // SAFETY: the declarations are those of the image's source.
                unsafe { Self::bind(&Module::from_bytes(device, image)?) }
            }
        }
    };
}

instances!(Nodes, "graphs");
instances!(Mailbox, "mailbox");

/// A delay for `gather` that is long enough for another kernel to overtake it.
pub const SLOW: u32 = 20_000;

pub fn one_thread() -> LaunchConfig {
    LaunchConfig::new(1, 1)
}

impl Rig {
    /// Whether the device has `feature`. If not, `refused` must say so, and the test is over.
    pub fn has<T: Debug>(&self, feature: Feature, refused: impl FnOnce() -> Result<T>) -> bool {
        let supported = self.device.supports(feature);
        if !supported {
            assert_refused(refused(), &["does not support", &feature.to_string()]);
        }
        supported
    }
}

// Every handle can cross threads.
const _: () = {
    const fn check<T: Send + Sync>() {}
    check::<(hip_rt::Graph, hip_rt::GraphBuilder, hip_rt::Node)>();
    check::<(hip_rt::NodeUpdate<'_>, hip_rt::MultiLaunch<'_>)>();
};
