//! Says which argument or allocation a bad access was meant for.

use std::ops::Range;

use hip_rt_codeobj::{ArgKind, SymbolKind};

use crate::decode::SliceSet;
use crate::host::WORKGROUP_COUNT_OFFSET;
use crate::launch::{Launch, NOT_COOPERATIVE, PRINTF_BUFFER};
use crate::memory::distance;
use crate::{Access, Allocation, FaultKind, MemoryKind, Place, Slice, Usable};

/// Further from every slice than this, an address is wild: no 32-bit index gets there.
const PLAUSIBLE_DISTANCE: u64 = 1 << 37;

/// Why an access is not allowed. `readable` says that a read there would have been.
pub(super) fn refusal(
    launch: &Launch<'_>,
    origin: SliceSet,
    address: u64,
    size: usize,
    write: bool,
    readable: bool,
) -> FaultKind {
    let access = describe(launch, origin, address, size, write);
    let allocation = launch.memory().allocation(address);
    let allocation = allocation.map(|whole| launch.dispatch.part_at(whole, address));
    let usable = allocation.map(|allocation| launch.dispatch.usable_part(allocation));
    if readable {
        FaultKind::ReadOnly(access)
    } else if PRINTF_BUFFER.contains(&address) {
        let what = "buffered `printf`; compile with `-mprintf-kind=hostcall`".to_owned();
        FaultKind::Unsupported { what }
    } else if !write && lacks_grid_info(launch, address) {
        FaultKind::Deadlock {
            reason: NOT_COOPERATIVE.to_owned(),
        }
    } else if meant(launch, origin).any(|slice| launch.memory().allocation(slice.address).is_some())
    {
        FaultKind::OutOfBounds(access)
    } else if usable == Some(Usable::Freed) || freed_at(launch, address).is_some() {
        FaultKind::UseAfterFree(access)
    } else if usable == Some(Usable::OtherDevice) {
        FaultKind::OtherDevice(access)
    } else if allocation.is_some_and(|allocation| is_withheld(launch, allocation, address)) {
        FaultKind::NotGiven(access)
    } else {
        FaultKind::OutOfBounds(access)
    }
}

/// The slices from which an address of this `origin` was computed: none, if that is not known.
fn meant<'a>(launch: &'a Launch<'_>, origin: SliceSet) -> impl Iterator<Item = &'a Slice<'a>> {
    let slices = launch.dispatch.slices.iter().enumerate();
    slices.filter_map(move |(index, slice)| {
        let pointers = launch.pointers.to_slice(index);
        (pointers.meets(origin) && ![pointers, origin].contains(&SliceSet::ANY)).then_some(slice)
    })
}

/// Whether `address` is inside this buffer, and a confined kernel was given no part of it.
fn is_withheld(launch: &Launch<'_>, buffer: Allocation, address: u64) -> bool {
    let mut slices = launch.dispatch.slices.iter();
    launch.dispatch.confined
        && buffer.kind != MemoryKind::Module
        && buffer.range().contains(&address)
        && (launch.dispatch.usable_part(buffer) == Usable::Freed
            || !slices.any(|slice| buffer.range().contains(&slice.address)))
}

/// Whether `grid.sync()` has followed the null pointer that an ordinary launch gives it.
fn lacks_grid_info(launch: &Launch<'_>, address: u64) -> bool {
    let hidden = launch.kernel.hidden_arg("hidden_multigrid_sync_arg");
    address == WORKGROUP_COUNT_OFFSET
        && hidden.is_some_and(|hidden| {
            launch.arguments.read_u64(launch.memory(), hidden.offset) == Some(0)
        })
        && pointer_argument(launch, |pointer| pointer == 0).is_none()
}

fn freed_at(launch: &Launch<'_>, address: u64) -> Option<Allocation> {
    let memory = launch.memory();
    memory
        .freed_at(address)
        .filter(|_| memory.allocation(address).is_none())
}

pub(super) fn describe(
    launch: &Launch<'_>,
    origin: SliceSet,
    address: u64,
    size: usize,
    write: bool,
) -> Access {
    let place = owner(launch, origin, address).map(|(name, argument, range)| Place {
        name,
        argument,
        offset: address.wrapping_sub(range.start) as i64,
        size: range.end - range.start,
    });
    Access {
        address,
        size: size as u64,
        write,
        place,
    }
}

