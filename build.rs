//! Builds the kernels of the examples, tests and benchmarks, or takes their prebuilt files.

use std::path::Path;

use hip_rt_catalog as catalog;

fn main() -> Result<(), String> {
    for folder in catalog::FOLDERS {
        println!("cargo::rerun-if-changed={folder}");
    }
    let local = catalog::kernels(Path::new("."), &hip_rt_build::local_targets())?;
    let usual = catalog::kernels(Path::new("."), &[])?;
    // A kernel that does not compile for this machine's GPU should fail only what uses it.
    for (local, usual) in local.iter().zip(usual) {
        if let Err(error) = local.build.try_compile() {
            usual.build.compile();
            let error = error.to_string();
            let first = error.lines().find(|line| line.contains("error: "));
            let (name, why) = (usual.name, first.unwrap_or(&error).replace('\n', " "));
            println!("cargo::warning=`{name}` has no code for this machine's GPU: {why}");
        }
    }
    Ok(())
}
