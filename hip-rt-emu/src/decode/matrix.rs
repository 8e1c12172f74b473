//! MFMA and WMMA, and where each family keeps the elements of a tile.

use std::array;

use super::operands::{FIRST_VGPR, INLINE_FLOATS};
use super::{Decoder, Decoding, names, require};
use crate::gpu::Family;
use crate::instruction::{FIRST_AGPR, Instruction, Matrix, Operand, Packed, Product};
use crate::ops::{Element, Type};
use crate::simd::LANES;

/// The formats that `cbsz` and `blgp` choose for the factors of an `f8f6f4` instruction.
const MIXED_FORMATS: [&str; 5] = ["fp8", "bf8", "fp6", "bf6", "fp4"];

/// What a mnemonic says.
struct Shape {
    side: usize,
    depth: usize,
    factors: [Element; 2],
    result: Element,
}

impl Decoder {
    pub(super) fn mfma(&mut self, name: &str) -> Decoding {
        if name == "mfma_ld_scale_b32" {
            return self.scaled_mfma();
        }
        require(!name.ends_with("f8f6f4") || !self.bit(11), "earlier scales")?;
        Ok(Instruction::Matrix(Box::new(self.cdna_matrix(name)?)))
    }

    /// Two words that name the scales, and then an `f8f6f4` instruction.
    fn scaled_mfma(&mut self) -> Decoding {
        let codes = self.long_sources();
        let bytes = [0, 1].map(|index| self.bits(11 + index, 1) | self.bits(59 + index, 1) << 1);
        self.words.rotate_left(2);
        self.find_mnemonic()?;
        let name = names::shared(self.mnemonic);
        self.mnemonic = match (name.as_str(), self.bit(11)) {
            ("mfma_f32_16x16x128_f8f6f4", true) => "v_mfma_scale_f32_16x16x128_f8f6f4",
            ("mfma_f32_32x32x64_f8f6f4", true) => "v_mfma_scale_f32_32x32x64_f8f6f4",
            _ => return Err("scales that it does not use"),
        };
        self.length = 4;
        let mut matrix = self.cdna_matrix(&name)?;
        matrix.scales = Some([
            (self.vgpr_source(codes[0])?, bytes[0] * 8),
            (self.vgpr_source(codes[1])?, bytes[1] * 8),
        ]);
        Ok(Instruction::Matrix(Box::new(matrix)))
    }

