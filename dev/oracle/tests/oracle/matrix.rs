//! Every MFMA and WMMA instruction that LLVM knows, against a product on the host.
//!
//! Which element a lane holds follows the equations of AMD's Matrix Instruction Calculator. Small
//! integers make every order of summation exact.

use std::fs;

use fastrand::Rng;
use hip_rt_oracle::numbers::Number;
use hip_rt_oracle::snippets::{Registers, get_bits, put_bits};
use hip_rt_testkit::repository;

use crate::snippets;

/// The first register of A, B, the scales, and C with D.
const FIRST: [usize; 4] = [0, 8, 16, 32];
const MIXED: [&str; 5] = ["fp8", "bf8", "fp6", "bf6", "fp4"];

#[derive(Clone)]
struct Case {
    processor: &'static str,
    lanes: usize,
    mnemonic: String,
    side: usize,
    depth: usize,
    blocks: usize,
    /// Of A, B and C.
    types: [Number; 3],
    modifiers: String,
    /// `cbsz`, `abid` and `blgp`, where they move lanes.
    moves: [usize; 3],
    negate: [bool; 3],
    unsigned: [bool; 2],
    abs: bool,
    clamp: bool,
    high: bool,
    /// The bytes that hold the scales.
    scales: Option<[usize; 2]>,
    constant: Option<i32>,
}

impl Case {
    fn new(processor: &'static str, lanes: usize, mnemonic: &str) -> Self {
        let words: Vec<&str> = mnemonic.splitn(4, '_').collect();
        let named = |name| Number::named(name, processor);
        let shape: Vec<&str> = words[3].splitn(3, 'x').collect();
        let types = shape[2].trim_start_matches(|it: char| it.is_ascii_digit());
        let side: usize = shape[0].parse().unwrap();
        let depth: usize = shape[2].strip_suffix(types).unwrap().parse().unwrap();
        let names = types.replace("f8f6f4", "fp8");
        let factors: Vec<Number> = (names.split('_'))
            .filter_map(|name| Number::named(name, processor))
            .collect();
        let shallowest = match types {
            "f32" | "_2b_f32" | "_4b_f32" | "_16b_f32" => 1,
            "bf16" => 2,
            "_f32" | "_xf32" => 0,
            _ => 4,
        };
        let blocks = match (words[2], side) {
            ("f64", 4) => 4,
            ("f64", _) => 1,
            _ if depth == shallowest => 64 / side,
            _ => 1,
        };
        Self {
            processor,
            lanes,
            mnemonic: mnemonic.to_owned(),
            side,
            depth,
            blocks,
            types: [
                factors[0],
                factors[factors.len() - 1],
                named(words[2]).unwrap(),
            ],
            modifiers: String::new(),
            moves: [0; 3],
            negate: [false; 3],
            unsigned: [types.contains("iu"); 2],
            abs: false,
            clamp: false,
            high: false,
            scales: None,
            constant: None,
        }
    }

