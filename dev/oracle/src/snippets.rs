//! Runs a few lines of assembly on one wave, with registers that the caller fills and reads.

use anyhow::Result;

use crate::{Loaded, Variant, disassembly};

/// `v0` to `v63` of each lane.
pub type Registers = [[u32; 64]; 64];

/// The bytes of LDS that a snippet has.
pub const LDS_BYTES: u32 = 2048;

const KERNEL: &str = r#"
typedef unsigned Half __attribute__((ext_vector_type(32)));
extern "C" __attribute__((global)) void snippets(Half *all, char *memory, long index) {
    Half *own = all + __builtin_amdgcn_workitem_id_x() * 2, low = own[0], high = own[1];
    asm volatile(CHOICES
        : "+{v[0:31]}"(low), "+{v[32:63]}"(high)
        : "{s19}"((int)index), "{s[20:21]}"(memory)
        : "memory", "scc", "vcc", "s22", "s23", "s24", "s25", "s26", "s27");
    own[0] = low, own[1] = high;
}"#;

/// Pieces of assembly, built into one kernel.
///
/// Each finds the address of some global memory in `s[20:21]`, and may use `s22` to `s27`.
#[derive(Debug)]
pub struct Snippets {
    loaded: Loaded,
    wave: u32,
    /// Whether an access past the end of LDS is a fault, as it is at first.
    pub check_lds: bool,
}

impl Snippets {
    /// Fails unless they assemble, and decode as LLVM says.
    pub fn new(variant: Variant, texts: &[impl AsRef<str>]) -> Result<Self> {
        // One statement chooses among them, since clang is slow with many of this size.
        let choices = texts.iter().enumerate().map(|(index, text)| {
            format!(
                "s_cmp_lg_u32 s19, {index}\ns_cbranch_scc1 1f\n{}\n1:\n",
                text.as_ref()
            )
        });
        let source = KERNEL.replace("CHOICES", &format!("{:?}", String::from_iter(choices)));
        let code = variant.compile(&source, &["-nogpuinc".into(), "-nogpulib".into()])?;
        disassembly::check(variant.processor(), &code)?;
        Ok(Self {
            loaded: Loaded::new(variant.processor(), &code)?,
            wave: variant.wave,
            check_lds: true,
        })
    }

    /// Runs the snippet at `index`.
    pub fn run(&self, index: usize, registers: &mut Registers, memory: &mut [u8]) -> Result<()> {
        let buffers = [
            bytemuck::cast_slice_mut(registers.as_flattened_mut()),
            memory,
        ];
        let addresses = [
            self.loaded.upload(buffers[0])?,
            self.loaded.upload(buffers[1])?,
        ];
        let arguments = [addresses[0], addresses[1], index as u64];
        let arguments = bytemuck::cast_slice(&arguments);
        let mut dispatch = self.loaded.dispatch("snippets", 1, self.wave, arguments)?;
        (dispatch.dynamic_lds, dispatch.check_lds) = (LDS_BYTES, self.check_lds);
        self.loaded.emulator.run(&dispatch)?;
        for (address, buffer) in addresses.into_iter().zip(buffers) {
            self.loaded.emulator.memory().read(address, buffer)?;
        }
        Ok(())
    }
}

/// Writes `value` to the `width` bits from `bit` of one lane's registers.
pub fn put_bits(registers: &mut [u32], bit: usize, width: usize, value: u64) {
    for index in 0..width {
        let (word, at) = (&mut registers[(bit + index) / 32], (bit + index) % 32);
        *word = *word & !(1 << at) | ((value >> index & 1) as u32) << at;
    }
}

/// The `width` bits from `bit` of one lane's registers.
pub fn get_bits(registers: &[u32], bit: usize, width: usize) -> u64 {
    (bit..bit + width).rfold(0, |value, at| {
        value << 1 | u64::from(registers[at / 32] >> (at % 32) & 1)
    })
}