    fn cdna_matrix(&mut self, name: &str) -> Decoding<Matrix> {
        let shape = self.shape(name).ok_or("")?;
        let Shape { side, depth, .. } = shape;
        // Only gfx90a's mnemonics leave out the number of blocks, which the factors' size gives.
        let count = match (self.family, shape.factors[0].bits()) {
            (Family::Cdna2, 16) if !name.ends_with("bf16") => 4 * LANES / (side * depth),
            (Family::Cdna2, bits) => (32 / bits).max(1) * LANES / (side * depth),
            _ => (name.split('_'))
                .find_map(|word| word.strip_suffix('b')?.parse().ok())
                .unwrap_or(1),
        };
        let groups = LANES / (side * count);
        let items = depth / groups;

        let [cbsz, abid, blgp] =
            [(8, 3), (11, 4), (61, 3)].map(|(at, n)| self.bits(at, n) as usize);
        let (broadcast, pattern, negated) = if name.ends_with("f8f6f4") {
            (0, 0, 0)
        } else if shape.result == Element::F64 {
            let negates = self.family != Family::Cdna2;
            require(cbsz == 0 && (negates || blgp == 0), "cbsz or blgp")?;
            (0, 0, blgp)
        } else {
            require(1 << cbsz <= count, "a cbsz beyond its blocks")?;
            ((1 << cbsz) - 1, blgp, 0)
        };

        let term = |k: usize, element: Element| {
            // A lane holds its bytes in runs of 16, and anything else in one run.
            let run = if element.bits() == 8 {
                items.min(16)
            } else {
                items
            };
            let (group, item) = (k / run % groups, k / run / groups * run + k % run);
            item * LANES + group * side * count
        };
        // Rows come in bands, which fill the lanes before they take more registers.
        let height = if shape.result == Element::F64 { 1 } else { 4 };
        let (bands, abreast) = (LANES / side, (LANES * height).div_ceil(side * side));
        let row = |block: usize, row: usize| {
            let band = row / height;
            let item = block * (side * side / LANES) + band / bands * height + row % height;
            item * LANES + (band % bands * abreast + block % abreast) * side
        };
        let product = |block: usize| Product {
            offsets: [block & !broadcast | abid & broadcast, block].map(|block| block * side),
            rows: (0..side).map(|index| row(block, index)).collect(),
        };

        let banks = [59, 60, 15].map(|at| if self.bit(at) { FIRST_AGPR.into() } else { 0 });
        let results = count * side * side / LANES;
        let mut matrix = self.operands(&shape, banks, items, (results, shape.result.bits()))?;
        let [a, b] = &mut matrix.factors;
        for (index, operand) in [a, b, &mut matrix.addend].into_iter().enumerate() {
            operand.negate = [negated >> index & 1 != 0; 2];
        }
        Ok(Matrix {
            terms: (0..depth)
                .map(|k| shape.factors.map(|element| term(k, element)))
                .collect(),
            blocks: (0..count).map(product).collect(),
            b_groups: (pattern != 0).then(|| {
                array::from_fn(|group| match pattern {
                    1 | 2 => group % 2 + (pattern - 1) * 2,
                    3 => (group + 1) % 4,
                    _ => pattern - 4,
                })
            }),
            ..matrix
        })
    }

    pub(super) fn wmma(&mut self, name: &str) -> Decoding {
        let mut shape = self.shape(name).ok_or("")?;
        let negate = [0, 1, 2].map(|index| [self.bit(61 + index), self.bit(8 + index)]);
        for (factor, [signs, _]) in shape.factors.iter_mut().zip(negate) {
            if let Element::Integer { signed, .. } = factor {
                *signed = signs;
            }
        }
        let (groups, bits) = (if self.wave64 { 4 } else { 2 }, shape.factors[0].bits());
        // On gfx11 each group of 16 lanes has whole factors, and each result has its own register.
        let replicated = self.family < Family::Rdna4;
        let (items, stride) = if replicated {
            (shape.depth, 32)
        } else {
            ((shape.depth / groups).max(32 / bits), shape.result.bits())
        };
        let blocks = if replicated {
            let height = 16 / groups;
            let product = |group: usize| Product {
                offsets: [group * height, group * 16],
                rows: (0..height).map(|item| item * LANES + group * 16).collect(),
            };
            (0..groups).map(product).collect()
        } else {
            let row = |row: usize| match self.wave64 {
                false => row % 8 * LANES + row / 8 * 16,
                true => row % 4 * LANES + row / 8 * 16 + row / 4 % 2 * 32,
            };
            vec![Product {
                offsets: [0; 2],
                rows: (0..16).map(row).collect(),
            }]
        };

        let mut matrix = self.operands(&shape, [0; 3], items, (16 / groups, stride))?;
        if replicated && shape.result.bits() == 16 && self.bit(13) {
            matrix.addend.first_bit = 16;
        }
        if matches!(shape.result, Element::Integer { .. }) {
            // On gfx11 Tensile marks the addend as signed too, which it always is.
            let signs_only = self.bits(8, 3) == 0 && (replicated || !negate[2][0]);
            require(signs_only, "neg on an integer")?;
            matrix.clamp = self.bit(15);
        } else {
            require(bits == 16 || negate[..2] == [[false; 2]; 2], "neg")?;
            require(!self.bit(15), "clamp")?;
            [matrix.factors[0].negate, matrix.factors[1].negate] = [negate[0], negate[1]];
            (matrix.addend.negate, matrix.addend.abs) = ([negate[2][0]; 2], negate[2][1]);
        }
        Ok(Instruction::Matrix(Box::new(Matrix {
            // Both factors are alike, so the order of the terms does not matter.
            terms: (0..shape.depth)
                .map(|k| [k % items * LANES + k / items * 16; 2])
                .collect(),
            blocks,
            replicated,
            ..matrix
        })))
    }