    /// This instruction with each kind of modifier that it takes.
    fn variations(&self) -> Vec<Self> {
        let mut all = vec![self.clone()];
        let mut add = |modifiers: &str, change: &dyn Fn(&mut Self)| {
            let mut case = self.clone();
            case.modifiers = modifiers.to_owned();
            change(&mut case);
            all.push(case);
        };
        add("", &|it| it.constant = Some(-2));
        let (factor, result) = (self.types[0], self.types[2]);
        if self.mnemonic.ends_with("f8f6f4") {
            for (a, b) in [(0, 4), (1, 2), (2, 3), (3, 0), (4, 4), (4, 1)] {
                let types = [a, b].map(|it| Number::named(MIXED[it], self.processor).unwrap());
                let formats = |it: &mut Self| it.types[..2].copy_from_slice(&types);
                add(&format!("cbsz:{a} blgp:{b}"), &formats);
                let [low, high] =
                    [0, 1].map(|bit| format!("[{},{},0]", a >> bit & 1, b >> bit & 1));
                let modifiers = format!("op_sel:{low} op_sel_hi:{high} cbsz:{a} blgp:{b}");
                add(&modifiers, &|it| {
                    formats(it);
                    it.mnemonic = it.mnemonic.replace("mfma", "mfma_scale");
                    it.scales = Some([a % 4, b % 4]);
                });
            }
        } else if result.bits == 64 && self.processor != "gfx90a" {
            add("neg:[1,0,1]", &|it| it.negate = [true, false, true]);
            add("neg:[0,1,0]", &|it| it.negate[1] = true);
        } else if self.blocks > 1 && result.bits == 32 {
            let most = self.blocks.ilog2() as usize;
            for blgp in (1..8).filter(|&blgp| factor.bits == 32 || blgp == 3) {
                let cbsz = 1 + blgp % most;
                let abid = blgp % (1 << cbsz);
                let modifiers = format!("cbsz:{cbsz} abid:{abid} blgp:{blgp}");
                add(&modifiers, &|it| it.moves = [cbsz, abid, blgp]);
            }
        } else if self.unsigned[0] {
            add("neg_lo:[1,0,0]", &|it| it.unsigned = [false, true]);
            if self.is_gfx11() {
                add("neg_lo:[1,1,1]", &|it| it.unsigned = [false; 2]);
            }
            add("neg_lo:[1,1,0] clamp", &|it| {
                (it.unsigned, it.clamp) = ([false; 2], true);
            });
        } else if self.mnemonic.contains("wmma") && factor.bits == 16 {
            add("neg_lo:[1,0,1] neg_hi:[1,0,1]", &|it| {
                (it.negate, it.abs) = ([true, false, true], true);
            });
            if result.bits == 16 && self.is_gfx11() {
                add("op_sel:[0,0,1]", &|it| it.high = true);
            }
        }
        all
    }

    fn is_gfx11(&self) -> bool {
        self.processor.starts_with("gfx11")
    }

    fn factor_items(&self) -> usize {
        if self.is_gfx11() {
            return self.depth;
        }
        (self.blocks * self.side * self.depth / self.lanes).max(32 / self.types[0].bits)
    }

    /// How many results each lane has, and the bits from one to the next.
    fn results(&self) -> (usize, usize) {
        let bits = if self.is_gfx11() {
            32
        } else {
            self.types[2].bits
        };
        (self.blocks * self.side * self.side / self.lanes, bits)
    }

    fn text(&self) -> String {
        let run = |first: usize, bits: usize| format!("v[{first}:{}]", first + bits / 32 - 1);
        let [a, b] = [0, 1].map(|it| run(FIRST[it], self.factor_items() * self.types[it].bits));
        let d = run(FIRST[3], self.results().0 * self.results().1);
        let c = match self.constant {
            Some(value) if self.types[2].is_integer() => value.to_string(),
            Some(value) => format!("{value}.0"),
            None => d.clone(),
        };
        let scales = self.scales.map_or("", |_| ", v16, v17");
        let (mnemonic, modifiers) = (&self.mnemonic, &self.modifiers);
        format!("{mnemonic} {d}, {a}, {b}, {c}{scales} {modifiers}")
    }

    /// The block, the row of A or column of B, and the term of a factor's item, unless it is unused.
    fn in_factor(&self, which: usize, lane: usize, item: usize) -> Option<[usize; 3]> {
        let (items, group) = (self.factor_items(), lane / self.side / self.blocks);
        let term = match (self.processor, self.types[which].bits) {
            _ if self.is_gfx11() => item,
            ("gfx1201", 16) => item / 4 * 8 + group * 4 + item % 4,
            ("gfx1201", _) if items * 4 == self.depth => (group % 2 * 2 + group / 2) * items + item,
            (_, 8) if items == 32 => item / 16 * self.depth / 2 + group * 16 + item % 16,
            _ => group * items + item,
        };
        (term < self.depth).then_some([lane / self.side % self.blocks, lane % self.side, term])
    }

    /// The block, the row and the column of a result.
    fn in_result(&self, lane: usize, item: usize) -> [usize; 3] {
        let (block, row) = match (self.processor, self.types[2].bits, self.side) {
            _ if self.is_gfx11() => (0, self.lanes / 16 * item + lane / 16),
            ("gfx1201", ..) => (0, lane / 16 % 2 * 8 + lane / 32 * 4 + item),
            (_, 64, 4) => (lane / 4 % 4, lane / 16),
            (_, 64, _) => (0, 4 * item + lane / 16),
            (_, _, 4) => (lane / 4, item),
            (_, _, 16) => (item / 4, lane / 16 * 4 + item % 4),
            _ => (item / 16, item / 4 * 8 % 32 + lane / 32 * 4 + item % 4),
        };
        [block, row, lane % self.side]
    }

