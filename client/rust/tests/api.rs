//! These read the made-up machine that `tests/integration/test_bindings.py` serves. Run that.

use probed::{ErrorKind, Options, Profile, Table, Timer, Work};
use std::time::Duration;

const MUL: &str = "cpu.mul.i64.latency";
const DEADLINE: Duration = Duration::from_millis(200);

#[test]
fn figures_have_all_their_fields() {
    let profile = Profile::open().unwrap();
    let figure = profile.get(MUL).unwrap();
    assert_eq!(
        (&*figure.key, figure.value, &*figure.unit),
        (MUL, 3.0, "cycles")
    );
    assert_eq!(
        (&*figure.origin, figure.stable, figure.noisy),
        ("measured", true, false)
    );
    assert_eq!(
        (profile.value(MUL), profile.value("cpu\0")),
        (Some(3.0), None)
    );
    let keys: Vec<_> = profile
        .find("cpu.?ul.*cy")
        .map(|figure| figure.key)
        .collect();
    assert_eq!(keys, [MUL]);
    assert!(profile
        .description()
        .any(|(key, text)| key == "machine.probed_version" && text == probed::library_version()));
    assert!(profile.is_settled() && profile.is_current() && profile.generation() > 0);
}

#[test]
fn an_absent_figure_has_a_reason() {
    let profile = Profile::open().unwrap();
    let typo = profile.get("cpu.mul.i64.latncy").unwrap_err();
    assert!(typo.kind == ErrorKind::UnknownKey && typo.message.contains(MUL));
    assert_eq!(
        profile.get("gpu.fma32.rate").unwrap_err().kind,
        ErrorKind::Unavailable
    );
    assert_eq!(
        profile.get("cpu.*").unwrap_err().kind,
        ErrorKind::UnknownKey
    );
    assert_eq!(profile.get("cpu\0").unwrap_err().kind, ErrorKind::BadParams);
}

#[test]
fn fingerprints_cover_what_is_named() {
    let profile = Profile::open().unwrap();
    assert_eq!(profile.fingerprint_of(&["*"]), Some(profile.fingerprint()));
    assert_ne!(
        profile.fingerprint_of(&[MUL]).unwrap(),
        profile.fingerprint()
    );
    assert_eq!(profile.fingerprint_of(&["cpu.clock.*"]), None);
}

#[test]
fn the_roofline_predicts_or_refuses() {
    let profile = Profile::open().unwrap();
    let work = Work {
        flops: 2e11,
        ..Work::default()
    };
    let found = profile.roofline(&work).unwrap();
    assert_eq!((found.seconds, &*found.bound), (2.0, "compute"));
    let refusal = profile.roofline(&Work {
        flops: -1.0,
        ..work
    });
    assert_eq!(refusal.unwrap_err().kind, ErrorKind::BadParams);
}

#[test]
fn a_missing_file_is_an_error() {
    let options = Options {
        path: Some("/nonexistent/saved".into()),
        ..Options::default()
    };
    assert!(Profile::open_with(&options)
        .unwrap_err()
        .message
        .contains("/nonexistent/saved"));
    assert_eq!(
        Table::open_with(&options).unwrap_err().kind,
        ErrorKind::System
    );
}

#[test]
fn the_table_gives_costs_and_predictions() {
    let table = Table::open().unwrap();
    let form = table.get("MUL x,x,x").unwrap();
    assert_eq!(
        (&*form.name, form.latency, form.rthroughput),
        ("mul x, x, x", Some(4.0), 1.0)
    );
    assert_eq!(table.paths("mul x, x, x").unwrap()[1].from, "op3");
    assert_eq!(table.get("ldr x, [x, #imm]").unwrap().latency, None);
    assert!(table.get("hlt").unwrap_err().message.contains("privileged"));
    assert_eq!(table.forms().count(), 9);

    let cost = table.predict(&0x9b00_7c00_u32.to_le_bytes()).unwrap(); // mul x0, x0, x0
    assert_eq!(
        (cost.cycles, &*cost.bound, cost.unknown_count),
        (4.0, "dependency", 0)
    );
    // The error is half of the cost, as the model is unfitted.
    assert_eq!((cost.error, &*cost.limit), (2.0, "a dependency chain"));
    assert_eq!(cost.assumes.len(), 2);
    assert_eq!(cost.assumes[0], "The block is repeated back to back.");
    assert!(cost.assumes[1].contains("not fitted"));
    assert_eq!(table.predict(&[]).unwrap_err().kind, ErrorKind::BadParams);
}

#[test]
fn the_timer_runs_every_function() {
    let (mut first, mut second) = (0_u64, 0_u64);
    let mut timer = Timer::open().unwrap();
    let choice = timer.pick_fastest(
        &mut [&mut || first += 1, &mut || second += 1],
        10 * DEADLINE,
    );
    assert!(choice.unwrap().index < 2 && first > 0 && second > 0);
    let (choice, timings) = timer
        .time_each(&mut [&mut || first += 1, &mut || second += 1], DEADLINE)
        .unwrap();
    assert!(timings.len() == 2 && timings.iter().all(|timing| timing.cycles > 0.0));
    assert_eq!(timings[choice.index], choice.timing);
    assert_eq!(
        timer.pick_fastest(&mut [], DEADLINE).unwrap_err().kind,
        ErrorKind::BadParams
    );
}

#[test]
#[should_panic(expected = "in the timed function")]
fn a_panic_reaches_the_caller() {
    let _ = Timer::open()
        .unwrap()
        .time(|| panic!("in the timed function"), DEADLINE);
}
