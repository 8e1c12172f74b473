//! Launches: `<<<>>>`, `hipLaunchKernel` and those of the module API.

#![allow(clippy::too_many_arguments, reason = "the signatures are HIP's")]

use std::cell::Cell;

use hip_rt::LaunchConfig;
use hip_rt::codeobj::Kernel;
use hip_sys::{
    HIP_LAUNCH_PARAM_BUFFER_POINTER, HIP_LAUNCH_PARAM_BUFFER_SIZE, HIP_LAUNCH_PARAM_END, dim3,
};

use crate::boundary::{Address, In, Out, Release, exports};
use crate::error::{Error, Result, require};
use crate::runtime::capture;
use crate::runtime::code::KERNELS;
use crate::runtime::event::Event;
use crate::runtime::launch::{Api, Launch};
use crate::runtime::queue::Queue;
use crate::runtime::table::Handle;
use crate::runtime::work::Work;

/// An array of pointers: one to each argument, or else HIP's `extra`.
type Pointers = In<In<u8>>;

/// What is between `<<<` and `>>>`.
type Chevrons = (dim3, dim3, usize, Handle);

/// How deep launches may be nested in each other's arguments.
const MOST_PENDING: usize = 16;

thread_local! {
    static PENDING: (Cell<usize>, [Cell<Option<Chevrons>>; MOST_PENDING]) =
        const { (Cell::new(0), [const { Cell::new(None) }; MOST_PENDING]) };
}

exports!(
    fn __hipPushCallConfiguration(
        grid: dim3,
        block: dim3,
        shared_bytes: usize,
        stream: Handle,
    ) -> Result {
        PENDING.with(|(count, slots)| {
            let slot = slots.get(count.get()).ok_or(Error::InvalidConfiguration)?;
            slot.set(Some((grid, block, shared_bytes, stream)));
            count.set(count.get() + 1);
            Ok(())
        })
    }

    fn __hipPopCallConfiguration(
        grid: Out<dim3>,
        block: Out<dim3>,
        shared_bytes: Out<usize>,
        stream: Out<Handle>,
    ) -> Result {
        let pending = PENDING.with(|(count, slots)| {
            count.set(count.get().checked_sub(1)?);
            slots[count.get()].take()
        });
        let pending = pending.ok_or(Error::MissingConfiguration)?;
        grid.write(pending.0)?;
        block.write(pending.1)?;
        shared_bytes.write(pending.2)?;
        stream.write(pending.3)
    }

    #[also(hipLaunchKernel_spt)]
    fn hipLaunchKernel(
        stub: Address,
        grid: dim3,
        block: dim3,
        arguments: Pointers,
        shared_bytes: usize,
        stream: Handle,
    ) -> Result {
        launch(
            stub,
            config(grid, block, shared_bytes),
            stream,
            Arguments::Stubs(arguments),
        )
    }

    #[also(hipLaunchCooperativeKernel_spt)]
    fn hipLaunchCooperativeKernel(
        stub: Address,
        grid: dim3,
        block: dim3,
        arguments: Pointers,
        shared_bytes: u32,
        stream: Handle,
    ) -> Result {
        let config = config(grid, block, shared_bytes as usize).cooperative();
        launch(stub, config, stream, Arguments::Stubs(arguments))
    }

    fn hipExtLaunchKernel(
        stub: Address,
        grid: dim3,
        block: dim3,
        arguments: Pointers,
        shared_bytes: usize,
        stream: Handle,
        start: Handle,
        stop: Handle,
    ) -> Result {
        let config = config(grid, block, shared_bytes);
        between(start, stop, stream, || {
            launch(stub, config, stream, Arguments::Stubs(arguments))
        })
    }

    fn hipModuleLaunchKernel(
        function: Handle,
        grid_x: u32,
        grid_y: u32,
        grid_z: u32,
        x: u32,
        y: u32,
        z: u32,
        shared_bytes: u32,
        stream: Handle,
        each: Pointers,
        extra: Pointers,
    ) -> Result {
        let config = LaunchConfig::new([grid_x, grid_y, grid_z], [x, y, z]);
        launch(
            function,
            config.shared_bytes(shared_bytes as usize),
            stream,
            Arguments::of_module(each, extra)?,
        )
    }

    fn hipModuleLaunchCooperativeKernel(
        function: Handle,
        grid_x: u32,
        grid_y: u32,
        grid_z: u32,
        x: u32,
        y: u32,
        z: u32,
        shared_bytes: u32,
        stream: Handle,
        each: Pointers,
    ) -> Result {
        let config = LaunchConfig::new([grid_x, grid_y, grid_z], [x, y, z]).cooperative();
        launch(
            function,
            config.shared_bytes(shared_bytes as usize),
            stream,
            Arguments::Each(each),
        )
    }

    /// It counts threads and not blocks. Before HIP 6.1 these two had only C++ names.
    #[also(
        hipHccModuleLaunchKernel,
        _Z24hipExtModuleLaunchKernelP18ihipModuleSymbol_tjjjjjjmP12ihipStream_tPPvS4_P11ihipEvent_tS6_j,
        _Z24hipHccModuleLaunchKernelP18ihipModuleSymbol_tjjjjjjmP12ihipStream_tPPvS4_P11ihipEvent_tS6_
    )]
    fn hipExtModuleLaunchKernel(
        function: Handle,
        all_x: u32,
        all_y: u32,
        all_z: u32,
        x: u32,
        y: u32,
        z: u32,
        shared_bytes: usize,
        stream: Handle,
        each: Pointers,
        extra: Pointers,
        start: Handle,
        stop: Handle,
    ) -> Result {
        let (all, block) = (
            [all_x, all_y, all_z],
            [x.min(all_x), y.min(all_y), z.min(all_z)],
        );
        require(!block.contains(&0), Error::InvalidValue)?;
        let config = LaunchConfig::exact(all, block)?.shared_bytes(shared_bytes);
        let arguments = Arguments::of_module(each, extra)?;
        between(start, stop, stream, || {
            launch(function, config, stream, arguments)
        })
    }
);