    /// The lane whose registers stand in for those of `lane`.
    fn moved(&self, which: usize, lane: usize) -> usize {
        let [cbsz, abid, blgp] = self.moves;
        match (which, blgp) {
            (0, _) if cbsz != 0 => {
                let span = self.side << cbsz;
                lane / span * span + abid * self.side + lane % self.side
            }
            (0, _) | (_, 0) => lane,
            (_, 1) => lane % 32,
            (_, 2) => lane % 32 + 32,
            (_, 3) => (lane + 16) % 64,
            _ => lane % 16 + (blgp - 4) * 16,
        }
    }

    /// Fills in a factor's registers, and returns its values by block, row or column, and term.
    fn factor(&self, which: usize, registers: &mut Registers, rng: &mut Rng) -> Vec<f64> {
        let (ty, items) = (self.types[which], self.factor_items());
        let codes = [-3.0, -2.0, -1.0, 0.0, 1.0, 2.0, 3.0].map(|value| ty.code(value));
        let bit = |item: usize| FIRST[which] * 32 + item * ty.bits;
        for lane in 0..self.lanes {
            for item in 0..items {
                let code = match lane {
                    16.. if self.is_gfx11() => get_bits(&registers[lane - 16], bit(item), ty.bits),
                    _ if ty.is_integer() => rng.u64(..),
                    _ => codes[rng.usize(..codes.len())],
                };
                put_bits(&mut registers[lane], bit(item), ty.bits, code);
            }
            let scales = [(); 4].map(|()| rng.u8(125..130));
            registers[lane][FIRST[2] + which] = u32::from_le_bytes(scales);
        }
        let mut values = vec![f64::NAN; self.blocks * self.side * self.depth];
        for (lane, item) in pairs(self.lanes, items) {
            let Some([block, row, term]) = self.in_factor(which, lane, item) else {
                continue;
            };
            let code = get_bits(&registers[self.moved(which, lane)], bit(item), ty.bits);
            let value = if self.unsigned[which] {
                code as f64
            } else {
                ty.value(code)
            };
            let scale = self.scales.map_or(127, |bytes| {
                registers[term / 32 * self.side + row][FIRST[2] + which].to_le_bytes()[bytes[which]]
            });
            values[(block * self.side + row) * self.depth + term] =
                negated(value, self.negate[which]) * 2f64.powi(i32::from(scale) - 127);
        }
        values
    }

    fn check(&self, run: impl FnOnce(&mut Registers)) {
        let (mut rng, ty) = (Rng::with_seed(1), self.types[2]);
        let mut registers: Registers = [[0xa5a5_a5a5; 64]; 64];
        let [a, b] = [0, 1].map(|which| self.factor(which, &mut registers, &mut rng));
        let (items, stride) = self.results();
        let bit = |item: usize| FIRST[3] * 32 + item * stride + usize::from(self.high) * 16;
        let addends = match ty.is_integer() {
            true => [i32::MIN + 9, -1, 0, 7, i32::MAX - 9],
            false => [-3, -1, 0, 2, 5],
        };
        let addends = addends.map(|value| (f64::from(value), ty.code(value.into())));

        let mut expected = Vec::new();
        for (lane, item) in pairs(self.lanes, items) {
            let (addend, code) = addends[rng.usize(..addends.len())];
            put_bits(&mut registers[lane], bit(item), ty.bits, code);
            let addend = self.constant.map_or(addend, f64::from);
            let addend = negated(if self.abs { addend.abs() } else { addend }, self.negate[2]);
            let [block, row, column] = self.in_result(lane, item);
            let [a, b] = [(&a, row), (&b, column)]
                .map(|(all, index)| &all[(block * self.side + index) * self.depth..][..self.depth]);
            let sum = addend + a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
            expected.push(match (ty.is_integer(), self.clamp) {
                (true, true) => f64::from(sum as i32),
                (true, false) => f64::from(sum as i64 as i32),
                (false, _) => sum,
            });
        }
        let mut others = registers;
        run(&mut registers);
        let name = format!("{} wave{}: {}", self.processor, self.lanes, self.text());
        for ((lane, item), expected) in pairs(self.lanes, items).zip(expected) {
            let code = get_bits(&registers[lane], bit(item), ty.bits);
            assert_eq!(ty.value(code), expected, "{name}: lane {lane}, item {item}");
            put_bits(&mut others[lane], bit(item), ty.bits, code);
        }
        assert!(registers == others, "{name} changes other bits");
    }
}

