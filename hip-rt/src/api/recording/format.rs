//! A recording's bytes, which `docs/replay.md` describes.

use std::io::{self, Read, Write};

use hip_rt_codeobj::Scalar;

use super::{Area, Outcome, Pointer, Recording, Target};

const MAGIC: &[u8; 8] = b"HIPRTREC";
const VERSION: u64 = 1;

/// 64-bit FNV-1a.
#[derive(Clone, Copy)]
struct Checksum(u64);

impl Checksum {
    const NEW: Self = Self(0xcbf2_9ce4_8422_2325);

    fn with(self, bytes: &[u8]) -> Self {
        Self(bytes.iter().fold(self.0, |hash, &byte| {
            (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)
        }))
    }
}

pub(super) fn encode(recording: &Recording, file: impl Write) -> io::Result<()> {
    let mut out = Encoder {
        file,
        checksum: Checksum::NEW,
    };
    out.raw(MAGIC)?;
    out.numbers([VERSION])?;
    out.strings([
        recording.kernel.as_bytes(),
        recording.target.as_bytes(),
        &recording.code,
    ])?;
    out.numbers(recording.grid.map(u64::from))?;
    out.numbers(recording.block.map(u64::from))?;
    out.numbers([
        recording.shared_bytes.into(),
        recording.cooperative.into(),
        recording.unchecked_pointers.into(),
    ])?;
    out.strings([&recording.kernarg])?;

    out.sizes([recording.areas.len()])?;
    for area in &recording.areas {
        out.numbers([area.misalignment.into()])?;
        let variable = area.variable.as_deref().unwrap_or_default();
        out.strings([
            variable.as_bytes(),
            &area.before,
            area.after.as_deref().unwrap_or_default(),
        ])?;
    }

    out.sizes([recording.pointers.len()])?;
    for pointer in &recording.pointers {
        out.sizes([
            pointer.argument,
            pointer.kernarg_offset,
            pointer.target.is_some().into(),
        ])?;
        if let Some(target) = &pointer.target {
            out.sizes([
                target.area,
                target.offset,
                target.start,
                target.bytes,
                target.writable.into(),
            ])?;
            out.strings([target.element.map_or("", Scalar::rust_name).as_bytes()])?;
        }
    }

    let (outcome, message) = match &recording.outcome {
        Outcome::Unknown => (0, ""),
        Outcome::Finished => (1, ""),
        Outcome::Failed(message) => (2, message.as_str()),
    };
    out.numbers([outcome])?;
    out.strings([message.as_bytes()])?;
    out.numbers([out.checksum.0])?;
    out.file.flush()
}

struct Encoder<W> {
    file: W,
    checksum: Checksum,
}

impl<W: Write> Encoder<W> {
    fn raw(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.checksum = self.checksum.with(bytes);
        self.file.write_all(bytes)
    }

    fn numbers<const N: usize>(&mut self, numbers: [u64; N]) -> io::Result<()> {
        self.raw(numbers.map(u64::to_le_bytes).as_flattened())
    }

    fn sizes<const N: usize>(&mut self, sizes: [usize; N]) -> io::Result<()> {
        self.numbers(sizes.map(|size| size as u64))
    }

    fn strings<const N: usize>(&mut self, strings: [&[u8]; N]) -> io::Result<()> {
        strings
            .into_iter()
            .try_for_each(|bytes| self.sizes([bytes.len()]).and_then(|()| self.raw(bytes)))
    }
}

/// Reads in one pass, so that memory holds the contents only once. What is wrong with them is an
/// error of the kind `InvalidData`.
pub(super) fn decode(file: impl Read) -> io::Result<Recording> {
    let mut decoder = Decoder {
        file,
        checksum: Checksum::NEW,
        failure: None,
    };
    let reason = match (decoder.word(), decoder.number()) {
        (magic, _) if magic != Some(*MAGIC) => {
            "it is not a recording; set HIP_RT_RECORD to a folder to make some".to_owned()
        }
        (_, Some::<u64>(version)) if version != VERSION => format!(
            "it has format version {version}, and this hip-rt reads {VERSION}; update hip-rt"
        ),
        _ => match decoder.recording() {
            Some(recording) if decoder.ends_rightly() && is_consistent(&recording) => {
                return Ok(recording);
            }
            _ => "it is damaged or cut off; copy it again, as a binary file".to_owned(),
        },
    };
    let invalid = io::Error::new(io::ErrorKind::InvalidData, reason);
    Err(decoder.failure.unwrap_or(invalid))
}

struct Decoder<R> {
    file: R,
    checksum: Checksum,
    /// What stopped the reading, if the contents are not to blame.
    failure: Option<io::Error>,
}

impl<R: Read> Decoder<R> {
    fn ends_rightly(&mut self) -> bool {
        let expected = self.checksum.0;
        self.number() == Some(expected) && self.raw(1).is_none() && self.failure.is_none()
    }

    fn recording(&mut self) -> Option<Recording> {
        Some(Recording {
            kernel: self.text()?,
            target: self.text()?,
            code: self.bytes()?,
            grid: [self.number()?, self.number()?, self.number()?],
            block: [self.number()?, self.number()?, self.number()?],
            shared_bytes: self.number()?,
            cooperative: self.flag()?,
            unchecked_pointers: self.flag()?,
            kernarg: self.bytes()?,
            areas: self.list(Self::area)?,
            pointers: self.list(Self::pointer)?,
            outcome: match (self.number::<u8>()?, self.text()?) {
                (0, _) => Outcome::Unknown,
                (1, _) => Outcome::Finished,
                (2, message) => Outcome::Failed(message),
                _ => return None,
            },
        })
    }

