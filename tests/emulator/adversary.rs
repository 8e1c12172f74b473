//! The seeded scheduler tries the orders that events allow, and no others.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use hip_rt::{Emulator, Result, Stream};

/// The order in which `a` then `b` run on one stream, and `c` then `d` on another, `d` after `a`.
fn order_of(seed: u64) -> Result<String> {
    let device = Emulator::new().seed(seed).device()?;
    let (first, second) = (device.stream()?, device.stream()?);
    let order = Arc::new(Mutex::new(String::new()));
    let note = |stream: &Stream, letter| {
        let order = Arc::clone(&order);
        stream.add_callback(move || order.lock().unwrap().push(letter))
    };
    note(&first, 'a')?;
    let after_a = first.record()?;
    note(&first, 'b')?;
    note(&second, 'c')?;
    second.wait(&after_a)?;
    note(&second, 'd')?;
    second.synchronize()?;
    first.synchronize()?;
    Ok(order.lock().unwrap().clone())
}

#[test]
fn seeds_give_every_legal_order_and_no_other() -> Result<()> {
    let orders = (0..200).map(order_of).collect::<Result<BTreeSet<_>>>()?;
    let legal = ["abcd", "acbd", "acdb", "cabd", "cadb"];
    assert_eq!(orders, legal.map(String::from).into());
    Ok(())
}

/// Repeats `run` until the machine does not stall it, as that lets held work go.
fn without_a_stall<T>(run: impl Fn() -> Result<T>) -> Result<T> {
    loop {
        let start = Instant::now();
        let result = run()?;
        if start.elapsed() < Duration::from_millis(90) {
            return Ok(result);
        }
    }
}

#[test]
fn a_seed_gives_the_same_order_again() -> Result<()> {
    for seed in 0..20 {
        let order = || without_a_stall(|| order_of(seed));
        assert_eq!(order()?, order()?, "seed {seed}");
    }
    Ok(())
}

#[test]
fn some_seeds_run_nothing_before_it_is_needed() -> Result<()> {
    let unrelated_work_ran = |seed| {
        let device = Emulator::new().seed(seed).device()?;
        let (idle, busy) = (device.stream()?, device.stream()?);
        let ran = Arc::new(Mutex::new(false));
        let flag = Arc::clone(&ran);
        idle.add_callback(move || *flag.lock().unwrap() = true)?;
        for _ in 0..10 {
            busy.download(&busy.zeros::<u8>(8)?)?;
        }
        Ok(*ran.lock().unwrap())
    };
    let outcomes = (0..20).map(|seed| without_a_stall(|| unrelated_work_ran(seed)));
    assert_eq!(outcomes.collect::<Result<BTreeSet<_>>>()?.len(), 2);
    Ok(())
}
