//! What to do first, from an experiment that ranks changes.

use pqlab_results::{Change, ChangeSummary, RankingSummary};
use pqlab_study::{Actor, Mitigation};

use super::experiment::Experiment;
use super::{gather, words};
use crate::text::{capitalised, listed};
use crate::units;

/// The first says what to do first. There are none if the experiment ranks nothing.
pub(super) fn paragraphs(experiment: &Experiment) -> Vec<String> {
    let changes = Tried::all(experiment);
    if changes.is_empty() {
        return Vec::new();
    }
    let best = |wanted: &dyn Fn(&Tried) -> bool| {
        let helpful = changes
            .iter()
            .filter(|change| wanted(change) && change.score() > 0.0);
        // Of equals, the earliest.
        helpful.rev().max_by(|a, b| a.score().total_cmp(&b.score()))
    };
    let for_all =
        |change: &Tried| is_deployable(change.mitigations) && helps_first_visit(change.mitigations);
    let today = best(&for_all);
    let returning =
        best(&|change| is_deployable(change.mitigations) && !helps_first_visit(change.mitigations));
    let later =
        best(&|change| !is_deployable(change.mitigations) && helps_first_visit(change.mitigations));
    let first = best(&|change| for_all(change) && change.mitigations.len() == 1).or(today);

    let mut paragraphs = match first {
        Some(first) => first_step(experiment, first).into(),
        None => vec![
            "None of the changes that can be deployed today won back time on a first visit, as far as these trials show.".to_owned(),
        ],
    };
    for (opening, change, rival) in [
        (
            "The most that can be done today for a first visit",
            today,
            first,
        ),
        ("For returning visitors", returning, today),
        (
            "More will be possible, but cannot be deployed today",
            later,
            today,
        ),
    ] {
        if let Some(change) = change.filter(|change| rival.is_none_or(|rival| change.beats(rival)))
        {
            paragraphs.push(format!(
                "{opening}: {}. {}",
                change.action(),
                change.gain(experiment)
            ));
        }
    }
    paragraphs
}

fn first_step(experiment: &Experiment, change: &Tried) -> [String; 2] {
    let mut costs = experiment
        .rankings()
        .into_iter()
        .filter_map(|(summary, _)| summary.cost);
    let opening = match costs.any(|cost| cost.change == Change::Worse) {
        true => "Do this first",
        false => "These trials show no cost to win back, but one change helps anyway",
    };
    let all = |part: fn(&Mitigation) -> &'static str| {
        let sentences: Vec<_> = change.mitigations.iter().map(|step| part(step)).collect();
        sentences.join(" ")
    };
    [
        format!(
            "{opening}: {}. It can be done today, by {}. {}",
            change.action(),
            who(change.mitigations),
            change.gain(experiment)
        ),
        format!(
            "{} What it gives up: {}",
            all(|step| step.status),
            all(|step| step.gives_up)
        ),
    ]
}

pub(super) fn helps_first_visit(mitigations: &[&Mitigation]) -> bool {
    mitigations
        .iter()
        .all(|mitigation| mitigation.helps_first_visit)
}

/// A change that is no known mitigation is not claimed to be deployable.
pub(super) fn is_deployable(mitigations: &[&Mitigation]) -> bool {
    !mitigations.is_empty() && mitigations.iter().all(|mitigation| mitigation.deployable)
}

pub(super) fn actors(mitigations: &[&Mitigation]) -> Vec<Actor> {
    let mut actors: Vec<_> = mitigations
        .iter()
        .map(|mitigation| mitigation.who)
        .collect();
    actors.sort();
    actors.dedup();
    actors
}

pub(super) fn who(mitigations: &[&Mitigation]) -> String {
    let names = actors(mitigations).into_iter().map(|actor| match actor {
        Actor::Site => "the site",
        Actor::Ca => "its certificate authority",
        Actor::Browsers => "browsers",
    });
    listed(&names.collect::<Vec<_>>())
}

