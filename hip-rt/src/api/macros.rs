//! The macros, re-exported here so that their documentation can link to this crate.

/// Declares kernels, and generates a type with a checked launcher for each.
///
/// ```no_run
/// # use hip_rt::{Device, LaunchConfig, Module};
/// #[hip_rt::kernels(pub Blas)]
/// unsafe extern "C" {
///     #[requires(n <= x.len(), n <= y.len())]
///     pub safe fn saxpy(a: f32, x: &[f32], y: &mut [f32], n: u32);
/// }
///
/// # let device = Device::new(0)?;
/// # let stream = device.stream()?;
/// let blas = unsafe { Blas::bind(&Module::load(&device, "blas.co")?)? };
/// let (x, mut y) = (stream.upload(&[1.0; 1000])?, stream.zeros(1000)?);
/// blas.saxpy(&stream, LaunchConfig::cover(1000, 256), 2.0, &x, &mut y, 1000)?;
/// # Ok::<(), hip_rt::Error>(())
/// ```
///
/// The block's `unsafe` makes one promise: whenever its contract holds, a `safe fn` touches only
/// its arguments and its module's globals, and writes no `&` argument. `docs/kernels.md` in the
/// repository is the full reference.
///
/// # The attribute
///
/// | | |
/// |---|---|
/// | `#[kernels(pub Blas)]` | The type has `unsafe fn bind(&Module)`, which checks every declaration. |
/// | `#[kernels(Blas, image = "blas.co")]` | It also has `fn load(&Device)`. The file, a path from the crate's manifest, is embedded and checked while compiling. |
/// | `image = ["blas.co", "blas.ptx"]` | `load` takes the first file that suits the device. |
/// | `built = "blas"` | The same for the output of hip-rt-build. |
///
/// The type also implements [`Declared`](crate::Declared).
///
/// # Items
///
/// | | |
/// |---|---|
/// | `safe fn`, `fn` | A launcher, which takes a [`LaunchTarget`](crate::LaunchTarget) and a [`LaunchConfig`](crate::LaunchConfig) first. Without `safe` it is `unsafe` to call. |
/// | `&[T]`, `&mut [T]`, `Option` of either | A [`DeviceSlice`](crate::DeviceSlice), passed as one pointer. |
/// | `&IndexBuffer<T>` | An [`IndexBuffer`](crate::IndexBuffer), whose `bound()` the contract can use. |
/// | `#[may_alias(a, b)] out: &mut [T]` | The launcher also takes [`InPlace`](crate::InPlace) for `a` or `b`, and passes `out` there. |
/// | `#[len_of(x, y)] n: u32` | The launcher passes the length of `x`, which `y` must share. |
/// | `*const T`, `*mut T` | A [`DevicePtr`](crate::DevicePtr). Not in a `safe fn`. |
/// | any other parameter | A [`KernelArg`](trait@crate::KernelArg), by value. |
/// | `static x: T;`, `static mut x: T;` | A method that gives the [`Global`](crate::Global). Kernels write only a `static mut`. |
/// | `unsafe static`, `unsafe static mut` | The same, but `unsafe` to call: for a pointer or an index that kernels trust. |
/// | `#[link_name = "ns::triad<float>"]` | The name in the C++ source, or the linker's. |
/// | `#[instantiate(T = [f32, f64] as Real, N = [32, 64])]` | The instances of a generic `fn`. `Real` becomes a sealed trait. |
/// | `#[requires(...)]` | The contract. |
/// | `#[condition(fits(x, n) = n <= x.len())]` | On the block: a name that its contracts can call. |
///
/// # Contracts
///
/// A clause may use integer and `bool` arguments and fields, `x.len()`, `aligned(x, 16)`,
/// `ids.bound()`, `grid`, `block` and `threads` (each `.x`, `.y`, `.z`), `shared_bytes`, `warp_size`,
/// `cooperative`, constants and `size_of::<T>()`, with Rust's operators and `if`. It is evaluated
/// exactly, before each launch; if it is false or overflows, the launch fails with
/// [`Error::Contract`](crate::Error::Contract).
///
/// A `safe fn` must mention the length of every slice and the bound of every index buffer, and gets
/// three more demands:
///
/// | Default | Lifted by |
/// |---|---|
/// | A signed argument that the contract uses is not negative. | a lower bound: `n >= -4` |
/// | There is one thread along Y, and along Z. | a mention of that axis, other than as `== 1` or `<= 1` |
/// | Each length plus the number of threads fits `i32`. | an upper bound above 2³¹: `x.len() <= usize::MAX` |
pub use hip_rt_macros::kernels;

/// Lets a struct or an enum be passed to a kernel by value.
///
/// A struct is sent as C would lay it out, whatever its layout in Rust, with zeros as padding.
/// `#[repr(align(N))]` and `#[repr(packed)]` stand for their C++ counterparts, and an empty struct
/// takes one byte. Each field must be a [`KernelArg`](trait@crate::KernelArg); borrowed device
/// memory is ordered as it is for any argument.
///
/// An enum has no fields, and is sent as its integer `repr`, or as an `int` for `#[repr(C)]`.
///
/// ```
/// use hip_rt::{DeviceSlice, KernelArg};
///
/// #[derive(KernelArg)]
/// #[repr(u8)]
/// enum Edge { Clamp, Wrap }
///
/// /// `template <class T> struct Image { const T* pixels; unsigned width; Edge edge; };`
/// #[derive(KernelArg)]
/// struct Image<'a, T> {
///     pixels: &'a DeviceSlice<T>,
///     width: u32,
///     edge: Edge,
/// }
/// ```
pub use hip_rt_macros::KernelArg;
