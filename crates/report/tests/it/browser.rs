//! What Chromium makes of the page. No name resolves, so nothing can leave this machine.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::files::study_with_markup;
use crate::folder::Filled;

const FLAGS: [&str; 11] = [
    "--headless",
    "--no-sandbox",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--dump-dom",
];

#[test]
#[ignore = "needs chromium"]
fn the_page_asks_the_network_for_nothing() {
    let filled = Filled::measured(&study_with_markup("localhost"));
    let page = filled.written("report.html");
    // Its policy would hide a request, so the page must also do without it.
    let policy = page
        .lines()
        .find(|line| line.contains("Content-Security-Policy"));
    let unguarded = page.replace(policy.unwrap(), "");
    assert_eq!(requests(&unguarded), BTreeSet::new());

    let control =
        |page: &str| page.replace("</main>", "<img src='http://localhost/control'></main>");
    assert_eq!(
        requests(&control(&unguarded)),
        ["http://localhost/control".to_owned()].into()
    );
    assert_eq!(requests(&control(&page)), BTreeSet::new());
}

/// The addresses that Chromium tried to fetch for the page, as opposed to for itself.
fn requests(page: &str) -> BTreeSet<String> {
    let directory = tempfile::tempdir().unwrap();
    let [file, log, dom] =
        ["page.html", "log.json", "dom.html"].map(|name| directory.path().join(name));
    fs::write(&file, page).unwrap();
    open(&file, &log, &dom);
    assert!(
        fs::read_to_string(dom).unwrap().contains("<svg"),
        "the page did not load"
    );

    let log: Value = serde_json::from_slice(&fs::read(log).unwrap()).unwrap();
    let start = &log["constants"]["logEventTypes"]["URL_REQUEST_START_JOB"];
    let events = log["events"].as_array().unwrap().iter();
    let starts = events
        .filter(|event| event["type"] == *start)
        .map(|event| &event["params"]);
    let for_page = starts.filter(|request| request["initiator"] != "not an origin");
    for_page
        .filter_map(|request| request["url"].as_str().map(String::from))
        .collect()
}

fn open(page: &Path, log: &Path, dom: &Path) {
    let mut browser = Command::new("chromium")
        .args(FLAGS)
        .arg(format!(
            "--user-data-dir={}",
            page.with_file_name("profile").display()
        ))
        .arg(format!("--log-net-log={}", log.display()))
        .arg(page)
        .stdout(fs::File::create(dom).unwrap())
        .stderr(Stdio::null())
        .spawn()
        .expect("chromium must be on PATH");
    let deadline = Instant::now() + Duration::from_secs(120);
    while browser.try_wait().unwrap().is_none() && Instant::now() < deadline {
        std::thread::sleep(Duration::from_millis(50));
    }
    let _ = browser.kill();
    assert!(browser.wait().unwrap().success(), "chromium failed or hung");
}
