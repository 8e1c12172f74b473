//! No name, trait or operator of the user's changes what a block means.
#![deny(warnings)]

use hip_rt::{Declared, Device, Error, LaunchConfig};

/// Shadows everything that an expansion might be tempted to rely on.
#[allow(dead_code, non_camel_case_types, non_snake_case, unused_macros)]
#[allow(clippy::extra_unused_type_parameters)]
#[no_implicit_prelude]
mod hostile {
    pub struct Option<T>(T);
    pub struct Result;
    pub struct Ok;
    pub struct usize;
    pub struct i128;
    pub type i32 = ::core::primitive::u32;
    mod core {}
    mod hip_rt {}

    macro_rules! panic {
        ($($any:tt)*) => {
            0
        };
    }

    pub const fn size_of<T>() -> ::core::primitive::usize {
        0
    }

    /// Takes `self` by value, so it would come before any method that takes `&self`.
    pub trait Agreeable: ::core::marker::Sized {
        fn len(self) -> u64 {
            u64::MAX
        }
        fn require<T>(self, _: T) -> Self {
            self
        }
        fn require_default<T>(self, _: T) -> Self {
            self
        }
    }
    impl<T> Agreeable for T {}

    #[derive(::hip_rt::KernelArg)]
    pub struct Target {
        pub offset: u32,
    }

    #[::hip_rt::kernels(pub Hostile, built = "declarations")]
    unsafe extern "C" {
        #[requires(target * size_of::<u8>() <= config.len(), __check.offset <= config.len())]
        pub safe fn sized(config: Option<&[f32]>, target: i32, __check: Target);

        #[link_name = "sized"]
        #[requires(threads <= r#in.len(), threads.pow(2) <= 4)]
        pub safe fn module(r#in: &[f32], threads: i32, _: u32);

        #[cfg(any())]
        pub safe fn absent();

        #[cfg(not(any()))]
        #[cfg_attr(all(), link_name = "weigh", requires(grid.x == 1))]
        #[cfg_attr(any(), requires(false))]
        pub safe fn r#fn();

        #[cfg(any())]
        pub safe fn r#fn(would_clash: u32);
    }
}

#[test]
fn shadowed_names_do_not_weaken_a_contract() -> hip_rt::Result<()> {
    let device = Device::new(0)?;
    let (kernels, stream) = (hostile::Hostile::load(&device)?, device.stream()?);
    let (x, one) = (stream.zeros(4)?, LaunchConfig::new(1, 1));
    let launch = |n, offset| kernels.sized(&stream, one, Some(&x), n, hostile::Target { offset });
    launch(4, 4)?;
    for (n, offset) in [(5, 0), (0, 5), (-1, 0)] {
        assert!(
            matches!(launch(n, offset), Err(Error::Contract { .. })),
            "{n}, {offset}"
        );
    }
    Ok(())
}

#[test]
fn kernels_and_parameters_may_have_any_name() -> hip_rt::Result<()> {
    let device = Device::new(0)?;
    let (kernels, stream) = (hostile::Hostile::load(&device)?, device.stream()?);
    let (x, one) = (stream.zeros(4)?, LaunchConfig::new(1, 1));
    kernels.module(&stream, one, &x, 2, 0)?;
    assert!(kernels.module(&stream, one, &x, 3, 0).is_err());
    assert_eq!(Declared::module(&kernels).device(), &device);
    assert_eq!(kernels.function("fn")?.name(), "weigh");
    assert!(kernels.r#fn(&stream, LaunchConfig::new(2, 1)).is_err());
    kernels.r#fn(&stream, one)
}
