//! The running site itself: a bounded number of downloads, classical and hybrid in turn.

use std::io;
use std::net::{Shutdown, TcpStream};
use std::thread;
use std::time::{Duration, Instant};

use pqlab_crypto::{KeyExchange, SignatureAlgorithm};
use pqlab_results::site::{Method, Question, SiteRun};
use pqlab_results::{Engine, Record, Sample, Sink, Status};
use pqlab_study::{Cell, Experiment, Job, Overrides, Pair, Path, Study, Suite, Trial, Trials};

use crate::probe::connection::Connection;
use crate::probe::{describe, http, target};
use crate::replay::{default_budget, run_flags, site_run};
use crate::{Probe, Site, SiteStudy};

const DEFAULT_TRIALS: u32 = 30;
const MOST_DOWNLOADS: u64 = 400;
const MOST_MEGABYTES: u64 = 500;
const MOST_FAILURES_IN_A_ROW: u32 = 4;
const PAUSE: Duration = Duration::from_millis(100);
const TIMEOUT: Duration = Duration::from_secs(60);
const PAIR_NAME: &str = "Hybrid key exchange";

/// Connects two sockets across a fresh emulated link with this seed. It returns the client's end,
/// the far end, and how long connecting took.
pub type Dial<'a> = &'a mut dyn FnMut(&Path, u64) -> io::Result<(TcpStream, TcpStream, Duration)>;

/// Runs the trials of a live study, as an engine does.
#[derive(Clone, Debug)]
pub struct Live {
    probe: Probe,
    /// The HTTP status that the probe got. Any other, such as a rate limit's, is a failure.
    status: u16,
}

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum LiveError {
    #[error(transparent)]
    Study(#[from] pqlab_study::Error),
    #[error("--live needs the site's URL")]
    NoUrl,
    #[error("--live measures the server as it is, so it takes no --suite, --set or --size")]
    Flags,
    #[error(
        "--live makes at most {MOST_DOWNLOADS} downloads and {MOST_MEGABYTES} MB in all, and this would \
         be {0} of {1} bytes; lower --trials, or name fewer networks"
    )]
    TooMuch(u64, u64),
    #[error(
        "the server accepts no {0} key exchange, so there is nothing to compare; --inspect shows what \
         it accepts, and without --live the lab replays the switch"
    )]
    OneSided(&'static str),
    #[error("the URL could not be downloaded whole; --inspect says why")]
    NoDocument,
    #[error("the emulated link failed: {0}")]
    Link(io::Error),
    #[error("stopped after {MOST_FAILURES_IN_A_ROW} downloads in a row failed: {0}")]
    Failing(String),
}

impl LiveError {
    /// False if it is the server or the lab that fell short.
    pub fn is_bad_input(&self) -> bool {
        matches!(
            self,
            Self::Study(_) | Self::NoUrl | Self::Flags | Self::TooMuch(..)
        )
    }
}

impl Site {
    /// Over the real path, or relayed through each of the networks that the user named.
    pub fn live(&self, overrides: &Overrides) -> Result<(SiteStudy, Live), LiveError> {
        let probe = self.probe.as_ref().ok_or(LiveError::NoUrl)?;
        if !(overrides.suites.is_empty() && overrides.set.is_empty() && overrides.sizes.is_empty())
        {
            return Err(LiveError::Flags);
        }
        let tls = &probe.facts;
        let hybrid = *tls
            .post_quantum_groups
            .first()
            .ok_or(LiveError::OneSided("post-quantum"))?;
        let classical = probe
            .classical_group
            .ok_or(LiveError::OneSided("classical"))?;
        let document = tls
            .document
            .as_ref()
            .filter(|it| it.complete)
            .ok_or(LiveError::NoDocument)?;
        let leaf = probe.chain.as_ref().and_then(|chain| chain.leaf().key);
        let suite = |group| Suite::new(group, leaf.unwrap_or(SignatureAlgorithm::RSA_2048)).into();

        let (method, name, networks) = match &overrides.networks[..] {
            // The lab adds nothing to the real path.
            [] => (Method::Live, "live-real-path", vec!["rtt=0ms".parse()?]),
            given => (Method::Relayed, "live-relayed", given.to_vec()),
        };
        let trials = overrides.trials.unwrap_or(DEFAULT_TRIALS);
        let downloads = 2 * u64::from(trials) * networks.len() as u64;
        if downloads > MOST_DOWNLOADS || downloads * document.bytes > MOST_MEGABYTES * 1_000_000 {
            return Err(LiveError::TooMuch(downloads, document.bytes));
        }
        let experiment = Trials {
            name: name.to_owned(),
            title: "Downloads from the running site".to_owned(),
            suites: vec![suite(classical), suite(hybrid)],
            pairs: vec![Pair {
                name: PAIR_NAME.to_owned(),
                baseline: suite(classical),
                suite: suite(hybrid),
            }],
            networks,
            sizes: vec![document.bytes],
            trials,
            budget: Some(overrides.budget.unwrap_or_else(default_budget)),
            ..Trials::default()
        };
        let mut study = Study::new(
            &format!("{}-live", SiteRun::STUDY_NAME),
            vec![Experiment::Trials(experiment)],
        );
        study.title = format!("What hybrid key exchange costs {}", self.findings.site);
        let notes = study.apply(&run_flags(overrides))?;
        let questions = vec![(Question::Hybrid, PAIR_NAME.to_owned())];
        let run = site_run(self.findings.clone(), method, 0, questions);
        let live = Live {
            probe: probe.clone(),
            status: document.status,
        };
        Ok((SiteStudy { study, run, notes }, live))
    }
}

