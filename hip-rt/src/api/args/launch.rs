//! Launching a kernel that was not declared.

use std::ptr;
use std::sync::atomic::Ordering::Relaxed;

use hip_rt_codeobj::Declared;

use super::{Args, Places, pack, with_declared};
use crate::api::{Function, LaunchTarget};
use crate::types::{Error, LaunchConfig, Parameters, Result, Shape};

impl Function {
    /// Queues this kernel on `target`, and returns without waiting.
    ///
    /// `args` is a tuple of [`KernelArg`](crate::KernelArg)s. It is checked against the code
    /// object as a [declaration](crate::kernels) is, but now rather than while compiling. Nothing
    /// in a tuple is inferred or coerced, so write `2.0f32`, not `2.0`.
    ///
    /// ```no_run
    /// # use hip_rt::{Device, LaunchConfig, Module};
    /// # let device = Device::new(0)?;
    /// # let stream = device.stream()?;
    /// let saxpy = Module::load(&device, "blas.co")?.function("saxpy")?;
    /// let (x, mut y) = (stream.upload(&[1.0f32; 1000])?, stream.zeros::<f32>(1000)?);
    /// // SAFETY: it reads `n` elements of `x` and updates `n` of `y`.
    /// unsafe { saxpy.launch(&stream, LaunchConfig::new(4, 256), (2.0f32, &x, &mut y, 1000u32))? };
    /// # Ok::<(), hip_rt::Error>(())
    /// ```
    ///
    /// # Errors
    /// Fails, with nothing queued, if `args` or `config` do not fit the kernel, or something
    /// belongs to another device.
    ///
    /// # Safety
    /// The kernel must touch only its arguments and its module's globals, and write no `&`
    /// argument. Memory behind a [`DevicePtr::from_address`](crate::DevicePtr::from_address) must
    /// stay alive, and free of conflicting work, until the kernel has finished.
    #[inline]
    #[doc(alias("hipModuleLaunchKernel", "hipLaunchKernel", "hipLaunchKernelGGL"))]
    pub unsafe fn launch<T: LaunchTarget, A: Args>(
        &self,
        target: &T,
        config: LaunchConfig,
        args: A,
    ) -> Result<T::Output> {
        let shapes = A::SHAPES;
        let places = match self.loaded.accepted_args.load(Relaxed) == ptr::from_ref(shapes).addr() {
            true => Places::Usual,
            false => self.accept(shapes)?,
        };
        pack(&args, |packed| {
            // SAFETY: the arguments have passed the check, and the caller vouches for the rest.
            unsafe { packed.send(target, self, places, &Parameters::Unnamed(shapes), config) }
        })
    }

    /// Checks a list of types, and remembers it by address: constants that share one are equal.
    /// The address is made odd for a list that has to be moved.
    #[cold]
    fn accept(&self, shapes: &'static &'static [&'static Shape]) -> Result<Places> {
        let (accepted, address) = (&self.loaded.accepted_args, ptr::from_ref(shapes).addr());
        if accepted.load(Relaxed) == address | 1 {
            return Ok(Places::Stated);
        }
        let name = || self.kernel().signature().instance_name();
        let places = with_declared(shapes.iter().copied(), |declared| {
            self.check_arguments(name, declared)
        })?;
        accepted.store(address | usize::from(places == Places::Stated), Relaxed);
        Ok(places)
    }

    pub(crate) fn check_arguments(
        &self,
        name: impl FnOnce() -> String,
        declared: &[Declared<'_>],
    ) -> Result<Places> {
        let kernel = self.kernel();
        if kernel.check(declared).is_ok() {
            return Ok(Places::Usual);
        }
        (kernel.check_placed(declared))
            .map(|_| Places::Stated)
            .map_err(|mismatches| Error::Arguments {
                kernel: name(),
                signature: kernel.signature().to_string(),
                mismatches,
            })
    }
}
