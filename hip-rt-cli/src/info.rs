//! `hip-rt info`: what this machine can run kernels on.

use std::env;
use std::io::Write;

use hip_rt::{Backend, Device};

use crate::Result;
use crate::text::printable;

/// Beginnings of the variables that change which library is loaded or which devices it shows.
const VARIABLES: [&str; 8] = [
    "HIP_RT_",
    "ROCM_PATH",
    "HIP_PATH",
    "HIP_VISIBLE_DEVICES",
    "ROCR_VISIBLE_DEVICES",
    "CUDA_VISIBLE_DEVICES",
    "GPU_DEVICE_ORDINAL",
    "HSA_OVERRIDE_GFX_VERSION",
];

pub fn run(out: &mut dyn Write) -> Result<()> {
    writeln!(out, "hip-rt {}", env!("CARGO_PKG_VERSION"))?;
    let mut settings: Vec<_> = env::vars_os().collect();
    settings.sort();
    for (name, value) in settings {
        if name
            .to_str()
            .is_some_and(|name| VARIABLES.iter().any(|start| name.starts_with(start)))
        {
            writeln!(out, "{}={}", name.display(), printable(value.display()))?;
        }
    }
    for installation in hip_rt_toolkit::installations() {
        writeln!(out, "ROCm is installed in {}", printable(installation))?;
    }

    for &backend in Backend::ALL {
        writeln!(out)?;
        match backend
            .describe()
            .and_then(|description| Ok((description, backend.devices()?)))
        {
            Ok((description, devices)) => {
                writeln!(out, "{backend}: {description}")?;
                devices
                    .iter()
                    .try_for_each(|device| describe(device, out))?;
            }
            Err(hip_rt::Error::BackendUnavailable { reason, .. }) => {
                unavailable(backend, &reason, out)?
            }
            Err(error) => unavailable(backend, &error.to_string(), out)?,
        }
    }

    // The library's own notice of a fallback should come after the report.
    out.flush()?;
    let selected = Backend::selected()?;
    let best = Device::best()?.ordinal();
    writeln!(out, "\nselected: {selected}")?;
    if best != 0 {
        writeln!(out, "its best device is {best}, which `Device::best` opens")?;
    }
    Ok(())
}

fn unavailable(backend: Backend, reason: &str, out: &mut dyn Write) -> Result<()> {
    writeln!(out, "{backend}: not available")?;
    Ok(reason
        .lines()
        .try_for_each(|line| writeln!(out, "  {line}"))?)
}

fn describe(device: &Device, out: &mut dyn Write) -> Result<()> {
    let properties = device.properties();
    writeln!(
        out,
        "  device {}: {} ({}){}",
        device.ordinal(),
        properties.name,
        properties.target,
        if device.is_integrated() {
            ", integrated"
        } else {
            ""
        }
    )?;
    writeln!(
        out,
        "    {} MiB, {} compute units, waves of {}, blocks of up to {} threads and {} KiB of shared memory",
        properties.total_memory >> 20,
        properties.compute_units,
        properties.warp_size,
        properties.max_threads_per_block,
        properties.max_shared_bytes >> 10,
    )?;
    Ok(())
}
