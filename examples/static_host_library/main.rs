//! Uses a library crate that embeds its kernels. Its users need no GPU compiler, no build script
//! and no `unsafe`.

#![forbid(unsafe_code)]

use hip_rt_examples::{check, flags, or_skip};

fn main() -> anyhow::Result<()> {
    let [n] = flags([("--size", 512)]);
    let mut values: Vec<u32> = (0..n).collect();
    let reversed = or_skip(hip_rt_example_library::reversed(&values))?;

    values.reverse();
    check(&reversed, &values)
}
