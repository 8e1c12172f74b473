//! Thin helpers over `hip_sys`. They free nothing unless a test is about that.

use std::ffi::{CStr, c_void};
use std::ptr::null_mut;

use hip_rt_testkit::{Compiler, Stack};
use hip_sys::*;

/// Makes a HIP call, and gives its status.
macro_rules! status {
    ($function:ident($($argument:expr),* $(,)?)) => {{
        let hip = hip_sys::Hip::load().unwrap();
        #[allow(unused_unsafe, clippy::macro_metavars_in_unsafe)]
        // SAFETY: the tests pass live handles, and pointers to as much memory as they state.
        unsafe { hip.$function($($argument),*) }.unwrap()
    }};
}

/// Makes a HIP call that must succeed.
macro_rules! call {
    ($function:ident($($argument:expr),* $(,)?)) => {{
        let status = status!($function($($argument),*));
        assert_eq!(status, hip_sys::hipError_t::hipSuccess, stringify!($function));
    }};
}

pub type Pointer = *mut c_void;

pub fn stack() -> Stack {
    Stack::current().expect("this test runs on a stack")
}

pub fn stream() -> hipStream_t {
    let mut stream = null_mut();
    call!(hipStreamCreateWithFlags(&mut stream, hipStreamNonBlocking));
    stream
}

pub fn event() -> hipEvent_t {
    let mut event = null_mut();
    call!(hipEventCreate(&mut event));
    event
}

pub fn allocate(bytes: usize) -> Pointer {
    let mut pointer = null_mut();
    call!(hipMalloc(&mut pointer, bytes));
    pointer
}

pub fn upload<T>(host: &[T]) -> Pointer {
    let (device, from) = (allocate(size_of_val(host)), host.as_ptr().cast_mut());
    call!(hipMemcpyHtoD(device, from.cast(), size_of_val(host)));
    device
}

pub fn download<T: Copy + Default>(device: Pointer, len: usize) -> Vec<T> {
    let mut host = vec![T::default(); len];
    call!(hipMemcpyDtoH(
        host.as_mut_ptr().cast(),
        device,
        size_of_val(&host[..])
    ));
    host
}

pub fn random_bytes(rng: &mut fastrand::Rng, len: usize) -> Vec<u8> {
    let mut bytes = vec![0; len];
    rng.fill(&mut bytes);
    bytes
}

/// `kernels.hip`, loaded on the current device.
pub struct Module(pub hipModule_t);

impl Module {
    pub fn load() -> Self {
        let compiler = match stack() {
            Stack::Hip5_2 => Compiler::Hipcc5,
            _ => Compiler::Clang19,
        };
        let source = compiler.source(include_str!("kernels.hip"));
        let image = source.targets(crate::DEVICES.split(',')).bytes().leak();
        let mut module = null_mut();
        call!(hipModuleLoadData(&mut module, image.as_ptr().cast()));
        Self(module)
    }

    pub fn kernel(&self, name: &CStr) -> Kernel {
        let mut function = null_mut();
        call!(hipModuleGetFunction(&mut function, self.0, name.as_ptr()));
        Kernel {
            function,
            blocks: 1,
            threads: 64,
            shared_bytes: 0,
        }
    }
}

/// A kernel that takes a pointer and a number, with its geometry.
#[derive(Clone, Copy)]
pub struct Kernel {
    pub function: hipFunction_t,
    pub blocks: u32,
    pub threads: u32,
    pub shared_bytes: u32,
}

impl Kernel {
    pub fn launch(&self, stream: hipStream_t, mut pointer: Pointer, mut number: u32) {
        let mut arguments = [(&raw mut pointer).cast(), (&raw mut number).cast()];
        call!(hipModuleLaunchKernel(
            self.function,
            self.blocks,
            1,
            1,
            self.threads,
            1,
            1,
            self.shared_bytes,
            stream,
            arguments.as_mut_ptr(),
            null_mut(),
        ));
    }

    /// Runs the kernel on a copy of `input`, and returns what it made of it.
    pub fn apply(&self, input: &[u32], number: u32) -> Vec<u32> {
        let x = upload(input);
        self.launch(null_mut(), x, number);
        download(x, input.len())
    }
}
