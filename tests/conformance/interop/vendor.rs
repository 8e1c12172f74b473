//! A few functions that HIP and CUDA both have, under two names.

use std::ffi::{c_char, c_int, c_uint, c_void};
use std::ptr;

use hip_rt::{Backend, Feature};
use libloading::Library;

use crate::support::Rig;

pub type Handle = *mut c_void;

/// Each method needs the device to be current, and panics if the call fails.
pub struct Vendor {
    library: Library,
    is_hip: bool,
}

macro_rules! functions {
    ($(fn $name:ident($($argument:ident: $type:ty),*) = $hip:ident | $cuda:ident;)*) => {
        #[allow(clippy::too_many_arguments)]
        impl Vendor {$(
            pub unsafe fn $name(&self, $($argument: $type),*) {
                let name = if self.is_hip { stringify!($hip) } else { stringify!($cuda) };
                type Function = unsafe extern "C" fn($($type),*) -> c_uint;
                // SAFETY: both vendors declare it so; the rest is the caller's.
                let status = unsafe {
                    self.library.get::<Function>(name.as_bytes()).unwrap()($($argument),*)
                };
                assert_eq!(status, 0, "{name} failed");
            }
        )*}
    };
}

functions! {
    fn allocate(memory: &mut *mut u32, bytes: usize) = hipMalloc | cuMemAlloc_v2;
    fn free(memory: *mut u32) = hipFree | cuMemFree_v2;
    fn fill(to: *mut u32, value: u32, len: usize, stream: Handle) = hipMemsetD32Async | cuMemsetD32Async;
    fn copy(to: *mut u32, from: *const u32, bytes: usize, stream: Handle) = hipMemcpyDtoDAsync | cuMemcpyDtoDAsync_v2;
    fn create_stream(stream: &mut Handle, flags: c_uint, priority: c_int) = hipStreamCreateWithPriority | cuStreamCreateWithPriority;
    fn destroy_stream(stream: Handle) = hipStreamDestroy | cuStreamDestroy_v2;
    fn synchronize(stream: Handle) = hipStreamSynchronize | cuStreamSynchronize;
    fn wait(stream: Handle, event: Handle, flags: c_uint) = hipStreamWaitEvent | cuStreamWaitEvent;
    fn create_event(event: &mut Handle, flags: c_uint) = hipEventCreateWithFlags | cuEventCreate;
    fn destroy_event(event: Handle) = hipEventDestroy | cuEventDestroy_v2;
    fn record(event: Handle, stream: Handle) = hipEventRecord | cuEventRecord;
    fn begin_capture(stream: Handle, mode: c_uint) = hipStreamBeginCapture | cuStreamBeginCapture_v2;
    fn end_capture(stream: Handle, graph: &mut Handle) = hipStreamEndCapture | cuStreamEndCapture;
    fn destroy_graph(graph: Handle) = hipGraphDestroy | cuGraphDestroy;
    fn find_function(function: &mut Handle, module: Handle, name: *const c_char) = hipModuleGetFunction | cuModuleGetFunction;
    fn launch(
        function: Handle, gx: u32, gy: u32, gz: u32, bx: u32, by: u32, bz: u32, shared_bytes: u32,
        stream: Handle, parameters: *mut Handle, extra: *mut Handle
    ) = hipModuleLaunchKernel | cuLaunchKernel;
}

const NON_BLOCKING: c_uint = 1;
pub const GLOBAL_CAPTURE: c_uint = 0;

impl Vendor {
    /// `None` if the device lacks `feature`, or has no vendor's library behind it.
    pub fn with(rig: &Rig, feature: Feature) -> Option<Self> {
        let path = match rig.device.backend() {
            _ if !rig.device.supports(feature) => return None,
            Backend::Rocm => hip_sys::Hip::load().unwrap().path(),
            Backend::Cuda => "libcuda.so.1".as_ref(),
            _ => return None,
        };
        Some(Self {
            // SAFETY: hip-rt has loaded it already.
            library: unsafe { Library::new(path) }.unwrap(),
            is_hip: rig.is_amd(),
        })
    }

    pub fn new_stream(&self, priority: c_int) -> Handle {
        let mut stream = ptr::null_mut();
        // SAFETY: it only creates a stream.
        unsafe { self.create_stream(&mut stream, NON_BLOCKING, priority) };
        stream
    }

    /// Makes `later` wait for the work so far on `earlier`.
    pub unsafe fn follow(&self, later: Handle, earlier: Handle) {
        let mut event = ptr::null_mut();
        // SAFETY: the caller's streams are live, and the event may go once the wait is queued.
        unsafe {
            self.create_event(&mut event, 0);
            self.record(event, earlier);
            self.wait(later, event, 0);
            self.destroy_event(event);
        }
    }

    /// Launches `gather` with one input.
    pub unsafe fn gather(
        &self,
        function: Handle,
        stream: Handle,
        (from, to): (*const u32, *mut u32),
        (salt, delay): (u32, u32),
    ) {
        let none = ptr::null::<u32>();
        let pointers = [from, none, none, to.cast_const()];
        let pointers = pointers.iter().map(|at| ptr::from_ref(at).cast());
        let parameters = pointers.chain([&salt, &delay].map(|at| ptr::from_ref(at).cast()));
        let mut parameters: Vec<Handle> = parameters.map(<*const c_void>::cast_mut).collect();
        let (parameters, extra) = (parameters.as_mut_ptr(), ptr::null_mut());
        // SAFETY: these are its parameters; the rest is the caller's.
        unsafe { self.launch(function, 1, 1, 1, 1, 1, 1, 0, stream, parameters, extra) }
    }
}

impl Rig {
    /// Runs the vendor's calls with the device current.
    pub fn current<T>(&self, calls: impl FnOnce() -> T) -> T {
        self.stream.lend((), |_, ()| calls()).unwrap()
    }
}
