//! The raw driver's side. HIP's calls mirror CUDA's, so one table of functions serves both.
//!
//! Nothing here is ordered or kept alive: each row waits before it drops or reads anything.

use std::ffi::{c_char, c_int, c_uint};
use std::ops::{Deref, DerefMut};
use std::{ptr, slice};

use hip_rt::Backend;
use libloading::Library;

use super::Result;
use super::work::{BLOCK, HostMemory, Runtime};

/// Any of the driver's pointers, device addresses included.
type Handle = usize;

const NON_BLOCKING: c_uint = 1;
const DISABLE_TIMING: c_uint = 2;
const HIP_HOST_COHERENT: c_uint = 0x4000_0000;
const NOT_READY: c_int = 600;

macro_rules! api {
    ($($name:ident = $cuda:ident | $hip:ident ($($type:ty),*);)*) => {
        struct Api {
            $($name: unsafe extern "C" fn($($type),*) -> c_int,)*
        }

        impl Api {
            /// # Safety
            /// `library` must be that driver, and stay loaded.
            unsafe fn new(library: &Library, is_cuda: bool) -> Result<Self> {
                Ok(Self {$($name: {
                    let name = if is_cuda { stringify!($cuda) } else { stringify!($hip) };
                    // SAFETY: both vendors declare it so.
                    unsafe { *library.get(name.as_bytes())? }
                },)*})
            }
        }
    };
}

api! {
    retain_context = cuDevicePrimaryCtxRetain | hipDevicePrimaryCtxRetain (*mut Handle, c_int);
    set_context = cuCtxSetCurrent | hipCtxSetCurrent (Handle);
    load_module = cuModuleLoadData | hipModuleLoadData (*mut Handle, *const u8);
    function = cuModuleGetFunction | hipModuleGetFunction (*mut Handle, Handle, *const c_char);
    launch = cuLaunchKernel | hipModuleLaunchKernel
        (Handle, u32, u32, u32, u32, u32, u32, u32, Handle, *const (), *const usize);
    create_stream = cuStreamCreate | hipStreamCreateWithFlags (*mut Handle, c_uint);
    destroy_stream = cuStreamDestroy_v2 | hipStreamDestroy (Handle);
    synchronize = cuStreamSynchronize | hipStreamSynchronize (Handle);
    wait = cuStreamWaitEvent | hipStreamWaitEvent (Handle, Handle, c_uint);
    create_event = cuEventCreate | hipEventCreateWithFlags (*mut Handle, c_uint);
    destroy_event = cuEventDestroy_v2 | hipEventDestroy (Handle);
    record = cuEventRecord | hipEventRecord (Handle, Handle);
    query = cuEventQuery | hipEventQuery (Handle);
    alloc = cuMemAlloc_v2 | hipMalloc (*mut Handle, usize);
    free = cuMemFree_v2 | hipFree (Handle);
    alloc_async = cuMemAllocAsync | hipMallocAsync (*mut Handle, usize, Handle);
    free_async = cuMemFreeAsync | hipFreeAsync (Handle, Handle);
    alloc_pinned = cuMemHostAlloc | hipHostMalloc (*mut Handle, usize, c_uint);
    free_pinned = cuMemFreeHost | hipHostFree (Handle);
    upload = cuMemcpyHtoDAsync_v2 | hipMemcpyHtoDAsync (Handle, *const f32, usize, Handle);
    download = cuMemcpyDtoHAsync_v2 | hipMemcpyDtoHAsync (*mut f32, Handle, usize, Handle);
}

/// Calls the driver, and turns its status into a `Result`.
macro_rules! call {
    ($api:expr, $name:ident($($argument:expr),*)) => {
        // SAFETY: handles are live while their owners are, sizes are those of the buffers, and
        // the rows keep the rule at the top of this file.
        check(stringify!($name), unsafe { ($api.$name)($($argument),*) })
    };
}

fn check(call: &str, status: c_int) -> Result<()> {
    match status {
        0 => Ok(()),
        _ => Err(format!("the driver's `{call}` gave error {status}").into()),
    }
}

/// A handle that is given to its destructor when dropped.
pub struct Owned(Handle, unsafe extern "C" fn(Handle) -> c_int);

