//! Releases and machines that cannot be had, played by HIP 7 in disguise.

use std::ffi::OsStr;
use std::mem::offset_of;
use std::process::Command;
use std::{env, fs, thread};

use hip_rt::{Backend, Feature, GrowableBuffer, Result};
use hip_rt_testkit::{Stack, program_or_skip, rerun};
use hip_sys::hipDeviceProp_t;

use crate::support::{Rig, cover};

/// Runs `check` on a HIP that says it is `version`, and whose functions `changes` replaces in C.
fn as_release(
    version: u32,
    changes: &str,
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
    let text = format!("int hipRuntimeGetVersion(int* out) {{ *out = {version}; return 0; }}\n");
    fs::write(&source, text + changes).unwrap();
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

fn forbid(functions: &[&str]) -> String {
    let aborting = |name| format!("void {name}() {{ __builtin_abort(); }}\n");
    functions.iter().map(aborting).collect()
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
        &forbid(&["hipGraphCreate", "hipMemcpyBatchAsync"]),
        &[],
        |rig| {
            assert!(Backend::Rocm.describe()?.contains("newer than any tested"));
            replay(&rig, false)
        },
    )
}

#[test]
fn hip_7_0_keeps_fills_out_of_its_graphs() -> Result<()> {
    as_release(
        70_051_831,
        &forbid(&["hipGraphAddMemsetNode"]),
        &[],
        |rig| replay(&rig, true),
    )
}

#[test]
fn the_first_builds_of_7_2_replay_node_by_node() -> Result<()> {
    as_release(70_226_015, &forbid(&["hipGraphCreate"]), &[], |rig| {
        replay(&rig, false)
    })
}

#[test]
fn a_variable_switches_native_graphs_off() -> Result<()> {
    let settings = [("HIP_RT_NATIVE_GRAPHS", "off")];
    as_release(70_253_211, &forbid(&["hipGraphCreate"]), &settings, |rig| {
        replay(&rig, false)
    })
}

#[test]
fn the_tested_7_2_replays_natively() -> Result<()> {
    as_release(
        70_253_211,
        &forbid(&["hipModuleLaunchKernel"]),
        &[],
        |rig| replay(&rig, true),
    )
}

/// An integrated GPU may state less memory than HIP will give.
#[test]
fn an_allocation_may_exceed_the_stated_total() -> Result<()> {
    let offset = offset_of!(hipDeviceProp_t, totalGlobalMem);
    let modest = format!(
        "void* dlsym(void*, const char*);
         int hipGetDevicePropertiesR0600(char* out, int device) {{
             int (*real)(char*, int) = dlsym((void*)-1, __func__), status = real(out, device);
             *(long*)(out + {offset}) = 1 << 20;
             return status;
         }}"
    );
    as_release(
        70_253_211,
        &modest,
        &[],
        |Rig { device, stream, .. }| {
            const LEN: usize = 3 << 20;
            assert_eq!(device.properties().total_memory, 1 << 20);
            assert!(stream.download(&stream.zeros::<u8>(LEN)?)? == vec![0; LEN]);
            GrowableBuffer::new(&device, LEN)?.resize(&stream, LEN, 1u8)
        },
    )
}
