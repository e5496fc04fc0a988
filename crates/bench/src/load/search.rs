//! The search for the highest rate that a server holds, apart from any clock or socket.

/// Probes stop once the highest held rate is this close to the lowest lost one.
const PRECISION: f64 = 1.06;
/// A short probe holds more than a long run does. Each failed confirmation keeps this much.
const STEPS_DOWN: [f64; 6] = [0.94, 0.9, 0.85, 0.75, 0.5, 0.25];

/// Doubles the rate until a probe fails, bisects, and then confirms over the full duration.
pub(super) struct Search {
    ceiling: u32,
    held: Option<u32>,
    lost: Option<u32>,
    steps_down: usize,
    next: Option<Attempt>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Attempt {
    Probe(u32),
    Confirm(u32),
}

impl Search {
    pub(super) fn new(first: u32, ceiling: u32) -> Self {
        Self {
            ceiling,
            held: None,
            lost: None,
            steps_down: 0,
            next: Some(Attempt::Probe(first.clamp(1, ceiling))),
        }
    }

    /// `None` once the search is over. Its result is then its last attempt, held or not.
    pub(super) fn next(&self) -> Option<Attempt> {
        self.next
    }

    pub(super) fn record(&mut self, held: bool) {
        self.next = match (self.next, held) {
            (Some(Attempt::Probe(rate)), _) => {
                *(if held { &mut self.held } else { &mut self.lost }) = Some(rate);
                self.after_probe()
            }
            (Some(Attempt::Confirm(rate @ 2..)), false) => {
                let kept = STEPS_DOWN.get(self.steps_down);
                self.steps_down += 1;
                kept.map(|kept| Attempt::Confirm(((f64::from(rate) * kept) as u32).max(1)))
            }
            _ => None,
        };
    }

    fn after_probe(&self) -> Option<Attempt> {
        Some(match (self.held, self.lost) {
            (Some(held), None) if held < self.ceiling => Attempt::Probe(self.ceiling.min(2 * held)),
            (Some(held), Some(lost)) if f64::from(lost - 1) > f64::from(held) * PRECISION => {
                Attempt::Probe(held.midpoint(lost))
            }
            (Some(held), _) => Attempt::Confirm(held),
            (None, Some(lost @ 2..)) => Attempt::Probe(lost / 2),
            (None, _) => return None,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The last attempt, for a server that holds `briefly` in a probe and `for_long` otherwise.
    fn outcome(first: u32, ceiling: u32, briefly: u32, for_long: u32) -> Attempt {
        let mut search = Search::new(first, ceiling);
        let attempts = std::iter::from_fn(|| {
            let attempt = search.next()?;
            let (rate, most) = match attempt {
                Attempt::Probe(rate) => (rate, briefly),
                Attempt::Confirm(rate) => (rate, for_long),
            };
            assert!((1..=ceiling).contains(&rate));
            search.record(rate <= most);
            Some(attempt)
        });
        let attempts: Vec<_> = attempts.take(100).collect();
        assert!(attempts.len() < 30, "{attempts:?}");
        *attempts.last().unwrap()
    }

    #[test]
    fn it_ends_just_under_any_capacity_from_any_start() {
        for capacity in (1..20_000).step_by(37) {
            for first in [1, 100, 50_000] {
                let Attempt::Confirm(rate) = outcome(first, 50_000, capacity, capacity) else {
                    panic!("{capacity} was not confirmed");
                };
                assert!(rate <= capacity && f64::from(rate) * PRECISION >= f64::from(capacity));
            }
        }
    }

    #[test]
    fn it_respects_its_ceiling_and_backs_off_from_what_only_a_probe_held() {
        assert_eq!(outcome(100, 300, 9999, 9999), Attempt::Confirm(300));
        assert_eq!(outcome(1000, 1000, 1000, 900), Attempt::Confirm(846));
        assert_eq!(outcome(100, 300, 0, 0), Attempt::Probe(1));
    }
}
