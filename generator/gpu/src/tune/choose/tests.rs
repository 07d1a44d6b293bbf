use fastrand::Rng;

use super::{Frontier, Goal, Table, Times, choose};

/// Times are coarse, so that some are equal; and some kernels run only some problems.
fn random_table(rng: &mut Rng) -> Table {
    let (kernels, is_weighted, density) = (rng.usize(1..=9), rng.bool(), rng.f64());
    let bytes = (0..kernels).map(|_| 100 * rng.u64(1..8)).collect();
    let problems = (0..rng.usize(1..=8)).map(|_| {
        let always = rng.usize(..kernels);
        let able: Vec<_> = (0..kernels).filter(|&it| it == always || rng.f64() < density).collect();
        let seconds = able.into_iter().map(|it| (it, f64::from(rng.u32(50..62)))).collect();
        Times { calls: is_weighted.then(|| rng.u64(1..100)), seconds }
    });
    Table { bytes, problems: problems.collect() }
}

struct Judged {
    count: usize,
    bytes: u64,
    worst: f64,
    speed: f64,
}

/// Written apart from the code under test.
fn judge(table: &Table, kernels: &[usize]) -> Option<Judged> {
    let (mut worst, mut product, mut own_total, mut best_total) = (1.0_f64, 1.0, 0.0, 0.0);
    for Times { calls, seconds } in &table.problems {
        let least = |all: bool| {
            let able = seconds.iter().filter(|(kernel, _)| all || kernels.contains(kernel));
            able.map(|(_, seconds)| *seconds).reduce(f64::min)
        };
        let (own, best, calls) = (least(false)?, least(true)?, calls.unwrap_or(0) as f64);
        (worst, product) = (worst.max(own / best), product * best / own);
        (own_total, best_total) = (own_total + calls * own, best_total + calls * best);
    }
    let mean = f64::powf(product, 1.0 / table.problems.len() as f64);
    let speed = if own_total > 0.0 { best_total / own_total } else { mean };
    Some(Judged {
        count: kernels.len(),
        bytes: kernels.iter().map(|&it| table.bytes[it]).sum(),
        worst,
        speed,
    })
}

fn every_set(table: &Table) -> Vec<Judged> {
    let members =
        |mask: u32| (0..table.bytes.len()).filter(|it| mask >> it & 1 == 1).collect::<Vec<_>>();
    (0..1 << table.bytes.len()).filter_map(|mask| judge(table, &members(mask))).collect()
}

#[test]
fn a_tolerance_gives_what_brute_force_does() {
    let mut rng = Rng::with_seed(1);
    for _ in 0..2000 {
        let (table, tolerance) = (random_table(&mut rng), [0.0, 0.03, 0.1, 1.0][rng.usize(..4)]);
        let choice = choose(&table, Goal::Tolerance(tolerance)).unwrap();
        let own = judge(&table, &choice.kernels).unwrap();
        assert!(choice.is_proven && own.worst <= 1.0 + tolerance);
        assert!((table.speed(&choice.kernels).unwrap() - own.speed).abs() < 1e-12);
        for other in every_set(&table).iter().filter(|it| it.worst <= 1.0 + tolerance) {
            assert!(
                (own.count, own.bytes, -own.speed - 1e-12)
                    <= (other.count, other.bytes, -other.speed)
            );
        }
    }
}

#[test]
fn a_budget_gives_what_brute_force_does() {
    let mut rng = Rng::with_seed(2);
    for _ in 0..2000 {
        let (table, budget) = (random_table(&mut rng), 50 * rng.u64(..50));
        let sets = every_set(&table);
        let fastest =
            sets.iter().filter(|it| it.bytes <= budget).map(|it| it.speed).reduce(f64::max);
        match choose(&table, Goal::Budget(budget)) {
            Ok(choice) => {
                let own = judge(&table, &choice.kernels).unwrap();
                assert!(choice.is_proven && own.bytes <= budget);
                assert!((own.speed - fastest.unwrap()).abs() < 1e-12);
            }
            Err(least) => {
                assert_eq!(fastest, None);
                assert_eq!(Some(least), sets.iter().map(|it| it.bytes).min());
            }
        }
    }
}

#[test]
fn the_greedy_cover_is_not_always_the_fewest() {
    let good: [&[usize]; 3] = [&[0, 1, 2], &[3, 4, 5], &[0, 1, 3, 4]];
    let times = |problem| Times {
        calls: None,
        seconds: (0..3)
            .map(|it| (it, if good[it].contains(&problem) { 1.0 } else { 2.0 }))
            .collect(),
    };
    let table = Table { bytes: vec![9, 9, 1], problems: (0..6).map(times).collect() };
    assert_eq!(choose(&table, Goal::Tolerance(0.03)).unwrap().kernels, [0, 1]);
    assert_eq!(choose(&table, Goal::Budget(8)).unwrap().kernels, [2]);
}

#[test]
fn a_search_that_is_cut_short_says_so_and_keeps_its_bounds() {
    let mut rng = Rng::with_seed(3);
    let times =
        |_| Times { calls: None, seconds: (0..60).map(|it| (it, 1.0 + rng.f64())).collect() };
    let table = Table {
        problems: (0..60).map(times).collect(),
        bytes: (0..60).map(|_| rng.u64(50..100)).collect(),
    };
    let frontier = Frontier::of(&table);
    let judged: Vec<_> =
        frontier.points.iter().map(|it| judge(&table, &it.kernels).unwrap()).collect();
    assert!(!frontier.is_proven);
    assert!(
        judged
            .windows(2)
            .all(|pair| pair[0].bytes < pair[1].bytes && pair[0].speed < pair[1].speed)
    );
    assert_eq!((judged[0].count, judged[judged.len() - 1].worst), (1, 1.0));
}