impl Drop for Owned {
    fn drop(&mut self) {
        // SAFETY: this is the handle's only owner.
        unsafe { self.1(self.0) };
    }
}

pub struct Stream {
    handle: Owned,
    event: Owned,
}

pub struct Buffer {
    memory: Owned,
    len: usize,
}

/// Zeroed, pinned memory, which has the same address on the device.
pub struct Pinned(Buffer);

impl Pinned {
    pub fn as_ptr(&self) -> *mut f32 {
        ptr::with_exposed_provenance_mut(self.0.memory.0)
    }
}

impl Deref for Pinned {
    type Target = [f32];

    fn deref(&self) -> &[f32] {
        // SAFETY: it owns that many initialised elements.
        unsafe { slice::from_raw_parts(self.as_ptr(), self.0.len) }
    }
}

impl DerefMut for Pinned {
    fn deref_mut(&mut self) -> &mut [f32] {
        // SAFETY: as above, and the borrow is exclusive.
        unsafe { slice::from_raw_parts_mut(self.as_ptr(), self.0.len) }
    }
}

pub struct Raw {
    api: Api,
    /// Only CUDA needs one.
    context: Option<Handle>,
    /// Once HIP 5.2 has used its pool, it never returns from destroying a stream.
    has_pool: bool,
    triad: Handle,
    wait_at: Handle,
}

impl Raw {
    /// `code` must outlive it.
    pub fn new(backend: Backend, code: &[u8]) -> Result<Self> {
        let is_cuda = backend == Backend::Cuda;
        let path = match is_cuda {
            true => "libcuda.so.1".as_ref(),
            false => hip_sys::Hip::load()?.path(),
        };
        // SAFETY: hip-rt has loaded this driver, and never unloads it.
        let api = unsafe { Api::new(&Library::new(path)?, is_cuda) }?;
        let (mut context, mut module, mut triad, mut wait_at) = (0, 0, 0, 0);
        if is_cuda {
            call!(api, retain_context(&mut context, 0))?;
            call!(api, set_context(context))?;
        }
        call!(api, load_module(&mut module, code.as_ptr()))?;
        call!(api, function(&mut triad, module, c"triad".as_ptr()))?;
        call!(api, function(&mut wait_at, module, c"wait_at".as_ptr()))?;
        Ok(Self {
            api,
            context: is_cuda.then_some(context),
            has_pool: is_cuda || hip_sys::Hip::load()?.version()? >= hip_sys::Version::new(6, 0),
            triad,
            wait_at,
        })
    }

    /// Gives this thread CUDA's context, or takes it away.
    pub fn bind_thread(&self, bound: bool) -> Result<()> {
        let Some(context) = self.context else {
            return Ok(());
        };
        call!(self.api, set_context(if bound { context } else { 0 }))
    }

    /// With `coherent`, a running kernel sees the host's writes, as it always does on CUDA.
    pub fn pinned(&self, len: usize, coherent: bool) -> Result<Pinned> {
        let is_flagged = coherent && self.context.is_none();
        let (mut address, flags) = (0, if is_flagged { HIP_HOST_COHERENT } else { 0 });
        call!(self.api, alloc_pinned(&mut address, 4 * len, flags))?;
        let memory = Owned(address, self.api.free_pinned);
        let pinned = Pinned(Buffer { memory, len });
        // SAFETY: it has room for `len` elements.
        unsafe { pinned.as_ptr().write_bytes(0, len) };
        Ok(pinned)
    }

    pub fn event(&self) -> Result<Owned> {
        let mut event = 0;
        call!(self.api, create_event(&mut event, DISABLE_TIMING))?;
        Ok(Owned(event, self.api.destroy_event))
    }

    pub fn record(&self, event: &Owned, stream: &Stream) -> Result<()> {
        call!(self.api, record(event.0, stream.handle.0))
    }

    pub fn wait(&self, stream: &Stream, event: &Owned) -> Result<()> {
        call!(self.api, wait(stream.handle.0, event.0, 0))
    }

    pub fn has_finished(&self, event: &Owned) -> Result<bool> {
        // SAFETY: the event is live.
        match unsafe { (self.api.query)(event.0) } {
            NOT_READY => Ok(false),
            status => check("query", status).map(|()| true),
        }
    }

