//! An agreement as a person reads it.

use std::fmt::{self, Display, Formatter};

use pqlab_results::stats::Sorted;

use super::{Agreement, CellAgreement, Check, Criterion, Tally};

/// More are shown if more miss.
const WORST_CELLS: usize = 3;

impl Display for Agreement {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "The model against the kernel: {} cells drawn with seed {}, {} trials on each engine.",
            self.cells.len(),
            self.seed,
            self.trials
        )?;
        for tally in self.tallies.iter().filter(|tally| tally.cells > 0) {
            self.write_criterion(f, tally)?;
        }
        writeln!(f)?;
        if self.failed_trials > 0 {
            writeln!(f, "{} trials failed or are missing.", self.failed_trials)?;
        }
        if self.disturbed_trials > 0 {
            writeln!(
                f,
                "{} measured trials were disturbed; a gap may be the lab's and not the model's.",
                self.disturbed_trials
            )?;
        }
        f.write_str(match self.passed {
            true => "The model meets every target.",
            false => "The model does not meet every target.",
        })
    }
}

impl Agreement {
    fn write_criterion(&self, f: &mut Formatter<'_>, tally: &Tally) -> fmt::Result {
        let target = match tally.criterion {
            Criterion::Median => "Without loss, medians within 2% or 1 ms",
            Criterion::Mean => "With loss, means within 10%",
            Criterion::Difference => {
                "Differences between suites within the kernel's interval plus 1 ms"
            }
        };
        let Tally {
            within,
            cells,
            needed,
            ..
        } = tally;
        writeln!(f, "\n{target}: {within} of {cells} cells ({needed} needed)")?;
        let checks = |cell| checks_of(cell, tally.criterion);
        if tally.criterion != Criterion::Difference {
            for time in ["handshake", "last byte"] {
                let all = self
                    .cells
                    .iter()
                    .flat_map(checks)
                    .filter(|check| check.time == time);
                if let Some(errors) = Sorted::new(all.map(|check| percent(check).abs()).collect()) {
                    let [median, p90, most] = [0.5, 0.9, 1.0].map(|share| errors.quantile(share));
                    writeln!(
                        f,
                        "  {time} error: median {median:.2}%, p90 {p90:.2}%, most {most:.2}%"
                    )?;
                }
            }
        }
        let by_strain = |a: &&Check, b: &&Check| a.gap.strain().total_cmp(&b.gap.strain());
        let mut worst: Vec<_> = (self.cells.iter())
            .filter_map(|cell| Some((checks(cell).max_by(by_strain)?, cell)))
            .collect();
        worst.sort_by(|a, b| by_strain(&b.0, &a.0));
        (worst.iter().take(WORST_CELLS.max(cells - within)))
            .try_for_each(|(check, cell)| write_check(f, check, cell))
    }
}

fn checks_of(cell: &CellAgreement, criterion: Criterion) -> impl Iterator<Item = &Check> {
    (cell.checks.iter()).filter(move |check| check.criterion == criterion)
}

fn write_check(f: &mut Formatter<'_>, check: &Check, cell: &CellAgreement) -> fmt::Result {
    let Check { time, gap, .. } = check;
    let mark = if check.is_within { "worst" } else { "MISS " };
    write!(f, "  {mark} {time}: kernel {:.2} ms", gap.measured_ms)?;
    write!(f, ", model {:.2} ms ", gap.predicted_ms)?;
    match check.criterion {
        Criterion::Difference => {
            writeln!(
                f,
                "(allowed {:.2} to {:.2})",
                gap.allowed_ms.low, gap.allowed_ms.high
            )?;
        }
        Criterion::Median | Criterion::Mean => writeln!(f, "({:+.1}%)", percent(check))?,
    }
    let suite = if check.of == "baseline" {
        &cell.baseline
    } else {
        &cell.suite
    };
    writeln!(
        f,
        "        {suite}\n        {}; {}",
        cell.network, cell.work
    )
}

fn percent(check: &Check) -> f64 {
    100.0 * (check.gap.predicted_ms / check.gap.measured_ms - 1.0)
}
