//! A launch, and the error codes that HIP has for its shape.

use std::sync::Arc;

use hip_rt::{Axis, GeometryError, LaunchConfig, Stream};

use super::code::Kernel;
use super::gpu::Gpu;
use super::{allocations, mirrors};
use crate::boundary::{Release, process, trusted};
use crate::error::{Error, Result};

#[derive(Clone)]
pub struct Launch {
    pub kernel: Arc<Kernel>,
    pub config: LaunchConfig,
    /// The kernarg block.
    pub arguments: Vec<u8>,
    pub api: Api,
}

/// Each has error codes of its own.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Api {
    Runtime,
    Module,
}

impl Launch {
    #[inline]
    pub fn perform(&self, gpu: &'static Gpu, stream: &Stream) -> Result {
        let function = self.kernel.on(gpu)?;
        if gpu.prints_past_c {
            process::flush_standard_output();
        }
        let Some(mut mirrors) = mirrors::for_launch(gpu, stream, &self.arguments)? else {
            let memory_at = allocations::memory_at;
            return trusted::launch(function, stream, self.config, &self.arguments, memory_at)
                .map_err(|error| self.explain(error));
        };
        let arguments = mirrors.send(stream, &self.arguments)?;
        let memory_at = |at| mirrors.memory_at(at).or_else(|| allocations::memory_at(at));
        trusted::launch(function, stream, self.config, &arguments, memory_at)
            .map_err(|error| self.explain(error))?;
        mirrors.receive(stream)
    }

    /// For a launch that is captured, and so is not performed yet.
    pub fn check(&self, gpu: &'static Gpu) -> Result {
        trusted::check(
            self.kernel.on(gpu)?,
            &gpu.device,
            self.config,
            &self.arguments,
        )
        .map_err(|error| self.explain(error))
    }

    #[cold]
    fn explain(&self, error: hip_rt::Error) -> Error {
        use GeometryError::*;
        let hip_rt::Error::Geometry { ref problem, .. } = error else {
            return error.into();
        };
        let (value, configuration) = (Error::InvalidValue, Error::InvalidConfiguration);
        // HIP 7 has one code for each API.
        let of_api = match self.api {
            Api::Runtime => configuration,
            Api::Module => value,
        };
        match *problem {
            NotResident { .. } => Error::CooperativeLaunchTooLarge,
            BlockTooLarge {
                threads: ..=1024, ..
            } => Error::LaunchFailure,
            SharedMemory { .. } => value.or_in_hip_5(Error::OutOfMemory),
            NotPositive { .. } => Release::choose([value, value, of_api]),
            // AMD's runtime states this limit and then ignores it, so the program may not be looking.
            TooLarge {
                what: "grid",
                axis: Axis::Y | Axis::Z,
                ..
            } => of_api.because(error),
            TooManyThreads { .. } => Release::choose([configuration, configuration, of_api]),
            _ => Release::choose([configuration, value, of_api]),
        }
    }
}