impl Live {
    /// One download at a time. With `dial`, each is relayed through its cell's network.
    pub fn run(&self, job: &Job, mut dial: Option<Dial>, sink: Sink) -> Result<(), LiveError> {
        let started = Instant::now();
        let mut trials = job.trials.clone();
        // Each suite goes first in every other pair, so that a drift favours neither.
        trials.sort_by_key(|trial| {
            let (network, suite) = (trial.cell.0 / 2, trial.cell.0 % 2);
            (network, trial.number, suite as u32 == trial.number % 2)
        });
        let mut failures = 0;
        for trial in &trials {
            if job
                .time_limit
                .is_some_and(|limit| started.elapsed() > limit)
            {
                break;
            }
            let sample = self.trial(&job.cells[trial.cell.0], trial, &mut dial)?;
            failures = if sample.status == Status::Ok {
                0
            } else {
                failures + 1
            };
            let detail = sample.detail.clone();
            if sink(Record::Sample(Box::new(sample))).is_break() {
                break;
            }
            if failures == MOST_FAILURES_IN_A_ROW {
                return Err(LiveError::Failing(detail));
            }
            thread::sleep(PAUSE);
        }
        Ok(())
    }

    fn trial(
        &self,
        cell: &Cell,
        trial: &Trial,
        dial: &mut Option<Dial>,
    ) -> Result<Sample, LiveError> {
        let mut sample = Sample::new(cell, trial, Engine::Kernel, Status::ConnectFailed);
        let group = cell.suite.key_exchange;
        let started = Instant::now();
        let outcome = match (target::connect(self.probe.address, Probe::PATIENCE), dial) {
            (Err(error), _) => {
                sample.elapsed_ms = started.elapsed().into();
                Err(error)
            }
            (Ok((server, took)), None) => self.download(server, took, group, &mut sample),
            (Ok((server, _)), Some(dial)) => {
                let (client, far, took) = dial(&cell.path, trial.seed).map_err(LiveError::Link)?;
                relaying(&far, &server, || {
                    self.download(client, took, group, &mut sample)
                })
            }
        };
        if let Err(error) = outcome {
            sample.detail = describe(&error);
            if error.kind() == io::ErrorKind::TimedOut {
                sample.status = Status::Timeout;
            }
        }
        Ok(sample)
    }

    /// `stream` has just taken `connecting` to connect.
    fn download(
        &self,
        stream: TcpStream,
        connecting: Duration,
        group: KeyExchange,
        sample: &mut Sample,
    ) -> io::Result<()> {
        let (config, witness) = self.probe.offer.with_groups(&[group]).http1().client();
        stream.set_nodelay(true)?;
        let connected = Instant::now();
        let clock = |moment: Instant| connecting + (moment - connected);
        sample.connect_ms = Some(connecting.into());
        sample.connections = 1;

        sample.status = Status::HandshakeFailed;
        let connection =
            Connection::open(stream, config, &self.probe.document, connected + TIMEOUT);
        sample.elapsed_ms = clock(Instant::now()).into();
        let mut connection = connection?;
        sample.handshake_ms = Some(sample.elapsed_ms);
        let response = http::get(&mut connection, &self.probe.document);
        sample.elapsed_ms = clock(Instant::now()).into();
        note_handshake(&connection, witness.seen(), sample);

        sample.status = Status::TransferFailed;
        let response = response?;
        sample.ttfb_ms = Some(clock(response.first_byte).into());
        if let Some(error) = response.cut_short {
            return Err(error);
        } else if response.status != self.status {
            return Err(io::Error::other(format!("HTTP status {}", response.status)));
        } else if connection.group() != Some(group) || connection.was_resumed() {
            sample.status = Status::WrongNegotiation;
            return Err(io::Error::other(format!(
                "asked for {group} and got {}",
                sample.group
            )));
        }
        let last_byte = clock(response.last_byte);
        sample.ttlb_ms = Some(last_byte.into());
        sample.bytes_per_s = Some(response.body_bytes as f64 / last_byte.as_secs_f64());
        sample.status = Status::Ok;
        Ok(())
    }
}

fn note_handshake(connection: &Connection, seen: crate::probe::offer::Seen, sample: &mut Sample) {
    let chain = connection.tls.peer_certificates().unwrap_or_default();
    let leaf = chain
        .first()
        .and_then(|leaf| pqlab_crypto::describe(leaf).ok());
    sample.client_hello_bytes = Some(connection.client_hello_bytes);
    sample.handshake_bytes_up = Some(connection.handshake_bytes.0);
    sample.handshake_bytes_down = Some(connection.handshake_bytes.1);
    sample.group = connection
        .group()
        .map(|group| group.to_string())
        .unwrap_or_default();
    sample.group_code = connection.group().map(KeyExchange::code_point);
    sample.signature = leaf.map(|leaf| leaf.key_name).unwrap_or_default();
    sample.signature_code = seen.scheme.map(Into::into);
    sample.hello_retry = connection.was_retried();
    sample.resumed = connection.was_resumed();
    sample.compressed = seen.compression.is_some();
    sample.certificates = chain.len() as u32;
    sample.protocol = "h1".to_owned();
}

/// Passes bytes both ways between two sockets for as long as `work` takes.
fn relaying<T>(far: &TcpStream, server: &TcpStream, work: impl FnOnce() -> T) -> T {
    let _ = far.set_nodelay(true);
    thread::scope(|scope| {
        for (mut from, mut to) in [(far, server), (server, far)] {
            scope.spawn(move || {
                let _ = io::copy(&mut from, &mut to);
                let _ = to.shutdown(Shutdown::Write);
            });
        }
        let outcome = work();
        for socket in [far, server] {
            let _ = socket.shutdown(Shutdown::Both);
        }
        outcome
    })
}