fn pairs(lanes: usize, items: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..lanes * items).map(move |index| (index / items, index % items))
}

fn negated(value: f64, negate: bool) -> f64 {
    if negate { -value } else { value }
}

/// `count` is the number of dense matrix instructions in the processor's manual.
fn check_all(processor: &'static str, lanes: usize, count: usize) {
    let table = format!("hip-rt-emu/src/decode/opcodes/{processor}.txt");
    let table = fs::read_to_string(repository().join(table)).unwrap();
    let is_dense = |word: &&str| word.starts_with("v_mfma_") || word.starts_with("v_wmma_");
    let mnemonics = table.split_whitespace().filter(is_dense);
    let plain: Vec<Case> = (mnemonics.filter(|word| !word.contains("ld_scale")))
        .map(|mnemonic| Case::new(processor, lanes, mnemonic))
        .collect();
    assert_eq!(plain.len(), count);
    let cases: Vec<Case> = plain.iter().flat_map(Case::variations).collect();
    let texts: Vec<String> = cases.iter().map(Case::text).collect();
    let Some(snippets) = snippets(processor, lanes, &texts) else {
        return;
    };
    for (index, case) in cases.iter().enumerate() {
        case.check(|registers| snippets.run(index, registers, &mut [0]).unwrap());
    }
}

#[test]
fn mfma() {
    check_all("gfx90a", 64, 27);
    check_all("gfx942", 64, 32);
    check_all("gfx950", 64, 38);
}

#[test]
fn wmma() {
    check_all("gfx1100", 64, 6);
    check_all("gfx1151", 32, 6);
    check_all("gfx1201", 32, 11);
    check_all("gfx1201", 64, 11);
}

/// rocWMMA gives each half of a wave half of the terms, multiplies, swaps them and multiplies again.
#[test]
fn on_gfx11_each_group_of_lanes_multiplies_its_own_factors() {
    let text = "v_wmma_i32_16x16x16_iu8 v[32:39], v[0:3], v[8:11], 0";
    let Some(snippets) = snippets("gfx1100", 32, &[text]) else {
        return;
    };
    let mut registers = [[0; 64]; 64];
    for (lane, registers) in (0..).zip(&mut registers) {
        (registers[0], registers[8]) = (lane + 1, lane + 100);
    }
    snippets.run(0, &mut registers, &mut [0]).unwrap();
    for (lane, item) in pairs(32, 8) {
        let (group, row) = (lane / 16, item * 2 + lane / 16);
        let expected = (group * 16 + row + 1) * (lane + 100);
        assert_eq!(registers[lane][32 + item] as usize, expected);
    }
}

#[test]
fn only_gfx90a_flushes_denormal_halves() {
    for (processor, mnemonic, expected) in [
        ("gfx90a", "v_mfma_f32_4x4x4f16", 0.0),
        ("gfx942", "v_mfma_f32_4x4x4_16b_f16", 2f32.powi(-24)),
    ] {
        let text = format!("{mnemonic} a[0:3], v[0:1], v[2:3], 0\nv_accvgpr_read_b32 v4, a0");
        let Some(snippets) = snippets(processor, 64, &[text]) else {
            return;
        };
        let mut registers = [[0; 64]; 64];
        registers[0][..4].copy_from_slice(&[1, 0, 0x3c00, 0]);
        snippets.run(0, &mut registers, &mut [0]).unwrap();
        assert_eq!(f32::from_bits(registers[0][4]), expected);
    }
}
