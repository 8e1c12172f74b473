//! `hip-rt run`: one launch, from files to files.

mod argument;
mod files;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use argument::Argument;
use clap::builder::{OsStringValueParser, TypedValueParser};
use hip_rt::codeobj::{self, Constness, Declared};
use hip_rt::{Backend, Device, DeviceBuffer, DynamicArg, Function, LaunchConfig, Module, Stream};

use crate::Result;

#[derive(clap::Args)]
#[command(after_help = argument::HELP)]
pub struct Options {
    /// The file of GPU code
    file: PathBuf,
    /// The kernel's name, such as saxpy or 'ns::triad<float>'
    kernel: String,
    /// The number of blocks
    #[arg(long, value_name = "X[,Y,Z]", value_parser = dimensions)]
    grid: [u64; 3],
    /// The number of threads in a block
    #[arg(long, value_name = "X[,Y,Z]", value_parser = dimensions)]
    block: [u64; 3],
    /// Dynamic shared memory for each block
    #[arg(long, value_name = "BYTES", default_value_t = 0)]
    shared: usize,
    /// The device's number, as `hip-rt info` lists it
    #[arg(long, value_name = "N", default_value_t = 0)]
    device: usize,
    /// The kernel's arguments, in order
    #[arg(value_name = "ARG", value_parser = OsStringValueParser::new().try_map(Argument::parse))]
    args: Vec<Argument>,
}

fn dimensions(text: &str) -> Result<[u64; 3], &'static str> {
    const EXPECTED: &str = "expected one to three whole numbers, with commas between them";
    let mut axes = [1; 3];
    for (index, size) in text.split(',').enumerate() {
        *axes.get_mut(index).ok_or(EXPECTED)? = size.trim().parse().map_err(|_| EXPECTED)?;
    }
    Ok(axes)
}

pub fn run(options: &Options) -> Result<()> {
    check_destinations(options)?;
    let device = Device::new(options.device)?;
    let function = find(&load(&device, &options.file)?, options)?;
    let stream = device.stream()?;
    let mut buffers = options
        .args
        .iter()
        .map(|arg| buffer(arg, &stream))
        .collect::<Result<Vec<_>>>()?;

    let mut args: Vec<_> = options
        .args
        .iter()
        .zip(&mut buffers)
        .map(|(arg, buffer)| dynamic(arg, buffer))
        .collect();
    let config = LaunchConfig::new(options.grid, options.block).shared_bytes(options.shared);
    #[allow(unsafe_code)]
    // SAFETY: whoever runs the command vouches for the kernel, as for any program that they start.
    unsafe {
        function.launch_dynamic(&stream, config, &mut args)?;
    }
    stream.synchronize()?;

    // No file is touched unless the kernel succeeded.
    for (arg, buffer) in options.args.iter().zip(&buffers) {
        if let (Some(path), Some(buffer)) = (arg.destination(), buffer) {
            files::save(&stream, buffer, path).map_err(|error| cannot("write", path, error))?;
        }
    }
    Ok(())
}

fn cannot(verb: &str, path: &Path, reason: impl std::fmt::Display) -> String {
    format!("cannot {verb} `{}`: {reason}", path.display())
}

/// Finds the mistakes that would otherwise cost a result after the kernel has run.
fn check_destinations(options: &Options) -> Result<()> {
    let mut taken: HashSet<_> = options.file.canonicalize().into_iter().collect();
    for path in options.args.iter().filter_map(Argument::destination) {
        let absolute = std::path::absolute(path).map_err(|error| cannot("write", path, error))?;
        let folder = absolute.parent().unwrap_or(&absolute).canonicalize();
        let folder = folder.map_err(|error| cannot("write", path, error))?;
        let real = path
            .canonicalize()
            .unwrap_or_else(|_| folder.join(path.file_name().unwrap_or_default()));
        if real.is_dir() {
            return Err(cannot("write", path, "it is a folder").into());
        }
        let is_device = real.exists() && !real.is_file();
        if !is_device && !taken.insert(real) {
            return Err(cannot("write", path, "it is already the code or another output").into());
        }
    }
    Ok(())
}

/// Loads the file, and says how to emulate its target if the emulated device has another.
fn load(device: &Device, file: &Path) -> Result<Module> {
    Module::load(device, file).map_err(|error| {
        if let hip_rt::Error::Image { cause, .. } = &error
            && let codeobj::Error::WrongTarget { available, .. } = &**cause
            && let Some(target) = available
                .iter()
                .find(|target| !target.is_nvidia() && !target.is_generic())
            && device.backend() == Backend::Emulator
        {
            return format!("{error}, or set HIP_RT_EMULATOR={target}").into();
        }
        error.into()
    })
}

/// The kernel, chosen among overloads by the arguments given.
fn find(module: &Module, options: &Options) -> Result<Function> {
    let declared = options.args.iter().map(|arg| match arg {
        Argument::Scalar(scalar, _) => Declared::scalar(*scalar),
        Argument::Bytes(_) => Declared::UNKNOWN,
        _ => Declared::pointer(&Declared::UNKNOWN, Constness::Unknown),
    });
    let (_, kernel) = module
        .program()
        .resolve_kernel(&options.kernel, &declared.collect::<Vec<_>>())?;
    Ok(module.function(&kernel.name)?)
}

fn buffer(arg: &Argument, stream: &Stream) -> Result<Option<DeviceBuffer<u8>>> {
    Ok(Some(match arg {
        Argument::In(path) | Argument::InOut(path) => {
            files::load(stream, path).map_err(|error| cannot("read", path, error))?
        }
        Argument::Out(_, size) => stream.zeros(*size)?,
        _ => return Ok(None),
    }))
}

fn dynamic<'a>(arg: &'a Argument, buffer: &'a mut Option<DeviceBuffer<u8>>) -> DynamicArg<'a> {
    match (arg, buffer) {
        (Argument::Scalar(scalar, bits), _) => DynamicArg::Scalar(*scalar, *bits),
        (Argument::Bytes(bytes), _) => DynamicArg::Bytes(bytes),
        (Argument::In(_), Some(buffer)) => DynamicArg::Read(buffer),
        (_, Some(buffer)) => DynamicArg::Write(buffer),
        (_, None) => DynamicArg::Null,
    }
}
