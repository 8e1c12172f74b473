//! The DS format: accesses to the local data share.

use super::{Decoder, Decoding, names, require};
use crate::instruction::{
    Action, Address, FIRST_AGPR, Flow, Instruction, Onward, Transfer, Transposition,
};

impl Decoder {
    pub(super) fn lds(&mut self, name: &str) -> Decoding {
        let cdna = self.family.is_cdna();
        let bank = if cdna && self.bit(25) {
            u32::from(FIRST_AGPR)
        } else {
            0
        };
        let address = self.bits(32, 8);
        let [first, second, destination] = [40, 48, 56].map(|at| bank + self.bits(at, 8));
        match name {
            "nop" => return Ok(Instruction::Nothing),
            // The barrier's own operand gives the count again, so there is nothing to set up.
            "gws_init" => return self.vgpr(bank + address, 1).map(|_| Instruction::Nothing),
            "gws_barrier" => {
                return Ok(Instruction::Flow(Flow::GridBarrier(
                    self.vgpr(bank + address, 1)?,
                )));
            }
            "swizzle_b32" | "permute_b32" | "bpermute_b32" | "bpermute_fi_b32" => {
                return self.lds_permute(name, [address, first, destination]);
            }
            _ => require(!self.bit(if cdna { 16 } else { 17 }), "gds")?,
        }

        let (verb, rest) = name.split_once('_').ok_or("")?;
        if let Some((format, bits)) = rest.split_once("_tr_b") {
            let format = names::format(format, false)?;
            let transposition = Transposition {
                destination: self.vgpr(destination, format.words())?,
                bits: bits.parse().or(Err(""))?,
                span: 16,
                run: 1,
                loading_lanes: 64,
            };
            let (address, offset) = (Address::Lds(self.vgpr(address, 1)?), self.bits(0, 16));
            return Ok(self.relay(
                address,
                offset.into(),
                format,
                Onward::Transposed(transposition),
            ));
        }
        let loads = verb == "load" || verb.starts_with("read");
        let (offset, action, second) = if loads || verb == "store" || verb.starts_with("write") {
            let two = verb.contains('2') || rest.starts_with("2addr");
            let format = names::format(
                rest.trim_start_matches("2addr_")
                    .trim_start_matches("stride64_"),
                self.ecc,
            )?;
            let words = format.words();
            let actions = if loads {
                let destination = self.vgpr(destination, if two { words * 2 } else { words })?;
                [destination, destination + words].map(|destination| Action::Load {
                    destination,
                    format,
                })
            } else {
                let sources = [
                    self.vgpr(first, words)?,
                    self.vgpr(if two { second } else { first }, words)?,
                ];
                sources.map(|source| Action::Store { source, format })
            };
            let [action, other] = actions;
            if two {
                let strided = verb.ends_with("st64") || rest.contains("stride64");
                let unit = i64::from(format.bytes) * if strided { 64 } else { 1 };
                let [near, far] = [0, 8].map(|at| self.offset(i64::from(self.bits(at, 8)) * unit));
                (near, action, Some((far, other)))
            } else {
                (self.offset(self.bits(0, 16).into()), action, None)
            }
        } else {
            let returns = name.contains("_rtn").then_some(destination);
            let (name, data) = match verb {
                "cmpst" => (format!("cmpswap_{rest}"), [second, first]),
                "cmpstore" => (format!("cmpswap_{rest}"), [first, second]),
                "wrxchg" | "storexchg" => (format!("swap_{rest}"), [first, second]),
                _ => (name.to_owned(), [first, second]),
            };
            let atomic = self.atomic(&name.replace("_rtn", ""), data[0], Some(data[1]), returns)?;
            (self.offset(self.bits(0, 16).into()), atomic, None)
        };
        let address = Address::Lds(self.vgpr(address, 1)?);
        Ok(Instruction::Transfer(Box::new(Transfer {
            address,
            offset,
            action,
            second,
        })))
    }
}