#[derive(Clone, Copy)]
enum Arguments {
    /// A pointer to each, for a registered kernel.
    Stubs(Pointers),
    /// Likewise, through the module API.
    Each(Pointers),
    /// All in one block, and its stated size.
    Block(In<u8>, In<usize>),
}

impl Arguments {
    fn of_module(each: Pointers, extra: Pointers) -> Result<Self> {
        if extra.is_null() {
            return Ok(Self::Each(each));
        }
        require(each.is_null(), Error::InvalidValue)?;
        let marks = [
            HIP_LAUNCH_PARAM_BUFFER_POINTER,
            HIP_LAUNCH_PARAM_BUFFER_SIZE,
            HIP_LAUNCH_PARAM_END,
        ];
        for (index, mark) in marks.into_iter().enumerate() {
            if extra.at(2 * index)?.address() != Address::of(mark) {
                return Err(Error::InvalidValue.or_in_hip_5(Error::NotInitialized));
            }
        }
        Ok(Self::Block(extra.at(1)?, extra.at(3)?.cast()))
    }

    #[inline]
    fn gather(self, kernel: &Kernel) -> Result<Vec<u8>> {
        let mut block = vec![0; kernel.explicit_size() as usize];
        match self {
            Self::Stubs(pointers) | Self::Each(pointers) => {
                for (index, argument) in kernel.args.iter().enumerate() {
                    let place = &mut block[argument.offset as usize..][..argument.size as usize];
                    pointers.at(index)?.read_into(place)?;
                }
            }
            Self::Block(_, _) if block.is_empty() => {}
            Self::Block(start, size) => {
                // Earlier releases ignore the size, so their programs may have it wrong.
                let len = match Release::get() {
                    Release::Hip7 => size.read()?.min(block.len()),
                    _ => block.len(),
                };
                start.read_into(&mut block[..len])?;
            }
        }
        Ok(block)
    }
}

#[inline]
fn config(grid: dim3, block: dim3, shared_bytes: usize) -> LaunchConfig {
    let config = LaunchConfig::new([grid.x, grid.y, grid.z], [block.x, block.y, block.z]);
    config.shared_bytes(shared_bytes)
}

fn launch(kernel: Handle, config: LaunchConfig, stream: Handle, arguments: Arguments) -> Result {
    let api = match arguments {
        Arguments::Stubs(_) => Api::Runtime,
        _ => Api::Module,
    };
    let queue = Queue::get_or(stream, Error::InvalidValue)?;
    let kernel = KERNELS.get(kernel).ok_or_else(|| match api {
        Api::Runtime => Error::InvalidDeviceFunction,
        Api::Module => Error::InvalidHandle.or_in_hip_5(Error::InvalidImage),
    })?;
    let arguments = arguments.gather(kernel.on(queue.gpu)?.kernel())?;
    let launch = Launch {
        kernel,
        config,
        arguments,
        api,
    };
    if capture::is_capturing(&queue) {
        launch.check(queue.gpu)?;
    }
    queue.submit(Work::Launch(launch))
}

/// Records the events that are not null around a launch.
fn between(start: Handle, stop: Handle, stream: Handle, launch: impl FnOnce() -> Result) -> Result {
    let record = |event: Handle| match event {
        Handle::NULL => Ok(()),
        _ => Event::get(event)?.record(&Queue::get(stream)?),
    };
    record(start)?;
    launch()?;
    record(stop)
}