/// One change, in every group where it was ranked.
struct Tried<'a> {
    mitigations: &'a [&'static Mitigation],
    results: Vec<(&'a RankingSummary, &'a ChangeSummary)>,
}

impl<'a> Tried<'a> {
    fn all(experiment: &Experiment<'a>) -> Vec<Self> {
        let results = experiment
            .rankings()
            .into_iter()
            .flat_map(|(summary, planned)| {
                let changes = summary.changes.iter();
                changes.map(move |change| {
                    (
                        summary,
                        change,
                        planned.changes[change.index].mitigations.as_slice(),
                    )
                })
            });
        let tried = gather(results, |(_, change, _)| change.label.clone())
            .into_iter()
            .map(|results| Self {
                mitigations: results[0].2,
                results: results
                    .into_iter()
                    .map(|(summary, change, _)| (summary, change))
                    .collect(),
            });
        tried.collect()
    }

    /// Its real gains and losses as shares of the unchanged figure, added up, so that the slowest
    /// network does not decide alone.
    fn score(&self) -> f64 {
        let real = self
            .results
            .iter()
            .filter(|(_, change)| change.against_reference.change != Change::NotDifferent);
        real.map(|(_, change)| {
            change.won_back.value / change.against_reference.baseline.max(f64::MIN_POSITIVE)
        })
        .sum()
    }

    /// It gains more in all, and somewhere by more than a tie.
    fn beats(&self, other: &Self) -> bool {
        let outranks = |(ranking, change): &(&RankingSummary, &ChangeSummary)| {
            let mut others = other.results.iter();
            others.any(|(theirs, rival)| theirs.group == ranking.group && change.rank < rival.rank)
        };
        self.score() > other.score() && self.results.iter().any(outranks)
    }

    fn action(&self) -> String {
        let lowered = |action: &str| {
            let mut characters = action.chars();
            let first = characters.next().into_iter().flat_map(char::to_lowercase);
            first.chain(characters).collect::<String>()
        };
        let actions: Vec<_> = self
            .mitigations
            .iter()
            .map(|step| lowered(step.action))
            .collect();
        let label = &self.results[0].1.label;
        match actions.is_empty() {
            true => label.clone(),
            false => format!("{} ({label})", listed(&actions)),
        }
    }

    /// Sentences on the group where it helps most, and on those where it does harm.
    fn gain(&self, experiment: &Experiment) -> String {
        let with = |wanted| {
            self.results
                .iter()
                .filter(move |(_, change)| change.against_reference.change == wanted)
        };
        let place = |ranking: &RankingSummary| {
            experiment.short_place(&experiment.saved.plan.groups[ranking.group.0])
        };
        let most =
            with(Change::Better).max_by(|a, b| a.1.won_back.value.total_cmp(&b.1.won_back.value));
        let Some((ranking, change)) = most else {
            return String::new();
        };
        let unit = words::unit(ranking.figure.metric);
        let mut text = format!(
            "on “{}” it wins back {}",
            place(ranking),
            unit.show(change.won_back.value)
        );
        if let Some((share, cost)) = change.share_of_cost.zip(ranking.cost) {
            let cost = unit.show(cost.absolute.value.abs());
            text += &match share > 1.0 {
                true => format!(", more than the {cost} that post-quantum costs there"),
                false => format!(
                    ", {}% of the {cost} that post-quantum costs there",
                    units::fixed(100.0 * share, 0)
                ),
            };
        }
        text = capitalised(&words::flagged(text, experiment.cell(change.cell).engine)) + ".";
        if let Some(anyway) = change
            .classical_change
            .filter(|anyway| anyway.change == Change::Better)
        {
            text += &format!(
                " It speeds up today's connections too, by {}.",
                unit.show(anyway.absolute.value.abs())
            );
        }
        let helped = with(Change::Better).count();
        if helped < self.results.len() {
            text += &format!(
                " It clearly helps in {helped} of {} cases",
                self.results.len()
            );
            text += &match with(Change::Worse).count() {
                0 => ".".to_owned(),
                harmed => format!(", and is slower in {harmed}."),
            };
        }
        text
    }
}
