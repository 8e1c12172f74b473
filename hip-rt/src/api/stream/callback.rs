//! Host functions in a stream.

use std::sync::Arc;

use crate::api::Stream;
use crate::base::process;
use crate::base::sync::Mutex;
use crate::types::Result;
use crate::work::Op;

impl Stream {
    /// Runs `callback` on a thread of the runtime once earlier work has finished. Later work
    /// waits for it to return.
    ///
    /// It may drop buffers, modules and streams, but any call that needs a device fails with
    /// [`Error::InCallback`](crate::Error::InCallback). A panic is reported by the panic hook and
    /// goes no further. After a device fault the callback may never run, so wait for work with an
    /// [`Event`](crate::Event). If it ends the process, older `atexit` handlers may be skipped.
    ///
    /// # Errors
    /// Fails if the device has failed, as it does after a kernel's fault.
    #[doc(alias("hipLaunchHostFunc", "hipStreamAddCallback"))]
    pub fn add_callback(&self, callback: impl FnOnce() + Send + 'static) -> Result<()> {
        // Held here too, so that after a failure the user's captures are not dropped under our lock.
        let slot = Mutex::new(Some(callback));
        let run = move || {
            let callback = slot.lock().take();
            callback.and_then(process::as_callback);
        };
        self.submit(&Op::host("callback", &Arc::new(Box::new(run)), &None))
    }
}
