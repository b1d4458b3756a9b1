use super::*;
use crate::pack::Layer;
use crate::space::{Bounds, Tile};

/// Builds a tile's x, and panics on 13.
struct Numbers;

impl AssetLoader for Numbers {
    type Asset = i32;

    /// Each is 1 MiB long, and they lie end to end.
    fn place(&self, key: Key) -> Option<Range<u64>> {
        Some((key.tile.x as u64) << 20..(key.tile.x as u64 + 1) << 20)
    }

    fn is_ground(&self, key: Key) -> bool {
        key.tile.x == 20
    }

    fn read(&self, place: Range<u64>) -> Result<Vec<u8>> {
        Ok(vec![0; (place.end - place.start) as usize])
    }

    fn build(&self, key: Key, _: &[u8]) -> Result<i32> {
        assert_ne!(key.tile.x, 13);
        Ok(key.tile.x)
    }
}

fn key(x: i32) -> Key {
    Layer::Geometry.at(Tile { x, z: 0 })
}

fn payload() -> Payload {
    Payload { packed_bytes: 1 << 20, bytes: 0, bounds: Bounds::around(Default::default(), 1.0) }
}

/// Starts a read for each number, all at once, and returns each one's result and when it was done.
fn load(mut clock: Clock, disk: DiskSettings, numbers: impl Iterator<Item = i32>) -> Vec<(Option<i32>, f64)> {
    let mut loader = Loader::new(Numbers, LoaderSettings { workers: 1, disk, merges_reads: true }, &clock).unwrap();
    let count = numbers.map(|x| (loader.start(key(x), payload()), loader.end_read(&clock))).count();
    let mut done = Vec::new();
    while done.len() < count {
        clock.tick();
        while let Some(LoadEvent { progress, at_s, .. }) = loader.poll(&clock) {
            match progress {
                Progress::Read | Progress::Fetched(_) => {}
                Progress::Decoded(number) => done.push((Some(number), at_s)),
                Progress::Failed(_) => done.push((None, at_s)),
            }
        }
    }
    done
}

#[test]
fn a_panic_is_a_failed_load_and_the_worker_goes_on() {
    for clock in [Clock::real(), Clock::modelled()] {
        let results: Vec<_> = load(clock, DiskSettings::default(), 12..15).into_iter().map(|done| done.0).collect();
        assert_eq!(results, [Some(12), None, Some(14)]);
    }
}

#[test]
fn latencies_overlap_and_transfers_do_not() {
    let done = load(Clock::modelled(), DiskSettings { mib_s: 2.0, latency_ms: 1000.0, ..Default::default() }, 0..3);
    for ((_, at_s), expected_s) in done.into_iter().zip([1.5, 2.0, 2.5]) {
        assert!((at_s - expected_s).abs() < 1e-3, "{at_s} against {expected_s}");
    }
}

#[test]
fn seeks_are_paid_in_turn_by_each_read_that_does_not_follow_the_last() {
    let done = load(
        Clock::modelled(),
        DiskSettings { mib_s: 10.0, seek_ms: 500.0, ..Default::default() },
        [1, 2, 7, 3].into_iter(),
    );
    for ((_, at_s), expected_s) in done.into_iter().zip([0.6, 0.7, 1.3, 1.9]) {
        assert!((at_s - expected_s).abs() < 1e-3, "{at_s} against {expected_s}");
    }
}

#[test]
fn a_read_takes_what_is_nearer_than_a_seek_but_nothing_ahead_of_ground() {
    let (mut clock, disk) = (Clock::modelled(), DiskSettings { mib_s: 4.0, seek_ms: 500.0, ..Default::default() });
    let mut loader = Loader::new(Numbers, LoaderSettings { workers: 1, disk, merges_reads: true }, &clock).unwrap();
    loader.start(key(20), payload());
    assert_eq!([19, 21, 23, 24].map(|x| loader.can_join_read(key(x))), [false, true, true, false]);
    loader.start(key(23), payload());
    loader.end_read(&clock);
    let (mut used, mut read_s) = (Vec::new(), Vec::new());
    for _ in 0..120 {
        clock.tick();
        let events = std::iter::from_fn(|| loader.poll(&clock));
        read_s.extend(events.filter(|event| matches!(event.progress, Progress::Read)).map(|event| event.at_s));
        used.push(loader.end_frame(&clock));
    }
    assert_eq!((read_s, used[0].reads, used[0].bytes), (vec![0.75, 1.5], 1, 4 << 20));
    assert!((used.iter().filter_map(|used| used.busy_ms).sum::<f64>() - 1500.0).abs() < 1e-6);
}

#[test]
fn from_a_server_ground_shares_only_a_short_read() {
    let takes = |first_is_ground, is_ground, end_kib: u64| {
        let read = Read::of(Part {
            key: key(0),
            place: 0..1024,
            decoded_bytes: 0,
            is_ground: first_is_ground,
            is_of_files: false,
        });
        read.can_take(&(2048..end_kib << 10), is_ground, MergeLimits::REMOTE)
    };
    assert!(takes(false, false, 512) && takes(true, false, 128) && takes(false, true, 128));
    assert!(!takes(false, false, 513) && !takes(true, false, 129) && !takes(false, true, 129));
}

#[test]
fn a_simulated_disk_holds_results_back_on_the_real_clock_too() {
    let done = load(Clock::real(), DiskSettings { mib_s: 20.0, ..Default::default() }, 0..2);
    assert!(done[1].1 >= 0.1, "{done:?}");
}

#[test]
fn a_faulty_disk_fails_its_share_of_reads() {
    let done = load(Clock::modelled(), DiskSettings { fail_share: 0.25, ..Default::default() }, 100..500);
    assert!((75..125).contains(&done.iter().filter(|done| done.0.is_none()).count()));
}

/// Builds the niceness of the thread that it runs on.
#[cfg(target_os = "linux")]
struct Niceness;

#[cfg(target_os = "linux")]
impl AssetLoader for Niceness {
    type Asset = i32;

    fn place(&self, _: Key) -> Option<Range<u64>> {
        Some(0..0)
    }

    fn is_ground(&self, _: Key) -> bool {
        false
    }

    fn read(&self, _: Range<u64>) -> Result<Vec<u8>> {
        Ok(Vec::new())
    }

    fn build(&self, _: Key, _: &[u8]) -> Result<i32> {
        Ok(std::fs::read_to_string("/proc/thread-self/stat")?
            .rsplit(") ")
            .next()
            .unwrap()
            .split(' ')
            .nth(16)
            .unwrap()
            .parse()?)
    }
}

#[test]
#[cfg(target_os = "linux")]
fn more_workers_each_run_at_a_lower_priority() {
    let niceness = |workers| {
        let (clock, key) = (Clock::real(), Layer::Geometry.at(Tile::default()));
        let mut loader = Loader::new(Niceness, LoaderSettings { workers, ..Default::default() }, &clock).unwrap();
        loader.start(key, payload());
        loader.end_read(&clock);
        loader.workers.dispatch(true);
        loader.wait_for(key, &clock);
        loader.built.remove(&key).unwrap().result.unwrap()
    };
    let [one, four, many] = [1, 4, 64].map(niceness);
    assert!(0 < one && one <= four && four <= many && many == 19, "{one}, {four}, {many}");
}
