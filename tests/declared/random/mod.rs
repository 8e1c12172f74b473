//! Launches kernels of random signatures through the macro, and reads every field back.
//!
//! Clang lays the arguments out on one side and hip-rt on the other. Each kernel copies the bits
//! of every scalar that it was given to its first argument. Each contract pins the length of
//! every slice and the value of every integer, so it holds only if it reads the right bytes too.
//! `HIP_RT_SEED` picks other signatures.

mod types;

use std::fmt::Write;
use std::process::Command;
use std::{env, fs};

use hip_rt_testkit::{Compiler, Stack};

use crate::rustc;
use types::{Launch, Types};

const SIGNATURES: usize = 200;

const CPP_PRELUDE: &str = r#"
#include <hip/hip_runtime.h>
typedef unsigned long long word;
template <class A, class B> struct Pair { A first; B second; };
template <class T> __device__ __forceinline__ word bits(T value) {
    word result = 0;
    __builtin_memcpy(&result, &value, sizeof(T));
    return result;
}
"#;

const RUST_PRELUDE: &str = r#"
#![allow(unused)]
use hip_rt::{vector::*, *};
#[derive(KernelArg)]
struct Pair<A, B> { first: A, second: B }
"#;

#[test]
fn random_signatures_arrive_intact() {
    let Some(compiler) = Compiler::Clang22.or_skip() else {
        return;
    };
    let seed =
        env::var("HIP_RT_SEED").map_or(1, |seed| seed.parse().expect("the seed is a number"));
    let (cpp, rust) = generate(seed);

    let folder = tempfile::Builder::new()
        .prefix("random signatures ")
        .tempdir()
        .unwrap();
    let image = compiler
        .source(cpp)
        .options(["-g", "-mcode-object-version=4"])
        .build();
    fs::copy(image, folder.path().join("random.co")).unwrap();
    fs::write(folder.path().join("random.rs"), rust).unwrap();
    rustc::succeed(rustc::command(folder.path()).args(["random.rs", "-o", "random"]));

    let program = || Command::new(folder.path().join("random"));
    let verdict = format!("{SIGNATURES} kernels agree\n");
    assert_eq!(
        rustc::succeed(program().env("HIP_RT_BACKEND", "emulator")),
        verdict
    );
    for stack in Stack::installed() {
        let printed = rustc::succeed(stack.configure(&mut program(), "gfx90a"));
        assert_eq!(printed, verdict, "on {stack}");
    }
}

/// The kernels in C++, and a Rust program that checks them.
fn generate(seed: u64) -> (String, String) {
    let mut types = Types::new(seed);
    let [mut kernels, mut declarations, mut tests, mut calls] = [const { String::new() }; 4];
    for number in 0..SIGNATURES {
        let mut launch = Launch::default();
        let [mut cpp_params, mut rust_params, mut values] = [const { String::new() }; 3];
        for (index, ty) in types.signature().iter().enumerate() {
            let name = format!("a{index}");
            write!(cpp_params, ", {} {name}", ty.cpp()).unwrap();
            write!(rust_params, ", {name}: {}", ty.declared()).unwrap();
            write!(values, ", {}", types.value(ty, &name, &mut launch)).unwrap();
        }
        let Launch {
            buffers,
            clauses,
            reads,
            expected,
        } = launch;
        let (words, clauses) = (expected.len(), clauses.join(", "));

        let linkage = if number % 2 == 0 { "extern \"C\" " } else { "" };
        let body: String = reads
            .iter()
            .enumerate()
            .map(|(at, read)| format!("out[{at}] = {read}; "))
            .collect();
        writeln!(
            kernels,
            "{linkage}__global__ void k{number}(word* out{cpp_params}) {{ {body}}}"
        )
        .unwrap();
        writeln!(
            declarations,
            "#[requires(out.len() == {words}, {clauses})] safe fn k{number}(out: &mut [u64]{rust_params});"
        )
        .unwrap();
        writeln!(
            tests,
            "fn k{number}(kernels: &Random, stream: &Stream) -> Result<()> {{
                {buffers}
                let mut out = stream.upload(&[!0u64; {words}])?;
                kernels.k{number}(stream, LaunchConfig::new(1, 1), &mut out{values})?;
                let expected: [u64; {words}] = {expected:?};
                assert_eq!(stream.download(&out)?, expected, \"k{number}({rust_params})\");
                Ok(())
            }}"
        )
        .unwrap();
        write!(calls, "k{number}, ").unwrap();
    }

    let rust = format!(
        "{RUST_PRELUDE}{}
        #[kernels(Random, image = \"random.co\")]
        unsafe extern \"C\" {{ {declarations} }}
        {tests}
        fn main() -> Result<()> {{
            let device = Device::new(0)?;
            let (kernels, stream) = (Random::load(&device)?, device.stream()?);
            let tests = [{calls}];
            tests.iter().try_for_each(|test| test(&kernels, &stream))?;
            println!(\"{{}} kernels agree\", tests.len());
            Ok(())
        }}",
        types.rust
    );
    (format!("{CPP_PRELUDE}{}{kernels}", types.cpp), rust)
}
