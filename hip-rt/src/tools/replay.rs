//! Running a recorded launch, and comparing what it leaves.

#![allow(unsafe_code)]

use std::fmt;

use hip_rt_codeobj::{Scalar, demangle};

use crate::api::launch::Launch;
use crate::api::recording::{Area, Outcome, Recording};
use crate::api::{Device, DeviceBuffer, Function, Global, LaunchTarget, Module, Stream};
use crate::order::Use;
use crate::types::{Error, Mode, Number, Parameters, Result};

/// How a replay compares with its recording.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Replayed {
    /// The replay left the same bytes as the recorded launch.
    Same,
    /// The replay left different bytes.
    Differs(Difference),
    /// The replay finished, but the recorded launch did not, so there is nothing to compare with.
    #[non_exhaustive]
    Unfinished {
        /// Why the recorded launch failed, unless its process ended first.
        error: Option<String>,
    },
}

/// The first place at which a replay left other bytes than were recorded.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Difference {
    /// The argument or variable, such as ``argument 2 (`y`)``.
    pub place: String,
    /// The offset of the first byte that differs, from the start of that slice or variable.
    pub byte_offset: usize,
    /// The index of that byte's element. Where their type is not a scalar, elements are bytes.
    pub element: usize,
    /// That element as it was recorded.
    pub recorded: String,
    /// That element as it was replayed.
    pub replayed: String,
    /// How many bytes differ, in all the memory.
    pub differing_bytes: usize,
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            place,
            byte_offset,
            element,
            recorded,
            replayed,
            differing_bytes,
        } = self;
        write!(
            f,
            "{place} first differs at element {element} (byte {byte_offset}): recorded {recorded}, \
             replayed {replayed}; {differing_bytes} {} in all",
            if *differing_bytes == 1 {
                "byte differs"
            } else {
                "bytes differ"
            }
        )
    }
}

/// Where an area lives during a replay.
enum Home {
    /// With the area at the end, aligned as it was.
    Buffer(DeviceBuffer<u8>),
    Variable(Global<[u8]>),
}

impl Recording {
    /// Runs the launch on `device` from the recorded memory, and compares what it leaves.
    ///
    /// # Errors
    /// Fails if the device cannot run the code, an argument pointed at memory that could not be
    /// recorded, or the kernel faults.
    ///
    /// # Safety
    /// This runs the file's code with the file's arguments, so trust it as you would a program.
    /// The kernel must touch only its arguments and its module's variables.
    pub unsafe fn replay(&self, device: &Device) -> Result<Replayed> {
        // SAFETY: the caller trusts the file.
        let module = unsafe { Module::from_bytes_with_constructors(device, &self.code) }?;
        let function = module.function(&self.kernel)?;
        if self.kernarg.len() != function.kernel().explicit_size() as usize {
            return Err(unusable(
                "its arguments are not the size of its kernel's; record it again".into(),
            ));
        }
        let stream = device.stream()?;
        // SAFETY: as above.
        let restore = |area| unsafe { Home::restore(area, &module, &stream) };
        let homes = self.areas.iter().map(restore).collect::<Result<Vec<_>>>()?;

        let (kernarg, uses) = self.arguments(&homes)?;
        let launch = Launch {
            function: &function,
            config: self.config(),
            kernarg: &kernarg,
            uses: &uses,
            unchecked_pointers: self.unchecked_pointers,
            parameters: &Parameters::UNKNOWN,
        };
        // SAFETY: the block is the kernel's size and points at `uses`; the rest is the caller's.
        unsafe { stream.accept(launch) }?;
        stream.synchronize()?;

        match &self.outcome {
            Outcome::Unknown => Ok(Replayed::Unfinished { error: None }),
            Outcome::Failed(error) => Ok(Replayed::Unfinished {
                error: Some(error.clone()),
            }),
            Outcome::Finished => self.compare(&function, &homes, &stream),
        }
    }