    pub fn start_download(&self, stream: &Stream, from: &Buffer, to: &mut [f32]) -> Result<()> {
        assert_eq!(from.len, to.len());
        let (bytes, to) = (size_of_val(to), to.as_mut_ptr());
        call!(
            self.api,
            download(to, from.memory.0, bytes, stream.handle.0)
        )
    }

    pub fn wait_at(&self, stream: &Stream, gate: &Pinned) -> Result<()> {
        self.launch(self.wait_at, stream, 1, 1, &[gate.0.memory.0], 8)
    }

    /// Passes the arguments as one block, which spares the driver from gathering them.
    #[inline]
    fn launch(
        &self,
        function: Handle,
        stream: &Stream,
        grid: u32,
        block: u32,
        arguments: &[usize],
        bytes: usize,
    ) -> Result<()> {
        let end = if self.context.is_some() { 0 } else { 3 };
        let arguments = arguments.as_ptr().expose_provenance();
        let extra = [1, arguments, 2, (&raw const bytes).expose_provenance(), end];
        let (stream, none, extra) = (stream.handle.0, ptr::null(), extra.as_ptr());
        call!(
            self.api,
            launch(function, grid, 1, 1, block, 1, 1, 0, stream, none, extra)
        )
    }
}

impl Runtime for Raw {
    const NAME: &'static str = "Raw driver";
    type Stream = Stream;
    type Buffer = Buffer;

    fn stream(&self) -> Result<Stream> {
        let mut stream = 0;
        call!(self.api, create_stream(&mut stream, NON_BLOCKING))?;
        Ok(Stream {
            handle: Owned(stream, self.api.destroy_stream),
            event: self.event()?,
        })
    }

    fn synchronize(&self, stream: &Stream) -> Result<()> {
        call!(self.api, synchronize(stream.handle.0))
    }

    fn alloc(&self, _: &Stream, len: usize) -> Result<Buffer> {
        let mut address = 0;
        call!(self.api, alloc(&mut address, 4 * len))?;
        let memory = Owned(address, self.api.free);
        Ok(Buffer { memory, len })
    }

    fn upload(&self, stream: &Stream, from: &[f32], to: &mut Buffer) -> Result<()> {
        assert_eq!(from.len(), to.len);
        let (bytes, from) = (size_of_val(from), from.as_ptr());
        call!(self.api, upload(to.memory.0, from, bytes, stream.handle.0))
    }

    fn download(&self, stream: &Stream, from: &Buffer, to: &mut [f32]) -> Result<()> {
        self.start_download(stream, from, to)?;
        self.synchronize(stream)
    }

    fn download_new(&self, stream: &Stream, from: &Buffer) -> Result<Vec<f32>> {
        let mut host = vec![0.0; from.len];
        self.download(stream, from, &mut host)?;
        Ok(host)
    }

    // Apart from the loop, so that a profiler counts it by name.
    #[inline(never)]
    fn triad(&self, stream: &Stream, out: &mut Buffer, [x, y]: [&Buffer; 2]) -> Result<()> {
        let arguments = [out.memory.0, x.memory.0, y.memory.0, out.len];
        let grid = (out.len as u32).div_ceil(BLOCK);
        // The block ends with the lower half of the length.
        self.launch(self.triad, stream, grid, BLOCK, &arguments, 28)
    }

    fn alloc_and_free(&self, stream: &Stream, len: usize) -> Result<()> {
        if !self.has_pool {
            return self.alloc(stream, len).map(drop);
        }
        let mut address = 0;
        call!(
            self.api,
            alloc_async(&mut address, 4 * len, stream.handle.0)
        )?;
        call!(self.api, free_async(address, stream.handle.0))
    }

    fn host_memory(&self, len: usize) -> Result<HostMemory<'_>> {
        Ok(Box::new(self.pinned(len, false)?))
    }

    fn hand_over(&self, from: &Stream, to: &Stream) -> Result<()> {
        self.record(&from.event, from)?;
        self.wait(to, &from.event)
    }

    fn start_thread(&self) -> Result<()> {
        self.bind_thread(true)
    }
}