    /// Reads a name such as `mfma_f32_16x16x32_fp8_bf8` or `mfma_f32_4x4x4bf16_1k`.
    fn shape(&self, name: &str) -> Option<Shape> {
        let named = |name| Element::named(name, self.family);
        let (result, rest) = name.split_once('_')?.1.split_once('_')?;
        let (side, rest) = rest.split_once('x')?;
        let rest = rest.split_once('x')?.1;
        let (depth, types) = rest.split_at(rest.find(|it: char| !it.is_ascii_digit())?);
        let factors = if types == "_f8f6f4" {
            let [a, b] = [8, 61].map(|at| MIXED_FORMATS.get(self.bits(at, 3) as usize));
            [named(a?)?, named(b?)?]
        } else {
            let mut types = types.split('_').filter_map(named);
            let first = types.next()?;
            [first, types.next().unwrap_or(first)]
        };
        Some(Shape {
            side: side.parse().ok()?,
            depth: depth.parse().ok()?,
            factors,
            result: named(result)?,
        })
    }

    /// A product with its registers and no layout yet. Each lane has `items` of each factor, and
    /// `results` that are `stride` bits apart.
    fn operands(
        &mut self,
        shape: &Shape,
        banks: [u32; 3],
        items: usize,
        (results, stride): (usize, usize),
    ) -> Decoding<Matrix> {
        let codes = self.long_sources();
        let mut factor = |index: usize| {
            require(codes[index] >= FIRST_VGPR, "a scalar source")?;
            self.packed(codes[index] + banks[index], shape.factors[index], items)
        };
        let factors = [factor(0)?, factor(1)?];
        let words = (results * stride / 32) as u16;
        let addend = match (codes[2], shape.result) {
            (code @ FIRST_VGPR.., _) => {
                Operand::Vector(self.vgpr(code - FIRST_VGPR + banks[2], words)?)
            }
            (code @ (128..=208 | 240..=248), element) => {
                let ty = match element {
                    Element::F64 => Type::U64,
                    Element::F16 => Type::F16,
                    _ => Type::U32,
                };
                match self.uniform(code, ty)? {
                    Operand::Constant(bits)
                        if element == Element::BF16 && INLINE_FLOATS.contains(&code) =>
                    {
                        Operand::Constant(bits >> 16)
                    }
                    constant => constant,
                }
            }
            _ => return Err("a scalar addend"),
        };
        Ok(Matrix {
            factors,
            addend: Packed {
                stride,
                ..Packed::new(addend, shape.result, results)
            },
            destination: self.vgpr(self.bits(0, 8) + banks[2], words)?,
            side: shape.side,
            terms: Vec::new(),
            blocks: Vec::new(),
            b_groups: None,
            scales: None,
            replicated: false,
            clamp: false,
        })
    }

    /// The `items` numbers that start in the source `code`.
    pub(super) fn packed(&mut self, code: u32, element: Element, items: usize) -> Decoding<Packed> {
        let words = (items * element.bits()).div_ceil(32) as u16;
        let operand = match code.checked_sub(FIRST_VGPR) {
            Some(index) => Operand::Vector(self.vgpr(index, words)?),
            None => {
                let is_word = element == Element::F32 || !INLINE_FLOATS.contains(&code);
                require(words == 1 && is_word, "a constant for several numbers")?;
                self.uniform(code, Type::U32)?
            }
        };
        Ok(Packed::new(operand, element, items))
    }
}