    fn area(&mut self) -> Option<Area> {
        Some(Area {
            misalignment: self.number()?,
            variable: Some(self.text()?).filter(|name| !name.is_empty()),
            before: self.bytes()?,
            after: Some(self.bytes()?).filter(|after| !after.is_empty()),
        })
    }

    fn pointer(&mut self) -> Option<Pointer> {
        Some(Pointer {
            argument: self.number()?,
            kernarg_offset: self.number()?,
            target: if self.flag()? {
                Some(self.target()?)
            } else {
                None
            },
        })
    }

    fn target(&mut self) -> Option<Target> {
        Some(Target {
            area: self.number()?,
            offset: self.number()?,
            start: self.number()?,
            bytes: self.number()?,
            writable: self.flag()?,
            element: Scalar::from_name(&self.text()?),
        })
    }

    /// Nothing is reserved on the word of the count.
    fn list<T>(&mut self, item: fn(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        (0..self.number::<u64>()?).map(|_| item(self)).collect()
    }

    /// Nothing is reserved on the word of the length either.
    fn raw(&mut self, len: u64) -> Option<Vec<u8>> {
        let mut bytes = Vec::new();
        if let Err(error) = (&mut self.file).take(len).read_to_end(&mut bytes) {
            self.failure = Some(error);
            return None;
        }
        bytes.shrink_to_fit();
        self.checksum = self.checksum.with(&bytes);
        (bytes.len() as u64 == len).then_some(bytes)
    }

    fn word(&mut self) -> Option<[u8; 8]> {
        self.raw(8)?.try_into().ok()
    }

    fn number<T: TryFrom<u64>>(&mut self) -> Option<T> {
        u64::from_le_bytes(self.word()?).try_into().ok()
    }

    fn flag(&mut self) -> Option<bool> {
        [false, true].get(self.number::<usize>()?).copied()
    }

    fn bytes(&mut self) -> Option<Vec<u8>> {
        let len = self.number()?;
        self.raw(len)
    }

    fn text(&mut self) -> Option<String> {
        String::from_utf8(self.bytes()?).ok()
    }
}

/// Whether every offset lies where a replay will index with it.
fn is_consistent(recording: &Recording) -> bool {
    let within = |start: usize, len: usize, limit: usize| {
        start.checked_add(len).is_some_and(|end| end <= limit)
    };
    let fits = |target: &Target| {
        recording.areas.get(target.area).is_some_and(|area| {
            let size = area.before.len();
            area.variable.is_none()
                && target.offset <= size
                && within(target.start, target.bytes, size)
        })
    };
    let keeps_size = |area: &Area| {
        area.after
            .as_ref()
            .is_none_or(|after| after.len() == area.before.len())
    };
    recording.areas.iter().all(keeps_size)
        && recording.pointers.iter().all(|pointer| {
            within(pointer.kernarg_offset, 8, recording.kernarg.len())
                && pointer.target.as_ref().is_none_or(fits)
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sample() -> Vec<u8> {
        let area = |variable: Option<&str>, after| Area {
            variable: variable.map(str::to_owned),
            misalignment: 4,
            before: vec![1; 8],
            after,
        };
        let target = Target {
            area: 0,
            offset: 4,
            start: 2,
            bytes: 6,
            writable: true,
            element: Some(Scalar::I16),
        };
        let pointer = |argument, target| Pointer {
            argument,
            kernarg_offset: 8 * argument,
            target,
        };
        let recording = Recording {
            kernel: "k".into(),
            target: "gfx90a".into(),
            code: vec![7; 5],
            grid: [1, 2, 3],
            block: [4, 5, 6],
            shared_bytes: 7,
            cooperative: true,
            unchecked_pointers: false,
            kernarg: vec![9; 16],
            pointers: vec![pointer(0, Some(target)), pointer(1, None)],
            areas: vec![area(None, Some(vec![2; 8])), area(Some("counter"), None)],
            outcome: Outcome::Failed("why".into()),
        };
        let mut bytes = Vec::new();
        encode(&recording, &mut bytes).unwrap();
        let decoded = decode(&bytes[..]).unwrap();
        assert_eq!(
            (&decoded.pointers, &decoded.areas),
            (&recording.pointers, &recording.areas)
        );
        assert_eq!(
            (decoded.config(), &decoded.outcome),
            (recording.config(), &recording.outcome)
        );
        bytes
    }

    #[test]
    fn every_cut_and_every_flipped_bit_is_refused() {
        let bytes = sample();
        for index in 0..bytes.len() {
            assert!(decode(&bytes[..index]).is_err());
            let mut flipped = bytes.clone();
            flipped[index] ^= 1 << (index % 8);
            assert!(decode(&flipped[..]).is_err());
        }
        assert!(decode(bytes.chain(&[0][..])).is_err());
    }

    #[test]
    fn damage_behind_a_right_checksum_is_refused_or_consistent() {
        let (bytes, mut random) = (sample(), fastrand::Rng::with_seed(3));
        let mut refused = 0;
        for _ in 0..20_000 {
            let mut contents = bytes[..bytes.len() - 8].to_vec();
            for _ in 0..random.u8(1..4) {
                let index = random.usize(16..contents.len());
                contents[index] = [0, 1, 9, 0xff, random.u8(..)][random.usize(..5)];
            }
            contents.extend(Checksum::NEW.with(&contents).0.to_le_bytes());
            let Ok(recording) = decode(&contents[..]) else {
                refused += 1;
                continue;
            };
            for target in recording
                .pointers
                .iter()
                .flat_map(|pointer| &pointer.target)
            {
                assert!(target.start + target.bytes <= recording.areas[target.area].before.len());
            }
        }
        assert!((1000..19_000).contains(&refused), "{refused}");
    }
}
