//! No machine code, however senseless, makes the emulator panic or hang.

use std::time::Duration;

use hip_rt_codeobj::Image;
use hip_rt_emu::{Error, Gpu, Listing};

use crate::rig::Rig;

/// Random instructions that the decoder takes. Sparse bits keep more fields in range.
fn random_code(gpu: &Gpu, rng: &mut fastrand::Rng, size: usize) -> Vec<u8> {
    let mut code = Vec::new();
    while code.len() < size {
        let sparse = [rng.u32(..) & rng.u32(..), rng.u32(..)];
        let words = [
            rng.u32(..),
            sparse[rng.usize(..2)],
            sparse[0].rotate_left(9),
        ];
        let bytes = words.map(u32::to_le_bytes).concat();
        let listing = Listing::new(gpu, gpu.wave_size, &bytes);
        // The short formats would otherwise crowd out the rest.
        if listing.unsupported.is_none() && (words[0] >> 30 == 3 || rng.u8(..8) == 0) {
            code.extend(&bytes[..listing.size as usize]);
        }
    }
    code.truncate(size);
    code
}

#[test]
fn random_instructions_end_in_a_result() {
    crate::rig::on_each_build(|rig| {
        let original = rig.module.code_object();
        let kernel = original
            .kernels()
            .iter()
            .find(|kernel| kernel.name == "reverse")
            .unwrap();
        let mut rng = fastrand::Rng::with_seed(6);
        let data = rig.upload(0..64);
        let mut faults = 0;
        for _ in 0..1500 {
            // A fresh instance, since code is decoded only once.
            let fresh = Rig {
                module: rig.emulator.load(&rig.gpu, original).unwrap(),
                emulator: rig.emulator.clone(),
                name: rig.name.clone(),
                ..*rig
            };
            let code = random_code(&rig.gpu, &mut rng, 64);
            rig.emulator
                .memory()
                .write(fresh.module.base() + kernel.entry_address, &code)
                .unwrap();
            let result = fresh.run("reverse", [1, 40], &[data], |dispatch| {
                (dispatch.dynamic_lds, dispatch.time_limit) = (1 << 16, Duration::ZERO);
                // The code may run on into a kernel that prints.
                dispatch.output = Some(&|_, _| {});
            });
            assert!(matches!(result, Ok(_) | Err(Error::Fault(_))), "{result:?}");
            faults += u32::from(result.is_err());
        }
        assert!(faults > 0);
    });
}

#[test]
fn code_for_another_processor_is_refused() {
    let image = Image::open(hip_rt_testkit::fixture("code-objects/axpy_v6_generic.co")).unwrap();
    let program = image.select(&"gfx1100".parse().unwrap()).unwrap();
    let error = hip_rt_emu::Emulator::new()
        .load(&Gpu::new("gfx90a").unwrap(), &program.code_objects()[0])
        .unwrap_err();
    assert!(
        error
            .to_string()
            .ends_with("built for gfx1100, which does not run on gfx90a"),
        "{error}"
    );
    assert!(
        Gpu::new("gfx803")
            .unwrap_err()
            .to_string()
            .contains("choose one of gfx90a, gfx942")
    );
}