/// The name, the argument and the extent of the memory that `address` is in or near.
fn owner(
    launch: &Launch<'_>,
    origin: SliceSet,
    address: u64,
) -> Option<(String, Option<usize>, Range<u64>)> {
    let kernarg = launch.arguments.kernarg;
    let kernarg = kernarg..kernarg.saturating_add(launch.kernel.kernarg_size.into());
    if launch.arguments.constant(address, 0).is_some() || kernarg.contains(&address) {
        return Some(("the kernel's arguments".to_owned(), None, kernarg));
    }
    let allocation = freed_at(launch, address).or_else(|| launch.memory().near(address));
    let allocation = allocation.map(|whole| launch.dispatch.part_at(whole, address));
    if allocation.is_some_and(|allocation| allocation == launch.module.image.allocation) {
        let (name, range) = global(launch, address);
        return Some((name, None, range));
    }

    // With raw pointers about, a slice is to blame only if it is in the nearest allocation.
    let elsewhere = allocation.is_some_and(|buffer| is_withheld(launch, buffer, address));
    let may_be_meant = |slice: &&Slice<'_>| match allocation {
        _ if elsewhere => false,
        _ if launch.dispatch.confined => distance(&slice.range(), address) < PLAUSIBLE_DISTANCE,
        Some(allocation) => allocation.range().contains(&slice.address),
        None => false,
    };
    let by_distance = |slice: &&Slice<'_>| distance(&slice.range(), address);
    let guessed = launch.dispatch.slices.iter().filter(may_be_meant);
    let known = meant(launch, origin).min_by_key(by_distance);
    if let Some(slice) = known.or_else(|| guessed.min_by_key(by_distance)) {
        let argument = slice
            .argument
            .or_else(|| pointer_argument(launch, |pointer| pointer == slice.address));
        return Some((
            argument_name(launch, argument, slice.name),
            argument,
            slice.range(),
        ));
    }

    let usable = launch.dispatch.usable_range(allocation?);
    let range = usable.unwrap_or(allocation?.range());
    let argument = pointer_argument(launch, |pointer| range.contains(&pointer));
    let name = match argument {
        Some(_) => format!(
            "the allocation behind {}",
            argument_name(launch, argument, None)
        ),
        None => format!("the allocation at {:#x}", range.start),
    };
    Some((name, argument, range))
}

fn global(launch: &Launch<'_>, address: u64) -> (String, Range<u64>) {
    let module = launch.module;
    let symbols = module
        .code
        .layout()
        .into_iter()
        .flat_map(|layout| &layout.symbols);
    let variables =
        symbols.filter(|symbol| symbol.kind == SymbolKind::Object && !symbol.name.ends_with(".kd"));
    let mut placed = variables.map(|symbol| {
        let start = module.base().wrapping_add(symbol.address);
        (&symbol.name, start..start.saturating_add(symbol.size))
    });
    match placed.find(|(_, range)| range.contains(&address)) {
        Some((name, range)) => (format!("the global `{name}`"), range),
        None => (
            "the module's code and globals".to_owned(),
            module.image.allocation.range(),
        ),
    }
}

/// The index of the first pointer argument whose value passes `test`.
fn pointer_argument(launch: &Launch<'_>, test: impl Fn(u64) -> bool) -> Option<usize> {
    launch.kernel.args.iter().position(|argument| {
        let value = launch.arguments.read_u64(launch.memory(), argument.offset);
        argument.kind == ArgKind::GlobalBuffer && value.is_some_and(&test)
    })
}

fn argument_name(launch: &Launch<'_>, index: Option<usize>, given: Option<&str>) -> String {
    let kernel = &launch.kernel;
    let name = given
        .or_else(|| kernel.args.get(index?)?.name.as_deref())
        .or_else(|| kernel.signature().parameters.get(index?)?.name.as_deref());
    match (index, name) {
        (Some(index), Some(name)) => format!("argument {index}, `{name}`"),
        (Some(index), None) => format!("argument {index}"),
        (None, Some(name)) => format!("`{name}`"),
        (None, None) => "a slice that was passed".to_owned(),
    }
}
