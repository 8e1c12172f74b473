//! The emulator's `printf` against the C library's.

use std::fs;
use std::process::Command;
use std::sync::Mutex;

use hip_rt_oracle::twin::HOST_COMPILER;
use hip_rt_oracle::{HostProgram, Loaded, Variant, kernels};

#[test]
fn every_conversion_prints_as_on_the_host() {
    let Some(compiler) = HOST_COMPILER.or_skip() else {
        return;
    };
    let file = kernels("printf.cpp");
    let program = HostProgram::build(Command::new(compiler.program()).arg(&file)).unwrap();
    let expected = String::from_utf8(program.run(|command| command).unwrap()).unwrap();

    let variant = Variant::new(compiler, "gfx1201", 32, 1);
    let code = variant
        .compile(&fs::read_to_string(file).unwrap(), &[])
        .unwrap();
    let loaded = Loaded::new(variant.processor(), &code).unwrap();
    let printed = Mutex::new(String::new());
    let sink = |_, text: &[u8]| *printed.lock().unwrap() += &String::from_utf8_lossy(text);
    let mut dispatch = loaded.dispatch("print", 1, 1, &[]).unwrap();
    dispatch.output = Some(&sink);
    loaded.emulator.run(&dispatch).unwrap();

    let printed = printed.into_inner().unwrap();
    let differing: Vec<_> = printed
        .lines()
        .zip(expected.lines())
        .filter(|(ours, theirs)| ours != theirs)
        .collect();
    assert!(printed == expected, "ours, then the host's: {differing:#?}");
}
