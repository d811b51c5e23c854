//! A small seeded mutation fuzzer, for the code that reads untrusted bytes. It runs with the tests
//! on stable Rust; `SEED` and `FUZZ_ROUNDS` make other and longer runs.

use std::panic::{AssertUnwindSafe, catch_unwind};

/// Calls `check` with mutations of `samples`. `pieces` are fragments of the format's syntax.
pub fn run(samples: &[&str], pieces: &[&str], check: impl Fn(&[u8])) {
    let setting = |name, default| std::env::var(name).map_or(default, |value| value.parse().expect(name));
    let mut random = fastrand::Rng::with_seed(setting("SEED", 1));
    for _ in 0..setting("FUZZ_ROUNDS", 5000) {
        let mut bytes = samples[random.usize(..samples.len())].as_bytes().to_vec();
        for _ in 0..random.usize(1..6) {
            let start = random.usize(..=bytes.len());
            let end = random.usize(start..=bytes.len().min(start + 12));
            let piece = pieces[random.usize(..pieces.len())];
            let replacement = match random.u8(..8) {
                0 => Vec::new(),
                1 => vec![random.u8(..)],
                2 => bytes[start..end].repeat(random.usize(2..5)),
                3 => piece.repeat(random.usize(..150)).into_bytes(),
                _ => [piece.as_bytes(), &bytes[start..end]].concat(),
            };
            bytes.splice(start..end, replacement);
        }
        assert!(catch_unwind(AssertUnwindSafe(|| check(&bytes))).is_ok(), "failed on \"{}\"", bytes.escape_ascii());
    }
}

/// Property tests draw the same cases on every run.
pub fn seeded(cases: u32) -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
