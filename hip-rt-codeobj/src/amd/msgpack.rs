//! MessagePack as a tree that borrows its strings.
//!
//! Vendors add keys of their own, so any value is read. Only asking for one can fail.

use rmp::Marker;
use rmp::decode;

use crate::error::{ensure, invalid};
use crate::{Error, Result, limits};

pub(super) enum Value<'a> {
    Bool(bool),
    Unsigned(u64),
    Text(&'a str),
    List(Vec<Value<'a>>),
    Map(Map<'a>),
    /// What no known key has, such as a float, or a string that is not UTF-8.
    Other,
}

/// The entries of a map whose keys are strings.
pub(super) struct Map<'a>(Vec<(&'a str, Value<'a>)>);

impl<'a> Map<'a> {
    /// Reads the map with which `bytes` start.
    pub fn parse(mut bytes: &'a [u8]) -> Result<Self> {
        match read_value(&mut bytes, 1)? {
            Value::Map(map) => Ok(map),
            _ => Err(invalid!("the metadata is not a map")),
        }
    }

    /// Fails if `key` is repeated, since HIP might take another of its values than we do.
    pub fn get(&self, key: &str) -> Result<Option<&Value<'a>>> {
        let mut entries = self.0.iter().filter(|(name, _)| *name == key);
        let first = entries.next();
        ensure!(
            entries.next().is_none(),
            "key `{key}` is repeated in the metadata"
        );
        Ok(first.map(|(_, value)| value))
    }
}

fn cut_off<E>(_: E) -> Error {
    invalid!("the metadata is cut off")
}

fn take<'a>(input: &mut &'a [u8], size: u32) -> Result<&'a [u8]> {
    input.split_off(..size as usize).ok_or_else(|| cut_off(()))
}

fn read_value<'a>(input: &mut &'a [u8], depth: u64) -> Result<Value<'a>> {
    use Marker::*;
    limits::check("the nesting of the metadata", depth, limits::NESTING)?;
    let skipped = match decode::read_marker(&mut { *input }).map_err(cut_off)? {
        True | False => return decode::read_bool(input).map(Value::Bool).map_err(cut_off),
        FixPos(_) | FixNeg(_) | U8 | U16 | U32 | U64 | I8 | I16 | I32 | I64 => {
            let number: i128 = decode::read_int(input).map_err(cut_off)?;
            return Ok(number.try_into().map_or(Value::Other, Value::Unsigned));
        }
        FixStr(_) | Str8 | Str16 | Str32 => {
            let size = decode::read_str_len(input).map_err(cut_off)?;
            // HIP handles these as C strings, and would see a shorter one than we do.
            let text = str::from_utf8(take(input, size)?).ok();
            let text = text.filter(|text| !text.contains('\0'));
            return Ok(text.map_or(Value::Other, Value::Text));
        }
        FixArray(_) | Array16 | Array32 => return read_list(input, depth),
        FixMap(_) | Map16 | Map32 => return read_map(input, depth),
        Bin8 | Bin16 | Bin32 => decode::read_bin_len(input).map_err(cut_off)?,
        FixExt1 | FixExt2 | FixExt4 | FixExt8 | FixExt16 | Ext8 | Ext16 | Ext32 => {
            decode::read_ext_meta(input).map_err(cut_off)?.size
        }
        Null => 1,
        F32 => 5,
        F64 => 9,
        Reserved => return Err(invalid!("the metadata has a value of the reserved type")),
    };
    take(input, skipped).map(|_| Value::Other)
}

/// Room for the usual few items, whatever count the input claims.
fn room_for<T>(count: u32) -> Vec<T> {
    Vec::with_capacity(count.min(32) as usize)
}

fn read_list<'a>(input: &mut &'a [u8], depth: u64) -> Result<Value<'a>> {
    let count = decode::read_array_len(input).map_err(cut_off)?;
    let mut items = room_for(count);
    for _ in 0..count {
        items.push(read_value(input, depth + 1)?);
    }
    Ok(Value::List(items))
}

fn read_map<'a>(input: &mut &'a [u8], depth: u64) -> Result<Value<'a>> {
    let count = decode::read_map_len(input).map_err(cut_off)?;
    let mut entries = room_for(count);
    for _ in 0..count {
        let (key, value) = (read_value(input, depth + 1)?, read_value(input, depth + 1)?);
        if let Value::Text(key) = key {
            entries.push((key, value));
        }
    }
    Ok(Value::Map(Map(entries)))
}
