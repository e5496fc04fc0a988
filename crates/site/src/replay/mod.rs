//! The study that gives a site its verdict.

mod assumptions;
mod origins;
mod suites;

use std::sync::Arc;
use std::time::Duration;

use pqlab_results::site::{Findings, Method, PageSource, Question, SiteRun};
use pqlab_study::{
    Budget, Experiment, Network, Overrides, Page, Pair, Probability, Study, Suite, SuiteSpec,
    Trials,
};

use self::suites::{Asked, Suites};
use crate::har::MOST_REPLAYED;
use crate::site::lone_document;
use crate::{RealChain, Recording, Site};

const DEFAULT_NETWORKS: [&str; 3] = ["cable", "4g", "lossy-4g"];
const DEFAULT_BUDGET: &str = "10%";
const ASSUMED_DOCUMENT_BYTES: u64 = 50_000;
/// Without loss or jitter, trials differ only by their pauses and waits, and what those lead to.
/// A heavy page gets as few as six.
const STEADY_TRIALS: u32 = 30;
/// With them, a cell gets the most trials of these that fit in [`TARGET_TIME`].
const UNSTEADY_TRIALS: [u32; 9] = [600, 400, 300, 200, 150, 100, 70, 50, 30];
const TARGET_TIME: Duration = Duration::from_secs(110);

/// What the user assumes, beyond the flags of `pqlab run`.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub overrides: Overrides,
    /// The site's first congestion window today, in packets.
    pub initcwnd: Option<u32>,
    pub resumed: Option<Probability>,
    pub third_parties_today: Option<SuiteSpec>,
    /// By default they switch along with the site.
    pub third_parties_after: Option<SuiteSpec>,
    /// The origins to try the page without. By default, the likeliest few third parties.
    pub without: Vec<String>,
}

/// A study, and what its folder must hold besides.
#[derive(Clone, Debug)]
pub struct SiteStudy {
    pub study: Study,
    pub run: SiteRun,
    /// For the user.
    pub notes: Vec<String>,
}

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum StudyError {
    #[error(transparent)]
    Study(#[from] pqlab_study::Error),
    #[error(
        "none of the page's requests crossed the network; record it again with the browser's cache \
         disabled, or choose another page with --page"
    )]
    NothingToReplay,
    #[error(
        "the page has {0} requests, and a replay at most {MOST_REPLAYED}; clear the network panel \
         and record one page load"
    )]
    TooManyRequests(usize),
    #[error("the page makes no https:// request, so it has no TLS whose cost could change")]
    NoTls,
    #[error("the page has no origin {0:?}; --inspect lists its origins")]
    NoSuchOrigin(String),
    #[error("{0}")]
    Flags(&'static str),
}

impl Site {
    /// The page today and after each change, on each network.
    pub fn replay(&self, settings: &Settings) -> Result<SiteStudy, StudyError> {
        let overrides = &settings.overrides;
        let mut findings = self.findings.clone();
        let mut page = self.page_to_replay(&overrides.sizes, &mut findings)?;
        let twin = self
            .chain
            .as_ref()
            .filter(|chain| has_twin(chain, &mut findings));
        page.chain = twin
            .iter()
            .flat_map(|chain| chain.served())
            .map(|der| der.to_vec())
            .collect();
        let suites = Suites::new(&findings, &page, settings)?;

        let networks = match &overrides.networks[..] {
            [] => DEFAULT_NETWORKS
                .iter()
                .map(|name| name.parse())
                .collect::<Result<_, _>>()?,
            given => given.to_vec(),
        };
        let judged = suites.judged(&overrides.suites, &overrides.set)?;
        let detail_network = detail_network(&networks);
        let without = origins::to_drop(&page, &settings.without, detail_network.path())?;
        let mut details = suites.details(&without, &page);
        // They explain ML-DSA-44, which the user's own suites replace.
        details.retain(|_| overrides.suites.is_empty());

        let page = Arc::new(page);
        let budget = overrides.budget.unwrap_or_else(default_budget);
        let (steady, unsteady) = networks.iter().cloned().partition(is_steady);
        let parts = [
            (
                "page",
                "The page, before and after",
                &judged,
                steady,
                Some(budget),
            ),
            (
                "page-with-loss",
                "The page on unsteady networks",
                &judged,
                unsteady,
                Some(budget),
            ),
            (
                "causes",
                "What each part costs or saves",
                &details,
                vec![detail_network.clone()],
                None,
            ),
        ];
        let experiments = parts
            .into_iter()
            .filter(|(_, _, asked, networks, _)| !asked.is_empty() && !networks.is_empty())
            .map(|(name, title, asked, networks, budget)| Trials {
                name: name.to_owned(),
                title: title.to_owned(),
                networks,
                budget,
                page: Some(page.clone()),
                ..comparing(asked)
            });
        let mut study = Study::new(
            SiteRun::STUDY_NAME,
            experiments.map(Experiment::Trials).collect(),
        );
        study.title = format!("What post-quantum cryptography will cost {}", findings.site);
        study.assumptions = assumptions::list(&findings, &suites, !page.chain.is_empty());
        choose_trials(&mut study, suites.today.resumed)?;
        let mut notes = study.apply(&run_flags(overrides))?;
        notes.extend(
            overrides
                .suites
                .iter()
                .flat_map(|suite| suite.notes())
                .cloned(),
        );
        notes.extend(
            overrides
                .set
                .iter()
                .flat_map(|options| options.notes())
                .cloned(),
        );
        for suite in [&settings.third_parties_today, &settings.third_parties_after] {
            notes.extend(suite.iter().flat_map(|suite| suite.notes()).cloned());
        }
        let asked = judged.into_iter().chain(details);
        let questions = asked.map(|asked| (asked.question, asked.name)).collect();
        let run = site_run(findings, Method::Replay, suites.today.initcwnd, questions);
        Ok(SiteStudy { study, run, notes })
    }

