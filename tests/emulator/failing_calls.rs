//! Fails each driver call of a sample program in turn.

use std::collections::BTreeSet;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock, mpsc};
use std::thread;
use std::time::Duration;

use hip_rt::{Device, Emulator, Error, ManagedBuffer, Module, PinnedBuffer, Result, Verdict};
use hip_rt_testkit::fixture;

use crate::support::{FOREVER, Gate, Observer, Rig, one_thread};

/// Makes every kind of call, with work in flight at each.
fn sample(devices: &[Device]) -> Result<()> {
    let (rig, far) = (Rig::on(&devices[0])?, devices[1].stream()?);
    replay_a_graph(&rig)?;
    let start = rig.first.record()?;
    let mut x = rig.first.upload(&[1, 2, 3, 4])?;
    rig.probes.store(&rig.second, one_thread(), &mut x, 0, 9)?;
    rig.first.fill(&mut x.slice_mut(1..), 5)?;

    let mut copy = far.zeros::<u32>(4)?;
    far.copy(&x, &mut copy)?;
    drop(x);
    let mut registered = PinnedBuffer::register(&devices[0], vec![0; 4])?;
    rig.second.copy(&copy, &mut registered)?;
    let mut managed = ManagedBuffer::zeros(&devices[1], 4)?;
    rig.first.copy(&registered, &mut managed)?;
    rig.first.add_callback(move || drop(registered))?;
    let end = rig.first.record()?;
    far.wait(&end)?;
    assert_eq!(*managed.read()?, [9, 5, 5, 5]);
    end.elapsed_since(&start)?;

    let module = Module::load(&devices[1], fixture("code-objects/globals_v5_bundle.co"))?;
    // SAFETY: no kernel is launched.
    let counter = unsafe { module.global::<u32>("counter") }?;
    counter.upload(&far, &3)?;
    assert_eq!(counter.download(&devices[1].stream()?)?, 3);
    counter.upload(&far, &4)?;
    drop((module, counter, copy));

    devices[0].enable_peer_access(&devices[1])?;
    devices[0].free_memory()?;
    drop(
        (0..10)
            .map(|_| devices[0].stream())
            .collect::<Result<Vec<_>>>()?,
    );
    devices.iter().try_for_each(Device::trim)
}

fn replay_a_graph(rig: &Rig) -> Result<()> {
    let (builder, mut x) = (rig.device.graph(), rig.first.zeros(4)?);
    let fill = builder.fill(&mut x.slice_mut(2..), 1)?;
    let store = rig
        .probes
        .store(&builder, one_thread(), &mut x.slice_mut(..2), 0, 2)?;
    builder.add_callback(|| {})?;
    let mut graph = builder.build()?;
    graph.upload(&rig.second)?;
    graph.launch(&rig.second)?;
    graph.set_enabled(fill, false)?;
    (rig.probes).store(
        &graph.update(store),
        one_thread(),
        &mut x.slice_mut(..2),
        1,
        3,
    )?;
    graph.launch(&rig.first)?;
    drop(graph);
    assert_eq!(rig.second.download(&x)?, [2, 3, 1, 1]);
    Ok(())
}

/// Runs the sample with the call of that number failing. Returns its name, if there was one.
fn run_failing(number: usize, verdict: Verdict, seed: u64) -> Option<&'static str> {
    let (calls, failed) = (AtomicUsize::new(0), Arc::new(OnceLock::new()));
    let name = Arc::clone(&failed);
    let emulator = Emulator::new().targets(["gfx90a", "gfx1030"]).seed(seed);
    let (emulator, observer) = Observer::watch(emulator.intercept(move |call| {
        if calls.fetch_add(1, Relaxed) != number {
            return Verdict::Proceed;
        }
        name.get_or_init(|| call.name);
        verdict
    }));
    let devices = { emulator }.devices();
    let outcome = devices.clone().and_then(|devices| sample(&devices));
    let name = failed.get().copied();
    let context = format!("call {number} ({name:?}, {verdict:?}) gave {outcome:?}");

    let is_retried = verdict == Verdict::OutOfMemory
        && matches!(
            name,
            Some(
                "allocate"
                    | "register"
                    | "load_module"
                    | "create_graph"
                    | "add_node"
                    | "instantiate"
            )
        );
    assert_eq!(outcome.is_ok(), name.is_none() || is_retried, "{context}");
    // A failure either says that it has ended a device, or leaves everything working.
    if let (Ok(devices), Some(_)) = (&devices, name) {
        let has_ended = outcome.as_ref().is_err_and(Error::is_device_lost);
        let again = sample(devices);
        assert_eq!(again.is_err(), has_ended, "{context}, then {again:?}");
    }
    drop(devices);
    let faults = observer.faults_by_the_end();
    assert!(faults.is_empty(), "{context}, and {faults:?}");
    name
}

fn fail_each_call(verdict: Verdict, seed: u64) {
    let failed: BTreeSet<_> = (0..)
        .map_while(|number| run_failing(number, verdict, seed))
        .collect();
    let expected = "add_callback allocate can_access_peer copy create_event create_stream \
        destroy_stream elapsed enable_peer_access fill free free_memory function global launch \
        load_module properties query_event record_event register synchronize_event \
        synchronize_stream unload_module wait_event add_node create_graph destroy_graph \
        enable_node instantiate launch_graph update_node upload_graph";
    let missed = expected.split(' ').filter(|name| !failed.contains(name));
    assert_eq!(missed.collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn any_call_may_fail() {
    fail_each_call(Verdict::Fail, 0);
}

#[test]
fn any_call_may_run_out_of_memory() {
    fail_each_call(Verdict::OutOfMemory, 1);
}

#[test]
fn an_interceptor_can_neither_unwind_nor_use_a_device() -> Result<()> {
    let emulator = Emulator::new().intercept(|call| {
        assert!(matches!(Emulator::new().device(), Err(Error::InCallback)));
        assert_ne!(call.name, "fill", "on purpose");
        Verdict::Proceed
    });
    let stream = emulator.device()?.stream()?;
    let refusal = stream.zeros::<u32>(8);
    assert!(matches!(refusal, Err(Error::Driver { call: "fill", .. })));
    assert_eq!(stream.download(&stream.upload(&[1])?)?, [1]);
    Ok(())
}

/// The second reader would need no wait of its own, had that of the first been made.
#[test]
fn no_work_follows_a_wait_that_failed() -> Result<()> {
    let (waiting, is_waiting) = mpsc::channel();
    let launches = Arc::new(AtomicUsize::new(0));
    let count = Arc::clone(&launches);
    let rig = Rig::new(Emulator::new().intercept(move |call| {
        count.fetch_add(usize::from(call.name == "launch"), Relaxed);
        if call.name != "wait_event" {
            return Verdict::Proceed;
        }
        _ = waiting.send(());
        thread::sleep(Duration::from_millis(100));
        Verdict::Fail
    }))?;
    let (mut first_out, mut second_out) = (rig.second.alloc(1)?, rig.second.alloc(1)?);
    let _gate = Gate::close(&rig.first)?;
    let x = rig.first.zeros(1)?;
    let read = |out: &mut _| rig.probes.fetch(&rig.second, one_thread(), &x, 0, out);
    thread::scope(|scope| {
        scope.spawn(|| read(&mut *first_out).unwrap_err());
        is_waiting.recv_timeout(FOREVER).unwrap();
        assert!(read(&mut *second_out).unwrap_err().is_device_lost());
    });
    assert_eq!(launches.load(Relaxed), 0);
    Ok(())
}
