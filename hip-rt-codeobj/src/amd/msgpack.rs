//! The part of MessagePack that metadata uses, read strictly and without copying strings.

use crate::bytes::Reader;
use crate::error::{ensure, invalid};
use crate::{Result, limits};

pub(super) enum Value<'a> {
    Bool(bool),
    Unsigned(u64),
    Text(&'a str),
    List(Vec<Value<'a>>),
    Map(Map<'a>),
    /// Nil, a negative or floating-point number, or binary data. No known key has one.
    Other,
}

/// A map with no repeated key.
pub(super) struct Map<'a>(Vec<(&'a str, Value<'a>)>);

impl<'a> Map<'a> {
    /// Reads a document that is exactly one map.
    pub fn parse(bytes: &'a [u8]) -> Result<Self> {
        let mut input = Reader::new(bytes, "the metadata");
        let Value::Map(map) = read_value(&mut input, 1)? else {
            return Err(invalid!("the metadata is not a map"));
        };
        ensure!(input.remaining() == 0, "the metadata goes on after its map");
        Ok(map)
    }

    pub fn get(&self, key: &str) -> Option<&Value<'a>> {
        self.0
            .iter()
            .find(|(name, _)| *name == key)
            .map(|(_, value)| value)
    }
}

fn read_value<'a>(input: &mut Reader<'a>, depth: u64) -> Result<Value<'a>> {
    limits::check("the nesting of the metadata", depth, limits::NESTING)?;
    let tag = input.u8()?;
    // Tags come in runs, in which the field that follows doubles in width.
    let mut number = |width: u8| {
        let digits = input.take(width.into())?;
        Ok(digits
            .iter()
            .fold(0, |number, &digit| number << 8 | u64::from(digit)))
    };
    match tag {
        0x00..=0x7f => Ok(Value::Unsigned(tag.into())),
        0x80..=0x8f => read_map((tag & 0xf).into(), input, depth),
        0x90..=0x9f => read_list((tag & 0xf).into(), input, depth),
        0xa0..=0xbf => read_text((tag & 0x1f).into(), input),
        0xc0 | 0xe0..=0xff => Ok(Value::Other),
        0xc2 | 0xc3 => Ok(Value::Bool(tag == 0xc3)),
        0xc4..=0xc6 => {
            let size = number(1 << (tag - 0xc4))?;
            input.take(size).map(|_| Value::Other)
        }
        0xca | 0xcb => number(4 << (tag - 0xca)).map(|_| Value::Other),
        0xcc..=0xcf => number(1 << (tag - 0xcc)).map(Value::Unsigned),
        0xd0..=0xd3 => {
            let width = 1 << (tag - 0xd0);
            let bits = number(width)?;
            Ok(if bits >> (8 * width - 1) == 0 {
                Value::Unsigned(bits)
            } else {
                Value::Other
            })
        }
        0xd9..=0xdb => read_text(number(1 << (tag - 0xd9))?, input),
        0xdc | 0xdd => read_list(number(2 << (tag - 0xdc))?, input, depth),
        0xde | 0xdf => read_map(number(2 << (tag - 0xde))?, input, depth),
        0xc1 | 0xc7..=0xc9 | 0xd4..=0xd8 => {
            Err(invalid!("the metadata has a value of type {tag:#x}"))
        }
    }
}

fn read_text<'a>(size: u64, input: &mut Reader<'a>) -> Result<Value<'a>> {
    // HIP handles these as C strings, and would see a shorter one than we do.
    let text = str::from_utf8(input.take(size)?)
        .ok()
        .filter(|text| !text.contains('\0'));
    text.map(Value::Text)
        .ok_or_else(|| invalid!("a string in the metadata has a NUL or is not UTF-8"))
}

/// Room for the usual few items, whatever count the input claims.
fn room_for<T>(count: u64) -> Vec<T> {
    Vec::with_capacity(count.min(32) as usize)
}

fn read_list<'a>(count: u64, input: &mut Reader<'a>, depth: u64) -> Result<Value<'a>> {
    let mut items = room_for(count);
    for _ in 0..count {
        items.push(read_value(input, depth + 1)?);
    }
    Ok(Value::List(items))
}

fn read_map<'a>(count: u64, input: &mut Reader<'a>, depth: u64) -> Result<Value<'a>> {
    let mut entries = room_for(count);
    for _ in 0..count {
        let Value::Text(key) = read_value(input, depth + 1)? else {
            return Err(invalid!("a key in the metadata is not a string"));
        };
        entries.push((key, read_value(input, depth + 1)?));
    }
    entries.sort_unstable_by_key(|&(key, _)| key);
    match entries.windows(2).find(|pair| pair[0].0 == pair[1].0) {
        Some(pair) => Err(invalid!("key `{}` is repeated in the metadata", pair[0].0)),
        None => Ok(Value::Map(Map(entries))),
    }
}
