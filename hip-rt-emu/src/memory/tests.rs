use super::*;

#[test]
fn copies_and_fills_agree_with_a_byte_array() {
    let mut rng = fastrand::Rng::with_seed(3);
    let memory = Memory::default();
    let mut model = vec![0u8; 3 * CHUNK + 5];
    let base = memory.allocate(model.len() as u64).unwrap();
    for _ in 0..200 {
        let size = rng.usize(..=model.len());
        let (from, to) = (
            rng.usize(..=model.len() - size),
            rng.usize(..=model.len() - size),
        );
        if rng.bool() {
            memory
                .copy(base + from as u64, base + to as u64, size as u64)
                .unwrap();
            model.copy_within(from..from + size, to);
        } else {
            let pattern: Vec<u8> = (0..rng.usize(1..40)).map(|_| rng.u8(..)).collect();
            let count = size / pattern.len();
            memory
                .fill(base + to as u64, &pattern, count as u64)
                .unwrap();
            model[to..][..count * pattern.len()].copy_from_slice(&pattern.repeat(count));
        }
        let mut bytes = vec![0; model.len()];
        memory.read(base, &mut bytes).unwrap();
        assert!(bytes == model);
    }
}

#[test]
fn accesses_outside_an_allocation_fail() {
    let memory = Memory::default();
    let first = memory.allocate(10).unwrap();
    let second = memory.allocate(10).unwrap();
    for (address, size) in [
        (first, 11),
        (first - 1, 2),
        (second - 1, 1),
        (0, 1),
        (u64::MAX, 2),
    ] {
        assert!(matches!(
            memory.fill(address, &[1], size),
            Err(Error::OutOfRange { .. })
        ));
    }
    assert!(memory.fill(first, &[1, 2], u64::MAX).is_err());
    memory.free(first).unwrap();
    assert!(memory.write(first, &[1]).is_err());
    assert!(matches!(
        memory.free(first),
        Err(Error::NotAllocated { .. })
    ));
    assert!(matches!(
        memory.allocate(u64::MAX),
        Err(Error::OutOfMemory { .. })
    ));
}

#[test]
#[allow(unsafe_code)]
fn host_memory_is_shared_with_the_host() {
    let memory = Memory::default();
    let address = memory.allocate_host(4).unwrap();
    memory.write(address, &7u32.to_le_bytes()).unwrap();
    let host = NonNull::new(std::ptr::with_exposed_provenance_mut::<u8>(
        address as usize,
    ))
    .unwrap();
    // SAFETY: the allocation is live, four bytes long and page-aligned.
    assert_eq!(unsafe { host.cast::<u32>().read() }, 7);

    // SAFETY: the allocation outlives every access through the mapping.
    let map = |address| unsafe { memory.map_host(host, 4, address) };
    assert!(matches!(map(Some(address)), Err(Error::CannotMap { .. })));
    let mut bytes = [0; 4];
    memory.read(map(None).unwrap(), &mut bytes).unwrap();
    assert_eq!(bytes, 7u32.to_le_bytes());
}
