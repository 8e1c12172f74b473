//! Releases of HIP that cannot be installed, played by HIP 7 under a false number.

use std::ffi::OsStr;
use std::process::Command;
use std::{env, fs, thread};

use hip_rt::{Backend, Feature, Result};
use hip_rt_testkit::{Stack, program_or_skip, rerun};

use crate::support::{Rig, cover};

/// Runs `check` on a HIP that says it is `version`, and aborts in each of the `forbidden` calls.
fn as_release(
    version: u32,
    forbidden: &[&str],
    settings: &[(&str, &str)],
    check: impl FnOnce(Rig) -> Result<()>,
) -> Result<()> {
    if env::var_os("HIP_RT_SCENARIO").is_some() {
        return check(Rig::new()?);
    }
    if env::var_os("HIP_RT_BACKEND").is_some() {
        return Ok(());
    }
    let (Some(stack), Some(cc)) = (Stack::Hip7.or_skip(), program_or_skip("cc")) else {
        return Ok(());
    };
    let folder = tempfile::tempdir().unwrap();
    let [source, library] = ["hip.c", "libdisguised.so"].map(|name| folder.path().join(name));
    let mut text = format!("int hipRuntimeGetVersion(int* out) {{ *out = {version}; return 0; }}");
    text.extend((forbidden.iter()).map(|name| format!("void {name}() {{ __builtin_abort(); }}")));
    fs::write(&source, text).unwrap();
    let real = stack.library();
    let mut cc = Command::new(cc);
    cc.args([
        "-shared",
        "-fPIC",
        "-Wl,--no-as-needed",
        "-Xlinker",
        "-rpath",
        "-Xlinker",
    ]);
    cc.args([real.parent().unwrap(), &real, &source].map(OsStr::new));
    assert!(cc.arg("-o").arg(&library).status().unwrap().success());

    let test = thread::current();
    rerun(
        &format!("HIP {version}"),
        &["--exact", test.name().unwrap()],
        |command| {
            (stack
                .configure(command, "gfx90a")
                .env("HIP_RT_LIBRARY", &library))
            .env("HIP_RT_SCENARIO", "disguised")
            .envs(settings.iter().copied());
        },
    );
    Ok(())
}

/// Replays a graph of a fill and ten kernels, and copies its result in a batch.
fn replay(rig: &Rig, is_native: bool) -> Result<()> {
    assert_eq!(rig.device.supports(Feature::NativeGraphs), is_native);
    let (mut data, mut copy) = (rig.stream.zeros(2)?, rig.stream.zeros(2)?);
    let builder = rig.device.graph();
    builder.fill(&mut data, 5)?;
    for _ in 0..10 {
        rig.kernels.increment(&builder, cover(2), &mut data, 2)?;
    }
    let graph = builder.build()?;
    (0..2).try_for_each(|_| graph.launch(&rig.stream))?;
    rig.stream.copy_batch([(&*data, &mut *copy)])?;
    assert_eq!(rig.stream.download(&copy)?, [15; 2]);
    Ok(())
}

#[test]
fn a_release_newer_than_any_tested_takes_no_shortcut() -> Result<()> {
    as_release(
        90_100_000,
        &["hipGraphCreate", "hipMemcpyBatchAsync"],
        &[],
        |rig| {
            assert!(Backend::Rocm.describe()?.contains("newer than any tested"));
            replay(&rig, false)
        },
    )
}

#[test]
fn hip_7_0_keeps_fills_out_of_its_graphs() -> Result<()> {
    as_release(70_051_831, &["hipGraphAddMemsetNode"], &[], |rig| {
        replay(&rig, true)
    })
}

#[test]
fn the_first_builds_of_7_2_replay_node_by_node() -> Result<()> {
    as_release(70_226_015, &["hipGraphCreate"], &[], |rig| {
        replay(&rig, false)
    })
}

#[test]
fn a_variable_switches_native_graphs_off() -> Result<()> {
    let settings = [("HIP_RT_NATIVE_GRAPHS", "off")];
    as_release(70_253_211, &["hipGraphCreate"], &settings, |rig| {
        replay(&rig, false)
    })
}

#[test]
fn the_tested_7_2_replays_natively() -> Result<()> {
    as_release(70_253_211, &["hipModuleLaunchKernel"], &[], |rig| {
        replay(&rig, true)
    })
}
