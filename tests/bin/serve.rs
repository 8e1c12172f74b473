//! `hip-rt serve` for this package's tests and benchmarks, which cargo gives no other package's
//! programs.

fn main() -> hip_rt::Result<()> {
    // SAFETY: the client is the test that started this.
    unsafe { hip_rt::remote::serve() }
}