    /// The kernarg block, with its pointers moved to `homes`.
    fn arguments<'a>(&self, homes: &'a [Home]) -> Result<(Vec<u8>, Vec<Use<'a>>)> {
        let (mut kernarg, mut uses) = (self.kernarg.clone(), Vec::new());
        for pointer in &self.pointers {
            let Some(target) = &pointer.target else {
                return Err(unusable(format!(
                    "argument {} pointed at memory that could not be recorded; pass a slice, or a \
                     pointer into one",
                    pointer.argument
                )));
            };
            let area = homes[target.area].memory(&self.areas[target.area]);
            let address = area.place().address + target.offset as u64;
            kernarg[pointer.kernarg_offset..][..8].copy_from_slice(&address.to_le_bytes());
            let mode = if target.writable {
                Mode::Write
            } else {
                Mode::Read
            };
            let slice = area.part(target.start..target.start + target.bytes);
            uses.push(slice.with_mode(mode).argument(pointer.argument));
        }
        Ok((kernarg, uses))
    }

    fn compare(&self, function: &Function, homes: &[Home], stream: &Stream) -> Result<Replayed> {
        let (mut first, mut differing_bytes) = (None, 0);
        for (index, (area, home)) in self.areas.iter().zip(homes).enumerate() {
            let (recorded, replayed) = (
                area.after.as_ref().unwrap_or(&area.before),
                home.download(area, stream)?,
            );
            let mut offsets =
                (0..recorded.len()).filter(|&offset| recorded[offset] != replayed[offset]);
            if let Some(offset) = offsets.next() {
                differing_bytes += 1 + offsets.count();
                first.get_or_insert_with(|| {
                    self.difference(function, index, offset, [recorded, &replayed])
                });
            }
        }
        Ok(first.map_or(Replayed::Same, |first| {
            Replayed::Differs(Difference {
                differing_bytes,
                ..first
            })
        }))
    }

    fn difference(
        &self,
        function: &Function,
        area: usize,
        offset: usize,
        contents: [&[u8]; 2],
    ) -> Difference {
        let owner = self.pointers.iter().find_map(|pointer| {
            let target = pointer.target.as_ref()?;
            let slice = target.start..target.start + target.bytes;
            (target.area == area && slice.contains(&offset)).then_some((
                pointer.argument,
                slice,
                target.element,
            ))
        });
        let (place, slice, scalar) = match owner {
            Some((index, slice, scalar)) => {
                let parameter = function.kernel().signature().parameters.get(index);
                let name = parameter.and_then(|parameter| parameter.name.as_ref());
                let name = name.map(|name| format!(" (`{name}`)")).unwrap_or_default();
                (format!("argument {index}{name}"), slice, scalar)
            }
            None => {
                let name = demangle(self.areas[area].variable.as_deref().unwrap_or_default());
                (format!("the variable `{name}`"), 0..contents[0].len(), None)
            }
        };
        let scalar = scalar
            .filter(|scalar| slice.len().is_multiple_of(scalar.size() as usize))
            .unwrap_or(Scalar::U8);
        let (byte_offset, size) = (offset - slice.start, scalar.size() as usize);
        let element = byte_offset / size;
        let [recorded, replayed] = contents
            .map(|bytes| Number::read(scalar, &bytes[slice.start + element * size..]).to_string());
        Difference {
            place,
            byte_offset,
            element,
            recorded,
            replayed,
            differing_bytes: 0,
        }
    }
}

impl Home {
    /// # Safety
    /// The module's kernels must be sound with the area's contents in that variable.
    unsafe fn restore(area: &Area, module: &Module, stream: &Stream) -> Result<Self> {
        let Some(name) = &area.variable else {
            let home =
                Self::Buffer(stream.alloc(usize::from(area.misalignment) + area.before.len())?);
            stream.upload_bytes(&area.before, home.memory(area))?;
            return Ok(home);
        };
        // SAFETY: passed on to the caller.
        let global = unsafe { module.global_bytes(name) }?;
        // One that never changed may be read-only.
        if global.download_bytes(stream)? != area.before {
            global.upload_bytes(stream, &area.before)?;
        }
        Ok(Self::Variable(global))
    }

    fn memory(&self, area: &Area) -> Use<'_> {
        match self {
            Self::Buffer(buffer) => Use::write(buffer).part(area.misalignment.into()..buffer.len()),
            Self::Variable(_) => Use::NONE,
        }
    }

    fn download(&self, area: &Area, stream: &Stream) -> Result<Vec<u8>> {
        match self {
            Self::Buffer(_) => stream.download_vec(self.memory(area), area.before.len()),
            Self::Variable(global) => global.download_bytes(stream),
        }
    }
}

fn unusable(reason: String) -> Error {
    Error::Recording { path: None, reason }
}
