//! A real library between two of our kernels: Debian's rocRAND, which is built on HIP 5.2.

use std::ffi::{c_int, c_uint};
use std::ptr;

use hip_rt::Result;
use hip_rt_testkit::{Stack, skip};
use libloading::Library;

use super::vendor::Handle;
use crate::support::{Rig, cover, delay};

const PHILOX4_32_10: c_uint = 404;
const SEED: u64 = 0x0123_4567_89ab_cdef;
const LEN: u32 = 1024;

/// Philox4x32-10 as Salmon and others define it, with the counter in the first word.
fn philox(counter: u32, seed: u64) -> [u32; 4] {
    let mut key = [seed as u32, (seed >> 32) as u32];
    let mut state = [counter, 0, 0, 0];
    for _ in 0..10 {
        let [a, b] = [(state[0], 0xD251_1F53), (state[2], 0xCD9E_8D57)]
            .map(|(word, factor): (u32, u64)| u64::from(word) * factor);
        let high = |product: u64| (product >> 32) as u32;
        state = [
            high(b) ^ state[1] ^ key[0],
            b as u32,
            high(a) ^ state[3] ^ key[1],
            a as u32,
        ];
        key = [
            key[0].wrapping_add(0x9E37_79B9),
            key[1].wrapping_add(0xBB67_AE85),
        ];
    }
    state
}

#[test]
fn rocrand_fills_a_buffer_between_two_of_our_kernels() -> Result<()> {
    if Stack::current() != Some(Stack::Hip5_2) {
        // The run of this suite on that stack is the test.
        return Ok(());
    }
    let rig = Rig::new()?;
    // SAFETY: it is rocRAND, which only registers its kernels when loaded.
    let Ok(library) = (unsafe { Library::new("librocrand.so.1") }) else {
        skip("librocrand1 is not installed; `cargo xtask setup` installs it");
        return Ok(());
    };
    // Unloading it would unregister its kernels in the middle of the suite.
    let library = Box::leak(Box::new(library));
    macro_rules! rocrand {
        ($name:ident($($argument:expr => $type:ty),*)) => {{
            let name = stringify!($name).as_bytes();
            let function = library.get::<unsafe extern "C" fn($($type),*) -> c_int>(name);
            assert_eq!(function.unwrap()($($argument),*), 0);
        }};
    }

    let (first, lender, last) = (&rig.stream, rig.device.stream()?, rig.device.stream()?);
    let (mut data, mut out) = (
        first.zeros(LEN as usize + 4)?,
        last.zeros(LEN as usize + 4)?,
    );
    let mut generator = ptr::null_mut();
    let all = cover(LEN + 4);

    delay(first)?;
    rig.kernels.increment(first, all, &mut data, LEN + 4)?;
    // SAFETY: the signatures are those of `rocrand.h`, and it writes `LEN` elements.
    lender.lend(&mut data, |raw, data| unsafe {
        rocrand!(rocrand_create_generator(&mut generator => &mut Handle, PHILOX4_32_10 => c_uint));
        rocrand!(rocrand_set_seed(generator => Handle, SEED => u64));
        rocrand!(rocrand_set_stream(generator => Handle, raw => Handle));
        rocrand!(rocrand_generate(generator => Handle, data => *mut u32, LEN as usize => usize));
    })?;
    (rig.kernels).add_scalar(&last, all, &data, &mut out, 10, LEN + 4)?;

    let random = (0..LEN / 4).flat_map(|counter| philox(counter, SEED));
    let expected: Vec<_> = random.chain([1; 4]).map(|x| x.wrapping_add(10)).collect();
    assert_eq!(last.download(&out)?, expected);
    // SAFETY: its work has finished.
    unsafe { rocrand!(rocrand_destroy_generator(generator => Handle)) };
    Ok(())
}