    fn page_to_replay(&self, sizes: &[u64], findings: &mut Findings) -> Result<Page, StudyError> {
        let recorded = self
            .findings
            .page
            .as_ref()
            .is_some_and(|it| it.source == PageSource::Har);
        let page = match (&self.page, sizes) {
            (Some(page), []) => page.clone(),
            (_, [] | [_]) if !recorded => {
                let bytes = sizes.first().copied().unwrap_or(ASSUMED_DOCUMENT_BYTES);
                let Recording { facts, page } =
                    lone_document(&findings.site, findings.tls.as_ref(), bytes, Duration::ZERO);
                findings.page = Some(facts);
                page
            }
            _ => {
                return Err(StudyError::Flags(
                    "give --size once, and only without --har",
                ));
            }
        };
        match findings.page.as_ref().map_or(0, |facts| facts.replayed) {
            0 => Err(StudyError::NothingToReplay),
            count if count > MOST_REPLAYED => Err(StudyError::TooManyRequests(count)),
            _ if !page.origins.iter().any(|origin| origin.tls) => Err(StudyError::NoTls),
            _ => Ok(page),
        }
    }
}

/// Those of the user's flags that are not already part of the suites, networks and page.
pub(crate) fn run_flags(overrides: &Overrides) -> Overrides {
    Overrides {
        trials: overrides.trials,
        seed: overrides.seed,
        time_limit: overrides.time_limit,
        experiments: overrides.experiments.clone(),
        ..Overrides::default()
    }
}

pub(crate) fn site_run(
    findings: Findings,
    method: Method,
    initcwnd: u32,
    questions: Vec<(Question, String)>,
) -> SiteRun {
    SiteRun {
        format_version: pqlab_results::FORMAT_VERSION,
        findings,
        method,
        initcwnd,
        questions,
    }
}

pub(crate) fn default_budget() -> Budget {
    DEFAULT_BUDGET
        .parse()
        .expect("the default is a valid budget")
}

fn has_twin(chain: &RealChain, findings: &mut Findings) -> bool {
    let fault = chain.twin(None).err();
    findings.warnings.extend(fault.as_ref().map(|fault| {
        format!("The lab cannot copy the site's chain, and uses a typical one: {fault}.")
    }));
    fault.is_none()
}

fn is_steady(network: &Network) -> bool {
    let path = network.path();
    path.loss == Default::default() && path.jitter.is_zero()
}

/// Small differences show best on a steady network, and round trips on a long one.
fn detail_network(networks: &[Network]) -> &Network {
    let best = networks
        .iter()
        .max_by_key(|network| (is_steady(network), network.path().rtt));
    best.expect("there is at least one network")
}

fn comparing(asked: &[Asked]) -> Trials {
    let mut suites: Vec<Suite> = Vec::new();
    for suite in asked
        .iter()
        .flat_map(|asked| [&asked.baseline, &asked.suite])
    {
        if !suites.contains(suite) {
            suites.push(suite.clone());
        }
    }
    let pairs = asked.iter().map(|asked| Pair {
        name: asked.name.clone(),
        baseline: asked.baseline.clone().into(),
        suite: asked.suite.clone().into(),
    });
    Trials {
        suites: suites.into_iter().map(Into::into).collect(),
        pairs: pairs.collect(),
        ..Trials::default()
    }
}

/// It depends on the study alone, so that the same inputs give the same study on every machine.
fn choose_trials(study: &mut Study, resumed: Probability) -> Result<(), StudyError> {
    let resumes_by_chance = ![Probability::NEVER, Probability::ALWAYS].contains(&resumed);
    for unsteady in UNSTEADY_TRIALS {
        for experiment in &mut study.experiments {
            if let Experiment::Trials(experiment) = experiment {
                let steady = experiment.networks.iter().all(is_steady);
                experiment.trials = match (steady, resumes_by_chance) {
                    (true, false) => STEADY_TRIALS.min(unsteady / 5),
                    (true, true) => unsteady / 3,
                    (false, _) => unsteady,
                };
            }
        }
        let plan = study.plan()?;
        let groups: Vec<_> = plan.groups.iter().map(|group| group.id).collect();
        let estimate = plan.estimate(&groups, None);
        // A heavy page takes longer, rather than losing a network.
        study.time_limit =
            Study::DEFAULT_TIME_LIMIT.max(Duration::from_secs(estimate.as_secs() * 2));
        if estimate <= TARGET_TIME {
            break;
        }
    }
    Ok(())
}
