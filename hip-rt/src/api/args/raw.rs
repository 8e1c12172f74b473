//! Launching with arguments that are laid out already, as C's launches have them.

use super::DevicePtr;
use crate::api::launch::Launch;
use crate::api::{Function, LaunchTarget, recording};
use crate::order::Use;
use crate::types::{Error, LaunchConfig, Parameters, Result};

impl Function {
    /// Queues this kernel with `arguments` as its kernarg block: each at the offset that
    /// [`kernel`](Self::kernel) gives. Only its stream orders the launch, as in HIP itself.
    ///
    /// While launches are [recorded](crate::Recording), `memory_at` is asked about all that may be
    /// an address, inside structs too. It gives the [`as_ptr`](crate::DeviceSlice::as_ptr) of the
    /// buffer that the address lies in, and that buffer is saved.
    ///
    /// # Errors
    /// Fails, with nothing queued, if `arguments` is not the kernel's explicit size, `config` does
    /// not fit the kernel, or `target` is another device's.
    ///
    /// # Safety
    /// All memory that the kernel touches must stay alive, and free of conflicting work and host
    /// access, until it has finished.
    #[inline]
    pub unsafe fn launch_raw<T: LaunchTarget>(
        &self,
        target: &T,
        config: LaunchConfig,
        arguments: &[u8],
        memory_at: impl Fn(u64) -> Option<DevicePtr<u8>>,
    ) -> Result<T::Output> {
        let (given, expected) = (arguments.len(), self.kernel().explicit_size() as usize);
        if given != expected {
            let name = self.name();
            let reason = format!("`{name}` takes {expected} bytes of arguments, not {given}");
            return Err(Error::invalid("launch_raw", reason));
        }
        let mut pointers = Vec::new();
        if recording::is_on() {
            let words = recording::possible_pointers(self.kernel(), arguments);
            pointers.extend(words.filter_map(|word| Some((word.argument, memory_at(word.value)?))));
        }
        let is_visible = |memory: &Use<'_>| {
            (memory.lease()).is_some_and(|lease| lease.is_visible_to(self.module().device().core()))
        };
        let uses: Vec<_> = (pointers.iter())
            .filter_map(|(argument, pointer)| {
                Some(Use::write(pointer.origin()?).argument(*argument))
            })
            .filter(is_visible)
            .collect();
        let launch = Launch {
            function: self,
            config,
            kernarg: arguments,
            uses: &uses,
            unchecked_pointers: true,
            parameters: &Parameters::Raw,
        };
        // SAFETY: the block is the kernel's size, and the caller vouches for its pointers.
        unsafe { target.accept(launch) }
    }
}
