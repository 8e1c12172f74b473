//! What a block of kernels adds to `cargo check`, in processor time.
//!
//! Each block is checked against an image with debug information for two targets. Every kernel
//! has a contract, and every fourth takes a struct.

#[path = "../tests/declared/rustc.rs"]
mod rustc;

use std::fs;
use std::path::Path;
use std::time::Duration;

use hip_rt_testkit::Compiler;

const SIZES: [usize; 3] = [0, 100, 1000];
const ROUNDS: usize = 3;

fn main() {
    let Some(compiler) = Compiler::Clang22.or_skip() else {
        return;
    };
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    for size in SIZES {
        let (cpp, rust) = sources(size);
        let image = compiler
            .source(cpp)
            .targets(["gfx90a", "gfx1100"])
            .options(["-g"])
            .build();
        fs::copy(image, folder.join(format!("{size}.co"))).unwrap();
        fs::write(folder.join(format!("k{size}.rs")), rust).unwrap();
    }

    let mut best = [Duration::MAX; SIZES.len()];
    for _ in 0..ROUNDS {
        for (best, size) in best.iter_mut().zip(SIZES) {
            *best = check(folder, size).min(*best);
        }
    }
    println!("kernels  check (s)  added (s)  for each (ms)");
    for (time, size) in best.iter().zip(SIZES).skip(1) {
        let (total, added) = (
            time.as_secs_f64(),
            time.saturating_sub(best[0]).as_secs_f64(),
        );
        println!(
            "{size:7}  {total:9.3}  {added:9.3}  {:13.2}",
            1e3 * added / size as f64
        );
    }
}

fn check(folder: &Path, size: usize) -> Duration {
    let mut command = rustc::command(folder);
    command.args([
        "--crate-type=lib",
        "--emit=metadata",
        &format!("k{size}.rs"),
    ]);
    let before = children_time();
    rustc::succeed(&mut command);
    children_time() - before
}

/// The processor time of all finished children, which other work on the machine does not add to.
fn children_time() -> Duration {
    let stat = fs::read_to_string("/proc/self/stat").expect("this benchmark needs Linux");
    let (_, after_name) = stat.rsplit_once(") ").unwrap();
    // `cutime` and `cstime`, in hundredths of a second.
    let ticks = after_name
        .split(' ')
        .skip(13)
        .take(2)
        .map(|field| field.parse::<u64>().unwrap());
    Duration::from_millis(10 * ticks.sum::<u64>())
}

fn sources(size: usize) -> (String, String) {
    let mut cpp =
        String::from("#include <hip/hip_runtime.h>\nstruct Scale { float a; unsigned n; };\n");
    let mut items = String::new();
    for number in 0..size {
        let (cpp_params, rust_params, prefix) = match number % 4 {
            0 => ("Scale s", "s: Scale", "s."),
            _ => ("float a, unsigned n", "a: f32, n: u32", ""),
        };
        cpp += &format!(
            "__global__ void k{number}(const float* x, float* y, {cpp_params}) {{
                if (threadIdx.x < {prefix}n) y[threadIdx.x] += {prefix}a * x[threadIdx.x];
            }}\n"
        );
        items += &format!(
            "#[requires({prefix}n <= x.len(), {prefix}n <= y.len(), grid.x == 1)]
            pub safe fn k{number}(x: &[f32], y: &mut [f32], {rust_params});\n"
        );
    }
    let mut rust =
        String::from("#[derive(hip_rt::KernelArg)] pub struct Scale { a: f32, n: u32 }\n");
    if size > 0 {
        rust += &format!(
            "#[hip_rt::kernels(pub K, image = \"{size}.co\")] unsafe extern \"C\" {{ {items} }}"
        );
    }
    (cpp, rust)
}
