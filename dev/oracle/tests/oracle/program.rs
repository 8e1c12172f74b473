//! A whole C++ program from hipcc, through libamdhip64 5.2 and the stand-in.

use std::process::Command;

use hip_rt_oracle::{HostProgram, kernels};
use hip_rt_testkit::{Compiler, Stack};

#[test]
fn cooperative_groups_halves_and_three_dimensions() {
    let (Some(compiler), Some(stack)) = (Compiler::Hipcc5.or_skip(), Stack::Hip5_2.or_skip())
    else {
        return;
    };
    let mut hipcc = Command::new(compiler.program());
    hipcc
        .env("HIP_PLATFORM", "amd")
        .args(["--offload-arch=gfx90a", "--offload-arch=gfx1030"]);
    let program = HostProgram::build(hipcc.arg(kernels("program.cpp"))).unwrap();
    for device in ["0", "1"] {
        let printed = program.run(|command| stack.configure(command, "gfx90a,gfx1030").arg(device));
        assert_eq!(
            String::from_utf8(printed.unwrap()).unwrap(),
            "scan\ntiles\nhalves\nmirror\n"
        );
    }
}
